; Decodes hexadecimal digits, giving 255 for any other byte.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v14, %loop ]
  %v2 = mul i32 %v1, 64
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <64 x i8>, ptr %v3, align 64
  %v5 = sub <64 x i8> %v4, splat (i8 48)
  %v6 = or <64 x i8> %v4, splat (i8 32)
  %v7 = sub <64 x i8> %v6, splat (i8 97)
  %v8 = icmp ult <64 x i8> %v5, splat (i8 10)
  %v9 = icmp ult <64 x i8> %v7, splat (i8 6)
  %v10 = add <64 x i8> %v7, splat (i8 10)
  %v11 = select <64 x i1> %v9, <64 x i8> %v10, <64 x i8> splat (i8 -1)
  %v12 = select <64 x i1> %v8, <64 x i8> %v5, <64 x i8> %v11
  %v13 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <64 x i8> %v12, ptr %v13, align 64
  %v14 = add i32 %v1, 1
  %v15 = icmp slt i32 %v14, %n
  br i1 %v15, label %loop, label %exit
exit:
  ret void
}
