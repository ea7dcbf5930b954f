; Replaces the unpaired surrogates among 64 UTF-16 units by U+FFFD, and marks them in a bitmap.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v25, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <64 x i16>, ptr %v3, align 128
  %v5 = getelementptr inbounds i8, ptr %v3, i32 2
  %v6 = load <64 x i16>, ptr %v5, align 2
  %v7 = getelementptr inbounds i8, ptr %v3, i32 4
  %v8 = load <64 x i16>, ptr %v7, align 4
  %v9 = and <64 x i16> %v6, splat (i16 -1024)
  %v10 = icmp eq <64 x i16> %v9, splat (i16 -10240)
  %v11 = and <64 x i16> %v8, splat (i16 -1024)
  %v12 = icmp ne <64 x i16> %v11, splat (i16 -9216)
  %v13 = and <64 x i1> %v10, %v12
  %v14 = icmp eq <64 x i16> %v9, splat (i16 -9216)
  %v15 = and <64 x i16> %v4, splat (i16 -1024)
  %v16 = icmp ne <64 x i16> %v15, splat (i16 -10240)
  %v17 = and <64 x i1> %v14, %v16
  %v18 = or <64 x i1> %v13, %v17
  %v19 = select <64 x i1> %v18, <64 x i16> splat (i16 -3), <64 x i16> %v6
  %v20 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <64 x i16> %v19, ptr %v20, align 128
  %v21 = bitcast <64 x i1> %v18 to i64
  %v22 = mul i32 %v1, 8
  %v23 = getelementptr inbounds i8, ptr %out, i32 %v22
  %v24 = getelementptr inbounds i8, ptr %v23, i32 2048
  store i64 %v21, ptr %v24, align 8
  %v25 = add i32 %v1, 1
  %v26 = icmp slt i32 %v25, %n
  br i1 %v26, label %loop, label %exit
exit:
  ret void
}
