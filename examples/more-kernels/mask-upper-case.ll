; Turns ASCII letters to upper case.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v11, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <128 x i8>, ptr %v3, align 128
  %v5 = icmp uge <128 x i8> %v4, splat (i8 97)
  %v6 = icmp ule <128 x i8> %v4, splat (i8 122)
  %v7 = and <128 x i1> %v5, %v6
  %v8 = sub <128 x i8> %v4, splat (i8 32)
  %v9 = select <128 x i1> %v7, <128 x i8> %v8, <128 x i8> %v4
  %v10 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <128 x i8> %v9, ptr %v10, align 128
  %v11 = add i32 %v1, 1
  %v12 = icmp slt i32 %v11, %n
  br i1 %v12, label %loop, label %exit
exit:
  ret void
}
