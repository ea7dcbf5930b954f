; H.264's vertical half-sample interpolation of rows of 128 pixels, with taps 1, -5, 20, 20, -5, 1.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v34, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <128 x i8>, ptr %v3, align 128
  %v5 = zext <128 x i8> %v4 to <128 x i16>
  %v6 = getelementptr inbounds i8, ptr %v3, i32 128
  %v7 = load <128 x i8>, ptr %v6, align 128
  %v8 = zext <128 x i8> %v7 to <128 x i16>
  %v9 = getelementptr inbounds i8, ptr %v3, i32 256
  %v10 = load <128 x i8>, ptr %v9, align 128
  %v11 = zext <128 x i8> %v10 to <128 x i16>
  %v12 = getelementptr inbounds i8, ptr %v3, i32 384
  %v13 = load <128 x i8>, ptr %v12, align 128
  %v14 = zext <128 x i8> %v13 to <128 x i16>
  %v15 = getelementptr inbounds i8, ptr %v3, i32 512
  %v16 = load <128 x i8>, ptr %v15, align 128
  %v17 = zext <128 x i8> %v16 to <128 x i16>
  %v18 = getelementptr inbounds i8, ptr %v3, i32 640
  %v19 = load <128 x i8>, ptr %v18, align 128
  %v20 = zext <128 x i8> %v19 to <128 x i16>
  %v21 = add <128 x i16> %v5, %v20
  %v22 = add <128 x i16> %v8, %v17
  %v23 = mul <128 x i16> %v22, splat (i16 5)
  %v24 = sub <128 x i16> %v21, %v23
  %v25 = add <128 x i16> %v11, %v14
  %v26 = mul <128 x i16> %v25, splat (i16 20)
  %v27 = add <128 x i16> %v24, %v26
  %v28 = add <128 x i16> %v27, splat (i16 16)
  %v29 = ashr <128 x i16> %v28, splat (i16 5)
  %v30 = call <128 x i16> @llvm.smax.v128i16(<128 x i16> %v29, <128 x i16> zeroinitializer)
  %v31 = call <128 x i16> @llvm.smin.v128i16(<128 x i16> %v30, <128 x i16> splat (i16 255))
  %v32 = trunc <128 x i16> %v31 to <128 x i8>
  %v33 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <128 x i8> %v32, ptr %v33, align 128
  %v34 = add i32 %v1, 1
  %v35 = icmp slt i32 %v34, %n
  br i1 %v35, label %loop, label %exit
exit:
  ret void
}

declare <128 x i16> @llvm.smax.v128i16(<128 x i16>, <128 x i16>)
declare <128 x i16> @llvm.smin.v128i16(<128 x i16>, <128 x i16>)
