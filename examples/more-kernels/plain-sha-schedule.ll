; One step of the message schedule of SHA-256, for 32 messages.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v21, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <32 x i32>, ptr %v3, align 128
  %v5 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v6 = load <32 x i32>, ptr %v5, align 128
  %v7 = getelementptr inbounds i8, ptr %out, i32 %v2
  %v8 = load <32 x i32>, ptr %v7, align 128
  %v9 = call <32 x i32> @llvm.fshl.v32i32(<32 x i32> %v4, <32 x i32> %v4, <32 x i32> splat (i32 25))
  %v10 = call <32 x i32> @llvm.fshl.v32i32(<32 x i32> %v4, <32 x i32> %v4, <32 x i32> splat (i32 14))
  %v11 = xor <32 x i32> %v9, %v10
  %v12 = lshr <32 x i32> %v4, splat (i32 3)
  %v13 = xor <32 x i32> %v11, %v12
  %v14 = add <32 x i32> %v8, %v13
  %v15 = call <32 x i32> @llvm.fshl.v32i32(<32 x i32> %v6, <32 x i32> %v6, <32 x i32> splat (i32 15))
  %v16 = call <32 x i32> @llvm.fshl.v32i32(<32 x i32> %v6, <32 x i32> %v6, <32 x i32> splat (i32 13))
  %v17 = xor <32 x i32> %v15, %v16
  %v18 = lshr <32 x i32> %v6, splat (i32 10)
  %v19 = xor <32 x i32> %v17, %v18
  %v20 = add <32 x i32> %v14, %v19
  store <32 x i32> %v20, ptr %v7, align 128
  %v21 = add i32 %v1, 1
  %v22 = icmp slt i32 %v21, %n
  br i1 %v22, label %loop, label %exit
exit:
  ret void
}
declare <32 x i32> @llvm.fshl.v32i32(<32 x i32>, <32 x i32>, <32 x i32>)
