; The Luhn checksums of IMEI numbers of 15 digits, with digits over 9 read as 9.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v14, %loop ]
  %v2 = mul i32 %v1, 15
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <15 x i8>, ptr %v3, align 1
  %v5 = and <15 x i8> %v4, splat (i8 15)
  %v6 = call <15 x i8> @llvm.umin.v15i8(<15 x i8> %v5, <15 x i8> splat (i8 9))
  %v7 = mul <15 x i8> %v6, <i8 1, i8 2, i8 1, i8 2, i8 1, i8 2, i8 1, i8 2, i8 1, i8 2, i8 1, i8 2, i8 1, i8 2, i8 1>
  %v8 = icmp ugt <15 x i8> %v7, splat (i8 9)
  %v9 = sub <15 x i8> %v7, splat (i8 9)
  %v10 = select <15 x i1> %v8, <15 x i8> %v9, <15 x i8> %v7
  %v11 = call i8 @llvm.vector.reduce.add.v15i8(<15 x i8> %v10)
  %v12 = urem i8 %v11, 10
  %v13 = getelementptr inbounds i8, ptr %out, i32 %v1
  store i8 %v12, ptr %v13, align 1
  %v14 = add i32 %v1, 1
  %v15 = icmp slt i32 %v14, %n
  br i1 %v15, label %loop, label %exit
exit:
  ret void
}

declare <15 x i8> @llvm.umin.v15i8(<15 x i8>, <15 x i8>)
declare i8 @llvm.vector.reduce.add.v15i8(<15 x i8>)
