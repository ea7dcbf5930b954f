; Composites 16 rays through a volume from front to back, until all are nearly opaque.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v22, %loop ]
  %v2 = phi <16 x float> [ zeroinitializer, %entry ], [ %v16, %loop ]
  %v3 = phi <16 x float> [ splat (float 0x3FF0000000000000), %entry ], [ %v18, %loop ]
  %v4 = phi <16 x i1> [ splat (i1 true), %entry ], [ %v20, %loop ]
  %v5 = mul i32 %v1, 16
  %v6 = getelementptr inbounds i8, ptr %a, i32 %v5
  %v7 = load <16 x i8>, ptr %v6, align 16
  %v8 = uitofp <16 x i8> %v7 to <16 x float>
  %v9 = fmul <16 x float> %v8, splat (float 0x3F70101020000000)
  %v10 = getelementptr inbounds i8, ptr %b, i32 %v5
  %v11 = load <16 x i8>, ptr %v10, align 16
  %v12 = uitofp <16 x i8> %v11 to <16 x float>
  %v13 = fmul <16 x float> %v3, %v9
  %v14 = fmul <16 x float> %v13, %v12
  %v15 = fadd <16 x float> %v2, %v14
  %v16 = select <16 x i1> %v4, <16 x float> %v15, <16 x float> %v2
  %v17 = fsub <16 x float> %v3, %v13
  %v18 = select <16 x i1> %v4, <16 x float> %v17, <16 x float> %v3
  %v19 = fcmp ogt <16 x float> %v18, splat (float 0x3FA99999A0000000)
  %v20 = and <16 x i1> %v4, %v19
  %v21 = call i1 @llvm.vector.reduce.or.v16i1(<16 x i1> %v20)
  %v22 = add i32 %v1, 1
  %v23 = icmp slt i32 %v22, %n
  %v24 = and i1 %v23, %v21
  br i1 %v24, label %loop, label %exit
exit:
  store <16 x float> %v16, ptr %out, align 128
  %v25 = getelementptr inbounds i8, ptr %out, i32 128
  store <16 x float> %v18, ptr %v25, align 128
  ret void
}

declare i1 @llvm.vector.reduce.or.v16i1(<16 x i1>)
