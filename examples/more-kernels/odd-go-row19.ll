; Counts the stones beside each point of a row of 19.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v14, %loop ]
  %v2 = mul i32 %v1, 19
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <19 x i8>, ptr %v3, align 1
  %v5 = and <19 x i8> %v4, splat (i8 1)
  %v6 = shufflevector <19 x i8> %v5, <19 x i8> zeroinitializer, <19 x i32> <i32 19, i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17>
  %v7 = shufflevector <19 x i8> %v5, <19 x i8> zeroinitializer, <19 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16, i32 17, i32 18, i32 19>
  %v8 = add <19 x i8> %v6, %v7
  %v9 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v10 = load <19 x i8>, ptr %v9, align 1
  %v11 = and <19 x i8> %v10, splat (i8 1)
  %v12 = add <19 x i8> %v8, %v11
  %v13 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <19 x i8> %v12, ptr %v13, align 1
  %v14 = add i32 %v1, 1
  %v15 = icmp slt i32 %v14, %n
  br i1 %v15, label %loop, label %exit
exit:
  ret void
}
