; The median of three neighbouring pixels.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v15, %loop ]
  %v2 = mul i32 %v1, 256
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <128 x i8>, ptr %v3, align 128
  %v5 = getelementptr inbounds i8, ptr %v3, i32 1
  %v6 = load <128 x i8>, ptr %v5, align 1
  %v7 = getelementptr inbounds i8, ptr %v3, i32 2
  %v8 = load <128 x i8>, ptr %v7, align 2
  %v9 = call <128 x i8> @llvm.umin.v128i8(<128 x i8> %v4, <128 x i8> %v6)
  %v10 = call <128 x i8> @llvm.umax.v128i8(<128 x i8> %v4, <128 x i8> %v6)
  %v11 = call <128 x i8> @llvm.umin.v128i8(<128 x i8> %v10, <128 x i8> %v8)
  %v12 = call <128 x i8> @llvm.umax.v128i8(<128 x i8> %v9, <128 x i8> %v11)
  %v13 = mul i32 %v1, 128
  %v14 = getelementptr inbounds i8, ptr %out, i32 %v13
  store <128 x i8> %v12, ptr %v14, align 128
  %v15 = add i32 %v1, 1
  %v16 = icmp slt i32 %v15, %n
  br i1 %v16, label %loop, label %exit
exit:
  ret void
}
declare <128 x i8> @llvm.umax.v128i8(<128 x i8>, <128 x i8>)
declare <128 x i8> @llvm.umin.v128i8(<128 x i8>, <128 x i8>)
