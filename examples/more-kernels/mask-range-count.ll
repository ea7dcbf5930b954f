; Counts the rows whose 32-bit key is in a range and whose byte tag is set.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v17, %loop ]
  %v2 = phi i32 [ 0, %entry ], [ %v16, %loop ]
  %v3 = mul i32 %v1, 128
  %v4 = getelementptr inbounds i8, ptr %a, i32 %v3
  %v5 = load <32 x i32>, ptr %v4, align 128
  %v6 = icmp sgt <32 x i32> %v5, splat (i32 -100000)
  %v7 = icmp slt <32 x i32> %v5, splat (i32 1073741824)
  %v8 = and <32 x i1> %v6, %v7
  %v9 = mul i32 %v1, 32
  %v10 = getelementptr inbounds i8, ptr %b, i32 %v9
  %v11 = load <32 x i8>, ptr %v10, align 32
  %v12 = icmp ne <32 x i8> %v11, zeroinitializer
  %v13 = and <32 x i1> %v8, %v12
  %v14 = bitcast <32 x i1> %v13 to i32
  %v15 = call i32 @llvm.ctpop.i32(i32 %v14)
  %v16 = add i32 %v2, %v15
  %v17 = add i32 %v1, 1
  %v18 = icmp slt i32 %v17, %n
  br i1 %v18, label %loop, label %exit
exit:
  store i32 %v16, ptr %out, align 128
  ret void
}
declare i32 @llvm.ctpop.i32(i32)
