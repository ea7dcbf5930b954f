; Turns 16 RGB pixels into opaque BGRA.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v8, %loop ]
  %v2 = mul i32 %v1, 48
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <48 x i8>, ptr %v3, align 16
  %v5 = shufflevector <48 x i8> %v4, <48 x i8> splat (i8 -1), <64 x i32> <i32 2, i32 1, i32 0, i32 48, i32 5, i32 4, i32 3, i32 48, i32 8, i32 7, i32 6, i32 48, i32 11, i32 10, i32 9, i32 48, i32 14, i32 13, i32 12, i32 48, i32 17, i32 16, i32 15, i32 48, i32 20, i32 19, i32 18, i32 48, i32 23, i32 22, i32 21, i32 48, i32 26, i32 25, i32 24, i32 48, i32 29, i32 28, i32 27, i32 48, i32 32, i32 31, i32 30, i32 48, i32 35, i32 34, i32 33, i32 48, i32 38, i32 37, i32 36, i32 48, i32 41, i32 40, i32 39, i32 48, i32 44, i32 43, i32 42, i32 48, i32 47, i32 46, i32 45, i32 48>
  %v6 = mul i32 %v1, 64
  %v7 = getelementptr inbounds i8, ptr %out, i32 %v6
  store <64 x i8> %v5, ptr %v7, align 64
  %v8 = add i32 %v1, 1
  %v9 = icmp slt i32 %v8, %n
  br i1 %v9, label %loop, label %exit
exit:
  ret void
}
