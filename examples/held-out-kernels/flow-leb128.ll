; Decodes 16 interleaved LEB128 numbers modulo 2^32, and their lengths, until all have ended.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v24, %loop ]
  %v2 = phi <16 x i32> [ zeroinitializer, %entry ], [ %v18, %loop ]
  %v3 = phi <16 x i8> [ zeroinitializer, %entry ], [ %v20, %loop ]
  %v4 = phi <16 x i1> [ splat (i1 true), %entry ], [ %v22, %loop ]
  %v5 = mul i32 %v1, 16
  %v6 = getelementptr inbounds i8, ptr %a, i32 %v5
  %v7 = load <16 x i8>, ptr %v6, align 16
  %v8 = and <16 x i8> %v7, splat (i8 127)
  %v9 = zext <16 x i8> %v8 to <16 x i32>
  %v10 = mul i32 %v1, 7
  %v11 = call i32 @llvm.umin.i32(i32 %v10, i32 31)
  %v12 = insertelement <16 x i32> poison, i32 %v11, i32 0
  %v13 = shufflevector <16 x i32> %v12, <16 x i32> poison, <16 x i32> zeroinitializer
  %v14 = shl <16 x i32> %v9, %v13
  %v15 = icmp ult i32 %v10, 32
  %v16 = select i1 %v15, <16 x i32> %v14, <16 x i32> zeroinitializer
  %v17 = or <16 x i32> %v2, %v16
  %v18 = select <16 x i1> %v4, <16 x i32> %v17, <16 x i32> %v2
  %v19 = zext <16 x i1> %v4 to <16 x i8>
  %v20 = add <16 x i8> %v3, %v19
  %v21 = icmp slt <16 x i8> %v7, zeroinitializer
  %v22 = and <16 x i1> %v4, %v21
  %v23 = call i1 @llvm.vector.reduce.or.v16i1(<16 x i1> %v22)
  %v24 = add i32 %v1, 1
  %v25 = icmp slt i32 %v24, %n
  %v26 = and i1 %v25, %v23
  br i1 %v26, label %loop, label %exit
exit:
  store <16 x i32> %v18, ptr %out, align 128
  %v27 = getelementptr inbounds i8, ptr %out, i32 128
  store <16 x i8> %v20, ptr %v27, align 128
  ret void
}

declare i32 @llvm.umin.i32(i32, i32)
declare i1 @llvm.vector.reduce.or.v16i1(<16 x i1>)
