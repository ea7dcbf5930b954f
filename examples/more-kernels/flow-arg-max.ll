; The greatest sample of each of 32 columns, and its row.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v13, %loop ]
  %v2 = phi <32 x i16> [ splat (i16 -32768), %entry ], [ %v8, %loop ]
  %v3 = phi <32 x i8> [ zeroinitializer, %entry ], [ %v12, %loop ]
  %v4 = mul i32 %v1, 64
  %v5 = getelementptr inbounds i8, ptr %a, i32 %v4
  %v6 = load <32 x i16>, ptr %v5, align 64
  %v7 = icmp sgt <32 x i16> %v6, %v2
  %v8 = select <32 x i1> %v7, <32 x i16> %v6, <32 x i16> %v2
  %v9 = trunc i32 %v1 to i8
  %v10 = insertelement <32 x i8> poison, i8 %v9, i32 0
  %v11 = shufflevector <32 x i8> %v10, <32 x i8> poison, <32 x i32> zeroinitializer
  %v12 = select <32 x i1> %v7, <32 x i8> %v11, <32 x i8> %v3
  %v13 = add i32 %v1, 1
  %v14 = icmp slt i32 %v13, %n
  br i1 %v14, label %loop, label %exit
exit:
  store <32 x i16> %v8, ptr %out, align 128
  %v15 = getelementptr inbounds i8, ptr %out, i32 128
  store <32 x i8> %v12, ptr %v15, align 128
  ret void
}
