; The Adler-32 checksum of n blocks of 64 bytes.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v13, %loop ]
  %v2 = phi <64 x i32> [ zeroinitializer, %entry ], [ %v12, %loop ]
  %v3 = phi <64 x i32> [ zeroinitializer, %entry ], [ %v11, %loop ]
  %v4 = mul i32 %v1, 64
  %v5 = getelementptr inbounds i8, ptr %a, i32 %v4
  %v6 = load <64 x i8>, ptr %v5, align 64
  %v7 = zext <64 x i8> %v6 to <64 x i32>
  %v8 = shl <64 x i32> %v2, splat (i32 6)
  %v9 = add <64 x i32> %v3, %v8
  %v10 = mul <64 x i32> %v7, <i32 64, i32 63, i32 62, i32 61, i32 60, i32 59, i32 58, i32 57, i32 56, i32 55, i32 54, i32 53, i32 52, i32 51, i32 50, i32 49, i32 48, i32 47, i32 46, i32 45, i32 44, i32 43, i32 42, i32 41, i32 40, i32 39, i32 38, i32 37, i32 36, i32 35, i32 34, i32 33, i32 32, i32 31, i32 30, i32 29, i32 28, i32 27, i32 26, i32 25, i32 24, i32 23, i32 22, i32 21, i32 20, i32 19, i32 18, i32 17, i32 16, i32 15, i32 14, i32 13, i32 12, i32 11, i32 10, i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1>
  %v11 = add <64 x i32> %v9, %v10
  %v12 = add <64 x i32> %v2, %v7
  %v13 = add i32 %v1, 1
  %v14 = icmp slt i32 %v13, %n
  br i1 %v14, label %loop, label %exit
exit:
  %v15 = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %v12)
  %v16 = add i32 %v15, 1
  %v17 = urem i32 %v16, 65521
  %v18 = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %v11)
  %v19 = shl i32 %n, 6
  %v20 = add i32 %v18, %v19
  %v21 = urem i32 %v20, 65521
  %v22 = shl i32 %v21, 16
  %v23 = or i32 %v22, %v17
  store i32 %v23, ptr %out, align 128
  ret void
}

declare i32 @llvm.vector.reduce.add.v64i32(<64 x i32>)
