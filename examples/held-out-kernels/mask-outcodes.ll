; The Cohen-Sutherland outcodes of 16 points of floats against a square, as bytes.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v20, %loop ]
  %v2 = mul i32 %v1, 64
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <16 x float>, ptr %v3, align 64
  %v5 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v6 = load <16 x float>, ptr %v5, align 64
  %v7 = fcmp olt <16 x float> %v4, splat (float 0xBFF0000000000000)
  %v8 = select <16 x i1> %v7, <16 x i8> splat (i8 1), <16 x i8> zeroinitializer
  %v9 = fcmp ogt <16 x float> %v4, splat (float 0x3FF0000000000000)
  %v10 = select <16 x i1> %v9, <16 x i8> splat (i8 2), <16 x i8> zeroinitializer
  %v11 = or <16 x i8> %v8, %v10
  %v12 = fcmp olt <16 x float> %v6, splat (float 0xBFF0000000000000)
  %v13 = select <16 x i1> %v12, <16 x i8> splat (i8 4), <16 x i8> zeroinitializer
  %v14 = or <16 x i8> %v11, %v13
  %v15 = fcmp ogt <16 x float> %v6, splat (float 0x3FF0000000000000)
  %v16 = select <16 x i1> %v15, <16 x i8> splat (i8 8), <16 x i8> zeroinitializer
  %v17 = or <16 x i8> %v14, %v16
  %v18 = mul i32 %v1, 16
  %v19 = getelementptr inbounds i8, ptr %out, i32 %v18
  store <16 x i8> %v17, ptr %v19, align 16
  %v20 = add i32 %v1, 1
  %v21 = icmp slt i32 %v20, %n
  br i1 %v21, label %loop, label %exit
exit:
  ret void
}
