; Cross products of integer vectors of three lanes.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v15, %loop ]
  %v2 = mul i32 %v1, 16
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <3 x i32>, ptr %v3, align 16
  %v5 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v6 = load <3 x i32>, ptr %v5, align 16
  %v7 = shufflevector <3 x i32> %v4, <3 x i32> poison, <3 x i32> <i32 1, i32 2, i32 0>
  %v8 = shufflevector <3 x i32> %v6, <3 x i32> poison, <3 x i32> <i32 2, i32 0, i32 1>
  %v9 = mul <3 x i32> %v7, %v8
  %v10 = shufflevector <3 x i32> %v4, <3 x i32> poison, <3 x i32> <i32 2, i32 0, i32 1>
  %v11 = shufflevector <3 x i32> %v6, <3 x i32> poison, <3 x i32> <i32 1, i32 2, i32 0>
  %v12 = mul <3 x i32> %v10, %v11
  %v13 = sub <3 x i32> %v9, %v12
  %v14 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <3 x i32> %v13, ptr %v14, align 16
  %v15 = add i32 %v1, 1
  %v16 = icmp slt i32 %v15, %n
  br i1 %v16, label %loop, label %exit
exit:
  ret void
}
