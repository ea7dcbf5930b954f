; Steps 32 xorshift generators, and stores each state.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  %v1 = load <32 x i32>, ptr %a, align 128
  br label %loop
loop:
  %v2 = phi i32 [ 0, %entry ], [ %v12, %loop ]
  %v3 = phi <32 x i32> [ %v1, %entry ], [ %v9, %loop ]
  %v4 = shl <32 x i32> %v3, splat (i32 13)
  %v5 = xor <32 x i32> %v3, %v4
  %v6 = lshr <32 x i32> %v5, splat (i32 17)
  %v7 = xor <32 x i32> %v5, %v6
  %v8 = shl <32 x i32> %v7, splat (i32 5)
  %v9 = xor <32 x i32> %v7, %v8
  %v10 = mul i32 %v2, 128
  %v11 = getelementptr inbounds i8, ptr %out, i32 %v10
  store <32 x i32> %v9, ptr %v11, align 128
  %v12 = add i32 %v2, 1
  %v13 = icmp slt i32 %v12, %n
  br i1 %v13, label %loop, label %exit
exit:
  ret void
}
