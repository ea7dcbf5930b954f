; Viterbi scores and back pointers of a left-to-right hidden Markov model of five states.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  %v1 = load <5 x float>, ptr %b, align 128
  %v2 = getelementptr inbounds i8, ptr %b, i32 20
  %v3 = load <5 x float>, ptr %v2, align 4
  br label %loop
loop:
  %v4 = phi i32 [ 0, %entry ], [ %v19, %loop ]
  %v5 = phi <5 x float> [ <float 0x0000000000000000, float 0xFFF0000000000000, float 0xFFF0000000000000, float 0xFFF0000000000000, float 0xFFF0000000000000>, %entry ], [ %v14, %loop ]
  %v6 = fadd <5 x float> %v5, %v1
  %v7 = shufflevector <5 x float> %v5, <5 x float> splat (float 0xFFF0000000000000), <5 x i32> <i32 5, i32 0, i32 1, i32 2, i32 3>
  %v8 = fadd <5 x float> %v7, %v3
  %v9 = fcmp ogt <5 x float> %v8, %v6
  %v10 = select <5 x i1> %v9, <5 x float> %v8, <5 x float> %v6
  %v11 = mul i32 %v4, 20
  %v12 = getelementptr inbounds i8, ptr %a, i32 %v11
  %v13 = load <5 x float>, ptr %v12, align 4
  %v14 = fadd <5 x float> %v10, %v13
  %v15 = zext <5 x i1> %v9 to <5 x i8>
  %v16 = mul i32 %v4, 5
  %v17 = getelementptr inbounds i8, ptr %out, i32 %v16
  %v18 = getelementptr inbounds i8, ptr %v17, i32 128
  store <5 x i8> %v15, ptr %v18, align 1
  %v19 = add i32 %v4, 1
  %v20 = icmp slt i32 %v19, %n
  br i1 %v20, label %loop, label %exit
exit:
  %v21 = fcmp uno <5 x float> %v14, zeroinitializer
  %v22 = select <5 x i1> %v21, <5 x float> zeroinitializer, <5 x float> %v14
  store <5 x float> %v22, ptr %out, align 128
  ret void
}
