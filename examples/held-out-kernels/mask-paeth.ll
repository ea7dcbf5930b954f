; PNG's Paeth filter on 32 bytes of RGBA pixels: subtracts the neighbour nearest to left + above - corner.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v28, %loop ]
  %v2 = mul i32 %v1, 32
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <32 x i8>, ptr %v3, align 32
  %v5 = getelementptr inbounds i8, ptr %v3, i32 4
  %v6 = load <32 x i8>, ptr %v5, align 4
  %v7 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v8 = load <32 x i8>, ptr %v7, align 32
  %v9 = getelementptr inbounds i8, ptr %v7, i32 4
  %v10 = load <32 x i8>, ptr %v9, align 4
  %v11 = zext <32 x i8> %v4 to <32 x i16>
  %v12 = zext <32 x i8> %v10 to <32 x i16>
  %v13 = zext <32 x i8> %v8 to <32 x i16>
  %v14 = sub <32 x i16> %v12, %v13
  %v15 = sub <32 x i16> %v11, %v13
  %v16 = call <32 x i16> @llvm.abs.v32i16(<32 x i16> %v14, i1 false)
  %v17 = call <32 x i16> @llvm.abs.v32i16(<32 x i16> %v15, i1 false)
  %v18 = add <32 x i16> %v14, %v15
  %v19 = call <32 x i16> @llvm.abs.v32i16(<32 x i16> %v18, i1 false)
  %v20 = icmp sle <32 x i16> %v16, %v17
  %v21 = icmp sle <32 x i16> %v16, %v19
  %v22 = and <32 x i1> %v20, %v21
  %v23 = icmp sle <32 x i16> %v17, %v19
  %v24 = select <32 x i1> %v23, <32 x i8> %v10, <32 x i8> %v8
  %v25 = select <32 x i1> %v22, <32 x i8> %v4, <32 x i8> %v24
  %v26 = sub <32 x i8> %v6, %v25
  %v27 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <32 x i8> %v26, ptr %v27, align 32
  %v28 = add i32 %v1, 1
  %v29 = icmp slt i32 %v28, %n
  br i1 %v29, label %loop, label %exit
exit:
  ret void
}

declare <32 x i16> @llvm.abs.v32i16(<32 x i16>, i1)
