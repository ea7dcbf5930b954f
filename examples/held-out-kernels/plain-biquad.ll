; A Butterworth low-pass biquad on 8 channels of floats, in transposed direct form II.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v18, %loop ]
  %v2 = phi <8 x float> [ zeroinitializer, %entry ], [ %v12, %loop ]
  %v3 = phi <8 x float> [ zeroinitializer, %entry ], [ %v14, %loop ]
  %v4 = mul i32 %v1, 32
  %v5 = getelementptr inbounds i8, ptr %a, i32 %v4
  %v6 = load <8 x float>, ptr %v5, align 32
  %v7 = fmul <8 x float> %v6, splat (float 0x3FB144BFA0000000)
  %v8 = fadd <8 x float> %v7, %v2
  %v9 = fmul <8 x float> %v6, splat (float 0x3FC144BFC0000000)
  %v10 = fmul <8 x float> %v8, splat (float 0xBFF249A5E0000000)
  %v11 = fsub <8 x float> %v9, %v10
  %v12 = fadd <8 x float> %v11, %v3
  %v13 = fmul <8 x float> %v8, splat (float 0x3FDA6B5760000000)
  %v14 = fsub <8 x float> %v7, %v13
  %v15 = fcmp uno <8 x float> %v8, zeroinitializer
  %v16 = select <8 x i1> %v15, <8 x float> zeroinitializer, <8 x float> %v8
  %v17 = getelementptr inbounds i8, ptr %out, i32 %v4
  store <8 x float> %v16, ptr %v17, align 32
  %v18 = add i32 %v1, 1
  %v19 = icmp slt i32 %v18, %n
  br i1 %v19, label %loop, label %exit
exit:
  ret void
}
