; The RAID-6 syndromes P and Q of 64 bytes on each of n disks, last disk first, in GF(256).
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v13, %loop ]
  %v2 = phi <64 x i8> [ zeroinitializer, %entry ], [ %v7, %loop ]
  %v3 = phi <64 x i8> [ zeroinitializer, %entry ], [ %v12, %loop ]
  %v4 = mul i32 %v1, 64
  %v5 = getelementptr inbounds i8, ptr %a, i32 %v4
  %v6 = load <64 x i8>, ptr %v5, align 64
  %v7 = xor <64 x i8> %v2, %v6
  %v8 = shl <64 x i8> %v3, splat (i8 1)
  %v9 = ashr <64 x i8> %v3, splat (i8 7)
  %v10 = and <64 x i8> %v9, splat (i8 29)
  %v11 = xor <64 x i8> %v8, %v10
  %v12 = xor <64 x i8> %v11, %v6
  %v13 = add i32 %v1, 1
  %v14 = icmp slt i32 %v13, %n
  br i1 %v14, label %loop, label %exit
exit:
  store <64 x i8> %v7, ptr %out, align 128
  %v15 = getelementptr inbounds i8, ptr %out, i32 64
  store <64 x i8> %v12, ptr %v15, align 64
  ret void
}
