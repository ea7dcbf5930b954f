; Steps six joint angles by their clamped speeds.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v14, %loop ]
  %v2 = phi <6 x float> [ zeroinitializer, %entry ], [ %v11, %loop ]
  %v3 = mul i32 %v1, 12
  %v4 = getelementptr inbounds i8, ptr %a, i32 %v3
  %v5 = load <6 x i16>, ptr %v4, align 4
  %v6 = sitofp <6 x i16> %v5 to <6 x float>
  %v7 = fmul <6 x float> %v6, splat (float 0x3F50624DE0000000)
  %v8 = fcmp olt <6 x float> %v7, splat (float 0x4020000000000000)
  %v9 = select <6 x i1> %v8, <6 x float> %v7, <6 x float> splat (float 0x4020000000000000)
  %v10 = fmul <6 x float> %v9, splat (float 0x3FC0000000000000)
  %v11 = fadd <6 x float> %v2, %v10
  %v12 = mul i32 %v1, 24
  %v13 = getelementptr inbounds i8, ptr %out, i32 %v12
  store <6 x float> %v11, ptr %v13, align 8
  %v14 = add i32 %v1, 1
  %v15 = icmp slt i32 %v14, %n
  br i1 %v15, label %loop, label %exit
exit:
  ret void
}
