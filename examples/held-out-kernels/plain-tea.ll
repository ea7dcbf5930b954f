; n cycles of the Tiny Encryption Algorithm on 16 blocks under one key.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  %v1 = load i32, ptr %b, align 128
  %v2 = insertelement <16 x i32> poison, i32 %v1, i32 0
  %v3 = shufflevector <16 x i32> %v2, <16 x i32> poison, <16 x i32> zeroinitializer
  %v4 = getelementptr inbounds i8, ptr %b, i32 4
  %v5 = load i32, ptr %v4, align 4
  %v6 = insertelement <16 x i32> poison, i32 %v5, i32 0
  %v7 = shufflevector <16 x i32> %v6, <16 x i32> poison, <16 x i32> zeroinitializer
  %v8 = getelementptr inbounds i8, ptr %b, i32 8
  %v9 = load i32, ptr %v8, align 8
  %v10 = insertelement <16 x i32> poison, i32 %v9, i32 0
  %v11 = shufflevector <16 x i32> %v10, <16 x i32> poison, <16 x i32> zeroinitializer
  %v12 = getelementptr inbounds i8, ptr %b, i32 12
  %v13 = load i32, ptr %v12, align 4
  %v14 = insertelement <16 x i32> poison, i32 %v13, i32 0
  %v15 = shufflevector <16 x i32> %v14, <16 x i32> poison, <16 x i32> zeroinitializer
  %v16 = load <16 x i32>, ptr %a, align 128
  %v17 = getelementptr inbounds i8, ptr %a, i32 64
  %v18 = load <16 x i32>, ptr %v17, align 64
  br label %loop
loop:
  %v19 = phi i32 [ 0, %entry ], [ %v42, %loop ]
  %v20 = phi <16 x i32> [ %v16, %entry ], [ %v33, %loop ]
  %v21 = phi <16 x i32> [ %v18, %entry ], [ %v41, %loop ]
  %v22 = add i32 %v19, 1
  %v23 = mul i32 %v22, -1640531527
  %v24 = insertelement <16 x i32> poison, i32 %v23, i32 0
  %v25 = shufflevector <16 x i32> %v24, <16 x i32> poison, <16 x i32> zeroinitializer
  %v26 = shl <16 x i32> %v21, splat (i32 4)
  %v27 = add <16 x i32> %v26, %v3
  %v28 = add <16 x i32> %v21, %v25
  %v29 = xor <16 x i32> %v27, %v28
  %v30 = lshr <16 x i32> %v21, splat (i32 5)
  %v31 = add <16 x i32> %v30, %v7
  %v32 = xor <16 x i32> %v29, %v31
  %v33 = add <16 x i32> %v20, %v32
  %v34 = shl <16 x i32> %v33, splat (i32 4)
  %v35 = add <16 x i32> %v34, %v11
  %v36 = add <16 x i32> %v33, %v25
  %v37 = xor <16 x i32> %v35, %v36
  %v38 = lshr <16 x i32> %v33, splat (i32 5)
  %v39 = add <16 x i32> %v38, %v15
  %v40 = xor <16 x i32> %v37, %v39
  %v41 = add <16 x i32> %v21, %v40
  %v42 = add i32 %v19, 1
  %v43 = icmp slt i32 %v42, %n
  br i1 %v43, label %loop, label %exit
exit:
  store <16 x i32> %v33, ptr %out, align 128
  %v44 = getelementptr inbounds i8, ptr %out, i32 64
  store <16 x i32> %v41, ptr %v44, align 64
  ret void
}
