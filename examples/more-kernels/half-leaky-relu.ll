; A leaky rectifier on halves.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v11, %loop ]
  %v2 = mul i32 %v1, 64
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <32 x half>, ptr %v3, align 64
  %v5 = fcmp olt <32 x half> %v4, zeroinitializer
  %v6 = fmul <32 x half> %v4, splat (half 0xH3000)
  %v7 = fcmp uno <32 x half> %v4, zeroinitializer
  %v8 = select <32 x i1> %v7, <32 x half> zeroinitializer, <32 x half> %v4
  %v9 = select <32 x i1> %v5, <32 x half> %v6, <32 x half> %v8
  %v10 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <32 x half> %v9, ptr %v10, align 64
  %v11 = add i32 %v1, 1
  %v12 = icmp slt i32 %v11, %n
  br i1 %v12, label %loop, label %exit
exit:
  ret void
}
