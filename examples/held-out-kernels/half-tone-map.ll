; Reinhard's tone mapping, x / (1 + x), of 32 luminances from halves to bytes.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v17, %loop ]
  %v2 = mul i32 %v1, 64
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <32 x half>, ptr %v3, align 64
  %v5 = fmul <32 x half> %v4, splat (half 0xH3E00)
  %v6 = fcmp ogt <32 x half> %v5, zeroinitializer
  %v7 = select <32 x i1> %v6, <32 x half> %v5, <32 x half> zeroinitializer
  %v8 = fcmp olt <32 x half> %v7, splat (half 0xH6400)
  %v9 = select <32 x i1> %v8, <32 x half> %v7, <32 x half> splat (half 0xH6400)
  %v10 = fadd <32 x half> %v9, splat (half 0xH3C00)
  %v11 = fdiv <32 x half> %v9, %v10
  %v12 = fmul <32 x half> %v11, splat (half 0xH5BF8)
  %v13 = fadd <32 x half> %v12, splat (half 0xH3800)
  %v14 = fptoui <32 x half> %v13 to <32 x i8>
  %v15 = mul i32 %v1, 32
  %v16 = getelementptr inbounds i8, ptr %out, i32 %v15
  store <32 x i8> %v14, ptr %v16, align 32
  %v17 = add i32 %v1, 1
  %v18 = icmp slt i32 %v17, %n
  br i1 %v18, label %loop, label %exit
exit:
  ret void
}
