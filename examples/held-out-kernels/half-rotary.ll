; Rotary position embedding: turns 16 pairs of halves by their cosines and sines, in float.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v29, %loop ]
  %v2 = mul i32 %v1, 64
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <16 x half>, ptr %v3, align 64
  %v5 = fpext <16 x half> %v4 to <16 x float>
  %v6 = getelementptr inbounds i8, ptr %v3, i32 32
  %v7 = load <16 x half>, ptr %v6, align 32
  %v8 = fpext <16 x half> %v7 to <16 x float>
  %v9 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v10 = load <16 x half>, ptr %v9, align 64
  %v11 = fpext <16 x half> %v10 to <16 x float>
  %v12 = getelementptr inbounds i8, ptr %v9, i32 32
  %v13 = load <16 x half>, ptr %v12, align 32
  %v14 = fpext <16 x half> %v13 to <16 x float>
  %v15 = fmul <16 x float> %v5, %v11
  %v16 = fmul <16 x float> %v8, %v14
  %v17 = fsub <16 x float> %v15, %v16
  %v18 = fcmp uno <16 x float> %v17, zeroinitializer
  %v19 = select <16 x i1> %v18, <16 x float> zeroinitializer, <16 x float> %v17
  %v20 = fptrunc <16 x float> %v19 to <16 x half>
  %v21 = fmul <16 x float> %v5, %v14
  %v22 = fmul <16 x float> %v8, %v11
  %v23 = fadd <16 x float> %v21, %v22
  %v24 = fcmp uno <16 x float> %v23, zeroinitializer
  %v25 = select <16 x i1> %v24, <16 x float> zeroinitializer, <16 x float> %v23
  %v26 = fptrunc <16 x float> %v25 to <16 x half>
  %v27 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <16 x half> %v20, ptr %v27, align 64
  %v28 = getelementptr inbounds i8, ptr %v27, i32 32
  store <16 x half> %v26, ptr %v28, align 32
  %v29 = add i32 %v1, 1
  %v30 = icmp slt i32 %v29, %n
  br i1 %v30, label %loop, label %exit
exit:
  ret void
}
