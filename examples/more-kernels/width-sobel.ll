; The horizontal Sobel gradient of two rows, as saturated bytes.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v24, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = getelementptr inbounds i8, ptr %v3, i32 2
  %v5 = load <64 x i8>, ptr %v4, align 2
  %v6 = zext <64 x i8> %v5 to <64 x i16>
  %v7 = load <64 x i8>, ptr %v3, align 128
  %v8 = zext <64 x i8> %v7 to <64 x i16>
  %v9 = sub <64 x i16> %v6, %v8
  %v10 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v11 = getelementptr inbounds i8, ptr %v10, i32 2
  %v12 = load <64 x i8>, ptr %v11, align 2
  %v13 = zext <64 x i8> %v12 to <64 x i16>
  %v14 = load <64 x i8>, ptr %v10, align 128
  %v15 = zext <64 x i8> %v14 to <64 x i16>
  %v16 = sub <64 x i16> %v13, %v15
  %v17 = shl <64 x i16> %v16, splat (i16 1)
  %v18 = add <64 x i16> %v9, %v17
  %v19 = call <64 x i16> @llvm.abs.v64i16(<64 x i16> %v18, i1 false)
  %v20 = call <64 x i16> @llvm.umin.v64i16(<64 x i16> %v19, <64 x i16> splat (i16 255))
  %v21 = trunc <64 x i16> %v20 to <64 x i8>
  %v22 = mul i32 %v1, 64
  %v23 = getelementptr inbounds i8, ptr %out, i32 %v22
  store <64 x i8> %v21, ptr %v23, align 64
  %v24 = add i32 %v1, 1
  %v25 = icmp slt i32 %v24, %n
  br i1 %v25, label %loop, label %exit
exit:
  ret void
}
declare <64 x i16> @llvm.abs.v64i16(<64 x i16>, i1)
declare <64 x i16> @llvm.umin.v64i16(<64 x i16>, <64 x i16>)
