; Scales 32-bit accumulators down to signed bytes, with a zero point.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v15, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <32 x i32>, ptr %v3, align 128
  %v5 = ashr <32 x i32> %v4, splat (i32 12)
  %v6 = mul <32 x i32> %v5, splat (i32 181)
  %v7 = add <32 x i32> %v6, splat (i32 1024)
  %v8 = ashr <32 x i32> %v7, splat (i32 11)
  %v9 = add <32 x i32> %v8, splat (i32 3)
  %v10 = call <32 x i32> @llvm.smax.v32i32(<32 x i32> %v9, <32 x i32> splat (i32 -128))
  %v11 = call <32 x i32> @llvm.smin.v32i32(<32 x i32> %v10, <32 x i32> splat (i32 127))
  %v12 = trunc <32 x i32> %v11 to <32 x i8>
  %v13 = mul i32 %v1, 32
  %v14 = getelementptr inbounds i8, ptr %out, i32 %v13
  store <32 x i8> %v12, ptr %v14, align 32
  %v15 = add i32 %v1, 1
  %v16 = icmp slt i32 %v15, %n
  br i1 %v16, label %loop, label %exit
exit:
  ret void
}
declare <32 x i32> @llvm.smax.v32i32(<32 x i32>, <32 x i32>)
declare <32 x i32> @llvm.smin.v32i32(<32 x i32>, <32 x i32>)
