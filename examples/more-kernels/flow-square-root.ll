; Integer square roots of 32 numbers, a bit at a time.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  %v1 = load <32 x i16>, ptr %a, align 128
  br label %loop
loop:
  %v2 = phi i32 [ 0, %entry ], [ %v10, %loop ]
  %v3 = phi <32 x i16> [ zeroinitializer, %entry ], [ %v8, %loop ]
  %v4 = phi <32 x i16> [ splat (i16 128), %entry ], [ %v9, %loop ]
  %v5 = or <32 x i16> %v3, %v4
  %v6 = mul <32 x i16> %v5, %v5
  %v7 = icmp ule <32 x i16> %v6, %v1
  %v8 = select <32 x i1> %v7, <32 x i16> %v5, <32 x i16> %v3
  %v9 = lshr <32 x i16> %v4, splat (i16 1)
  %v10 = add i32 %v2, 1
  %v11 = icmp slt i32 %v10, %n
  br i1 %v11, label %loop, label %exit
exit:
  %v12 = trunc <32 x i16> %v8 to <32 x i8>
  store <32 x i8> %v12, ptr %out, align 128
  ret void
}
