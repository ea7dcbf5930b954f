; Sums products of bfloats in 16 columns of floats.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v12, %loop ]
  %v2 = phi <16 x float> [ zeroinitializer, %entry ], [ %v11, %loop ]
  %v3 = mul i32 %v1, 32
  %v4 = getelementptr inbounds i8, ptr %a, i32 %v3
  %v5 = load <16 x bfloat>, ptr %v4, align 32
  %v6 = fpext <16 x bfloat> %v5 to <16 x float>
  %v7 = getelementptr inbounds i8, ptr %b, i32 %v3
  %v8 = load <16 x bfloat>, ptr %v7, align 32
  %v9 = fpext <16 x bfloat> %v8 to <16 x float>
  %v10 = fmul <16 x float> %v6, %v9
  %v11 = fadd <16 x float> %v2, %v10
  %v12 = add i32 %v1, 1
  %v13 = icmp slt i32 %v12, %n
  br i1 %v13, label %loop, label %exit
exit:
  %v14 = fcmp uno <16 x float> %v11, zeroinitializer
  %v15 = select <16 x i1> %v14, <16 x float> zeroinitializer, <16 x float> %v11
  store <16 x float> %v15, ptr %out, align 128
  ret void
}
