; A speech synthesis filter of order 10, with Q12 coefficients and saturated 16-bit output.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  %v1 = load <10 x i16>, ptr %b, align 128
  %v2 = sext <10 x i16> %v1 to <10 x i32>
  br label %loop
loop:
  %v3 = phi i32 [ 0, %entry ], [ %v22, %loop ]
  %v4 = phi <10 x i16> [ zeroinitializer, %entry ], [ %v21, %loop ]
  %v5 = mul i32 %v3, 2
  %v6 = getelementptr inbounds i8, ptr %a, i32 %v5
  %v7 = load i16, ptr %v6, align 2
  %v8 = sext i16 %v7 to i32
  %v9 = shl i32 %v8, 12
  %v10 = sext <10 x i16> %v4 to <10 x i32>
  %v11 = mul <10 x i32> %v10, %v2
  %v12 = call i32 @llvm.vector.reduce.add.v10i32(<10 x i32> %v11)
  %v13 = sub i32 %v9, %v12
  %v14 = add i32 %v13, 2048
  %v15 = ashr i32 %v14, 12
  %v16 = call i32 @llvm.smax.i32(i32 %v15, i32 -32768)
  %v17 = call i32 @llvm.smin.i32(i32 %v16, i32 32767)
  %v18 = trunc i32 %v17 to i16
  %v19 = getelementptr inbounds i8, ptr %out, i32 %v5
  store i16 %v18, ptr %v19, align 2
  %v20 = shufflevector <10 x i16> %v4, <10 x i16> poison, <10 x i32> <i32 0, i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8>
  %v21 = insertelement <10 x i16> %v20, i16 %v18, i32 0
  %v22 = add i32 %v3, 1
  %v23 = icmp slt i32 %v22, %n
  br i1 %v23, label %loop, label %exit
exit:
  %v24 = getelementptr inbounds i8, ptr %out, i32 128
  store <10 x i16> %v21, ptr %v24, align 128
  ret void
}

declare i32 @llvm.vector.reduce.add.v10i32(<10 x i32>)
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
