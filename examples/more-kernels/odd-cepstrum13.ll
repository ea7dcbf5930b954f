; The city-block distances between frames of 13 coefficients.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v14, %loop ]
  %v2 = mul i32 %v1, 26
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <13 x i16>, ptr %v3, align 2
  %v5 = sext <13 x i16> %v4 to <13 x i32>
  %v6 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v7 = load <13 x i16>, ptr %v6, align 2
  %v8 = sext <13 x i16> %v7 to <13 x i32>
  %v9 = sub <13 x i32> %v5, %v8
  %v10 = call <13 x i32> @llvm.abs.v13i32(<13 x i32> %v9, i1 false)
  %v11 = call i32 @llvm.vector.reduce.add.v13i32(<13 x i32> %v10)
  %v12 = mul i32 %v1, 4
  %v13 = getelementptr inbounds i8, ptr %out, i32 %v12
  store i32 %v11, ptr %v13, align 4
  %v14 = add i32 %v1, 1
  %v15 = icmp slt i32 %v14, %n
  br i1 %v15, label %loop, label %exit
exit:
  ret void
}
declare <13 x i32> @llvm.abs.v13i32(<13 x i32>, i1)
declare i32 @llvm.vector.reduce.add.v13i32(<13 x i32>)
