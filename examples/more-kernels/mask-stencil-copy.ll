; Copies the floats whose stencil byte is odd over those of the output.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v13, %loop ]
  %v2 = mul i32 %v1, 32
  %v3 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v4 = load <32 x i8>, ptr %v3, align 32
  %v5 = and <32 x i8> %v4, splat (i8 1)
  %v6 = icmp ne <32 x i8> %v5, zeroinitializer
  %v7 = mul i32 %v1, 128
  %v8 = getelementptr inbounds i8, ptr %a, i32 %v7
  %v9 = load <32 x float>, ptr %v8, align 128
  %v10 = getelementptr inbounds i8, ptr %out, i32 %v7
  %v11 = load <32 x float>, ptr %v10, align 128
  %v12 = select <32 x i1> %v6, <32 x float> %v9, <32 x float> %v11
  store <32 x float> %v12, ptr %v10, align 128
  %v13 = add i32 %v1, 1
  %v14 = icmp slt i32 %v13, %n
  br i1 %v14, label %loop, label %exit
exit:
  ret void
}
