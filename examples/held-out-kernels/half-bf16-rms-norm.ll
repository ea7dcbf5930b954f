; RMS normalization of rows of 16 bfloats with learned gains, in float.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  %v1 = load <16 x bfloat>, ptr %b, align 128
  %v2 = fpext <16 x bfloat> %v1 to <16 x float>
  br label %loop
loop:
  %v3 = phi i32 [ 0, %entry ], [ %v33, %loop ]
  %v4 = mul i32 %v3, 32
  %v5 = getelementptr inbounds i8, ptr %a, i32 %v4
  %v6 = load <16 x bfloat>, ptr %v5, align 32
  %v7 = fpext <16 x bfloat> %v6 to <16 x float>
  %v8 = fmul <16 x float> %v7, %v7
  %v9 = shufflevector <16 x float> %v8, <16 x float> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %v10 = shufflevector <16 x float> %v8, <16 x float> poison, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v11 = fadd <8 x float> %v9, %v10
  %v12 = shufflevector <8 x float> %v11, <8 x float> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v13 = shufflevector <8 x float> %v11, <8 x float> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v14 = fadd <4 x float> %v12, %v13
  %v15 = shufflevector <4 x float> %v14, <4 x float> poison, <2 x i32> <i32 0, i32 1>
  %v16 = shufflevector <4 x float> %v14, <4 x float> poison, <2 x i32> <i32 2, i32 3>
  %v17 = fadd <2 x float> %v15, %v16
  %v18 = extractelement <2 x float> %v17, i32 0
  %v19 = extractelement <2 x float> %v17, i32 1
  %v20 = fadd float %v18, %v19
  %v21 = fmul float %v20, 0x3FB0000000000000
  %v22 = fadd float %v21, 0x3EE4F8B580000000
  %v23 = call float @llvm.sqrt.f32(float %v22)
  %v24 = fdiv float 0x3FF0000000000000, %v23
  %v25 = insertelement <16 x float> poison, float %v24, i32 0
  %v26 = shufflevector <16 x float> %v25, <16 x float> poison, <16 x i32> zeroinitializer
  %v27 = fmul <16 x float> %v7, %v26
  %v28 = fmul <16 x float> %v27, %v2
  %v29 = fcmp uno <16 x float> %v28, zeroinitializer
  %v30 = select <16 x i1> %v29, <16 x float> zeroinitializer, <16 x float> %v28
  %v31 = fptrunc <16 x float> %v30 to <16 x bfloat>
  %v32 = getelementptr inbounds i8, ptr %out, i32 %v4
  store <16 x bfloat> %v31, ptr %v32, align 32
  %v33 = add i32 %v3, 1
  %v34 = icmp slt i32 %v33, %n
  br i1 %v34, label %loop, label %exit
exit:
  ret void
}

declare float @llvm.sqrt.f32(float)
