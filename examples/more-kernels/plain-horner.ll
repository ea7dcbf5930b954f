; A cubic of 16 floats, by Horner's rule.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v14, %loop ]
  %v2 = mul i32 %v1, 64
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <16 x float>, ptr %v3, align 64
  %v5 = fmul <16 x float> %v4, splat (float 0x3FD0000000000000)
  %v6 = fadd <16 x float> %v5, splat (float 0x3FE0000000000000)
  %v7 = fmul <16 x float> %v6, %v4
  %v8 = fadd <16 x float> %v7, splat (float 0x3FF8000000000000)
  %v9 = fmul <16 x float> %v8, %v4
  %v10 = fadd <16 x float> %v9, splat (float 0x4000000000000000)
  %v11 = fcmp uno <16 x float> %v10, zeroinitializer
  %v12 = select <16 x i1> %v11, <16 x float> zeroinitializer, <16 x float> %v10
  %v13 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <16 x float> %v12, ptr %v13, align 64
  %v14 = add i32 %v1, 1
  %v15 = icmp slt i32 %v14, %n
  br i1 %v15, label %loop, label %exit
exit:
  ret void
}
