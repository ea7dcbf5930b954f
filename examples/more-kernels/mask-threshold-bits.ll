; Packs into a bitmap which 16-bit samples exceed their thresholds.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v11, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <64 x i16>, ptr %v3, align 128
  %v5 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v6 = load <64 x i16>, ptr %v5, align 128
  %v7 = icmp sgt <64 x i16> %v4, %v6
  %v8 = bitcast <64 x i1> %v7 to i64
  %v9 = mul i32 %v1, 8
  %v10 = getelementptr inbounds i8, ptr %out, i32 %v9
  store i64 %v8, ptr %v10, align 8
  %v11 = add i32 %v1, 1
  %v12 = icmp slt i32 %v11, %n
  br i1 %v12, label %loop, label %exit
exit:
  ret void
}
