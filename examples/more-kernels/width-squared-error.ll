; The sum of squared differences of two images.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v14, %loop ]
  %v2 = phi i32 [ 0, %entry ], [ %v13, %loop ]
  %v3 = mul i32 %v1, 64
  %v4 = getelementptr inbounds i8, ptr %a, i32 %v3
  %v5 = load <64 x i8>, ptr %v4, align 64
  %v6 = zext <64 x i8> %v5 to <64 x i32>
  %v7 = getelementptr inbounds i8, ptr %b, i32 %v3
  %v8 = load <64 x i8>, ptr %v7, align 64
  %v9 = zext <64 x i8> %v8 to <64 x i32>
  %v10 = sub <64 x i32> %v6, %v9
  %v11 = mul <64 x i32> %v10, %v10
  %v12 = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %v11)
  %v13 = add i32 %v2, %v12
  %v14 = add i32 %v1, 1
  %v15 = icmp slt i32 %v14, %n
  br i1 %v15, label %loop, label %exit
exit:
  store i32 %v13, ptr %out, align 128
  ret void
}
declare i32 @llvm.vector.reduce.add.v64i32(<64 x i32>)
