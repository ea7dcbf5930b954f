; Normalizes bytes to halves in the range from -1 to 1.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v11, %loop ]
  %v2 = mul i32 %v1, 32
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <32 x i8>, ptr %v3, align 32
  %v5 = uitofp <32 x i8> %v4 to <32 x float>
  %v6 = fmul <32 x float> %v5, splat (float 0x3F80101020000000)
  %v7 = fsub <32 x float> %v6, splat (float 0x3FF0000000000000)
  %v8 = fptrunc <32 x float> %v7 to <32 x half>
  %v9 = mul i32 %v1, 64
  %v10 = getelementptr inbounds i8, ptr %out, i32 %v9
  store <32 x half> %v8, ptr %v10, align 64
  %v11 = add i32 %v1, 1
  %v12 = icmp slt i32 %v11, %n
  br i1 %v12, label %loop, label %exit
exit:
  ret void
}
