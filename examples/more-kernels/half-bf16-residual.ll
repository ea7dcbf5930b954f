; Adds a residual of floats to bfloats.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v14, %loop ]
  %v2 = mul i32 %v1, 32
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <16 x bfloat>, ptr %v3, align 32
  %v5 = fpext <16 x bfloat> %v4 to <16 x float>
  %v6 = mul i32 %v1, 64
  %v7 = getelementptr inbounds i8, ptr %b, i32 %v6
  %v8 = load <16 x float>, ptr %v7, align 64
  %v9 = fadd <16 x float> %v5, %v8
  %v10 = fcmp uno <16 x float> %v9, zeroinitializer
  %v11 = select <16 x i1> %v10, <16 x float> zeroinitializer, <16 x float> %v9
  %v12 = fptrunc <16 x float> %v11 to <16 x bfloat>
  %v13 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <16 x bfloat> %v12, ptr %v13, align 32
  %v14 = add i32 %v1, 1
  %v15 = icmp slt i32 %v14, %n
  br i1 %v15, label %loop, label %exit
exit:
  ret void
}
