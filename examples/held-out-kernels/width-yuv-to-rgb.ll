; Converts 32 planar pixels from BT.601 YUV of limited range to planar RGB.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v40, %loop ]
  %v2 = mul i32 %v1, 32
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <32 x i8>, ptr %v3, align 32
  %v5 = zext <32 x i8> %v4 to <32 x i32>
  %v6 = sub <32 x i32> %v5, splat (i32 16)
  %v7 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v8 = load <32 x i8>, ptr %v7, align 32
  %v9 = zext <32 x i8> %v8 to <32 x i32>
  %v10 = sub <32 x i32> %v9, splat (i32 128)
  %v11 = getelementptr inbounds i8, ptr %v7, i32 1024
  %v12 = load <32 x i8>, ptr %v11, align 32
  %v13 = zext <32 x i8> %v12 to <32 x i32>
  %v14 = sub <32 x i32> %v13, splat (i32 128)
  %v15 = mul <32 x i32> %v6, splat (i32 298)
  %v16 = add <32 x i32> %v15, splat (i32 128)
  %v17 = getelementptr inbounds i8, ptr %out, i32 %v2
  %v18 = mul <32 x i32> %v14, splat (i32 409)
  %v19 = add <32 x i32> %v16, %v18
  %v20 = ashr <32 x i32> %v19, splat (i32 8)
  %v21 = call <32 x i32> @llvm.smax.v32i32(<32 x i32> %v20, <32 x i32> zeroinitializer)
  %v22 = call <32 x i32> @llvm.smin.v32i32(<32 x i32> %v21, <32 x i32> splat (i32 255))
  %v23 = trunc <32 x i32> %v22 to <32 x i8>
  store <32 x i8> %v23, ptr %v17, align 32
  %v24 = mul <32 x i32> %v10, splat (i32 100)
  %v25 = sub <32 x i32> %v16, %v24
  %v26 = mul <32 x i32> %v14, splat (i32 208)
  %v27 = sub <32 x i32> %v25, %v26
  %v28 = ashr <32 x i32> %v27, splat (i32 8)
  %v29 = call <32 x i32> @llvm.smax.v32i32(<32 x i32> %v28, <32 x i32> zeroinitializer)
  %v30 = call <32 x i32> @llvm.smin.v32i32(<32 x i32> %v29, <32 x i32> splat (i32 255))
  %v31 = trunc <32 x i32> %v30 to <32 x i8>
  %v32 = getelementptr inbounds i8, ptr %v17, i32 1024
  store <32 x i8> %v31, ptr %v32, align 32
  %v33 = mul <32 x i32> %v10, splat (i32 516)
  %v34 = add <32 x i32> %v16, %v33
  %v35 = ashr <32 x i32> %v34, splat (i32 8)
  %v36 = call <32 x i32> @llvm.smax.v32i32(<32 x i32> %v35, <32 x i32> zeroinitializer)
  %v37 = call <32 x i32> @llvm.smin.v32i32(<32 x i32> %v36, <32 x i32> splat (i32 255))
  %v38 = trunc <32 x i32> %v37 to <32 x i8>
  %v39 = getelementptr inbounds i8, ptr %v17, i32 2048
  store <32 x i8> %v38, ptr %v39, align 32
  %v40 = add i32 %v1, 1
  %v41 = icmp slt i32 %v40, %n
  br i1 %v41, label %loop, label %exit
exit:
  ret void
}

declare <32 x i32> @llvm.smax.v32i32(<32 x i32>, <32 x i32>)
declare <32 x i32> @llvm.smin.v32i32(<32 x i32>, <32 x i32>)
