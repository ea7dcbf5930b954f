; Mixes two tracks of 16-bit samples with Q15 gains, rounding and saturating.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v18, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <64 x i16>, ptr %v3, align 128
  %v5 = sext <64 x i16> %v4 to <64 x i32>
  %v6 = mul <64 x i32> %v5, splat (i32 23170)
  %v7 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v8 = load <64 x i16>, ptr %v7, align 128
  %v9 = sext <64 x i16> %v8 to <64 x i32>
  %v10 = mul <64 x i32> %v9, splat (i32 19000)
  %v11 = add <64 x i32> %v6, %v10
  %v12 = add <64 x i32> %v11, splat (i32 16384)
  %v13 = ashr <64 x i32> %v12, splat (i32 15)
  %v14 = call <64 x i32> @llvm.smax.v64i32(<64 x i32> %v13, <64 x i32> splat (i32 -32768))
  %v15 = call <64 x i32> @llvm.smin.v64i32(<64 x i32> %v14, <64 x i32> splat (i32 32767))
  %v16 = trunc <64 x i32> %v15 to <64 x i16>
  %v17 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <64 x i16> %v16, ptr %v17, align 128
  %v18 = add i32 %v1, 1
  %v19 = icmp slt i32 %v18, %n
  br i1 %v19, label %loop, label %exit
exit:
  ret void
}
declare <64 x i32> @llvm.smax.v64i32(<64 x i32>, <64 x i32>)
declare <64 x i32> @llvm.smin.v64i32(<64 x i32>, <64 x i32>)
