; Schmitt triggers on 32 channels, whose states are a mask carried round the loop.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v13, %loop ]
  %v2 = phi <32 x i1> [ zeroinitializer, %entry ], [ %v9, %loop ]
  %v3 = mul i32 %v1, 64
  %v4 = getelementptr inbounds i8, ptr %a, i32 %v3
  %v5 = load <32 x i16>, ptr %v4, align 64
  %v6 = icmp sgt <32 x i16> %v5, splat (i16 9000)
  %v7 = icmp sgt <32 x i16> %v5, splat (i16 -9000)
  %v8 = and <32 x i1> %v2, %v7
  %v9 = or <32 x i1> %v6, %v8
  %v10 = sext <32 x i1> %v9 to <32 x i8>
  %v11 = mul i32 %v1, 32
  %v12 = getelementptr inbounds i8, ptr %out, i32 %v11
  store <32 x i8> %v10, ptr %v12, align 32
  %v13 = add i32 %v1, 1
  %v14 = icmp slt i32 %v13, %n
  br i1 %v14, label %loop, label %exit
exit:
  ret void
}
