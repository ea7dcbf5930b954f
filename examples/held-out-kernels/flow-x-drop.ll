; BLAST's ungapped extension of 32 DNA seeds, each until its score falls over 10 below its best.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v21, %loop ]
  %v2 = phi <32 x i16> [ zeroinitializer, %entry ], [ %v14, %loop ]
  %v3 = phi <32 x i16> [ zeroinitializer, %entry ], [ %v16, %loop ]
  %v4 = phi <32 x i1> [ splat (i1 true), %entry ], [ %v19, %loop ]
  %v5 = mul i32 %v1, 32
  %v6 = getelementptr inbounds i8, ptr %a, i32 %v5
  %v7 = load <32 x i8>, ptr %v6, align 32
  %v8 = and <32 x i8> %v7, splat (i8 3)
  %v9 = getelementptr inbounds i8, ptr %b, i32 %v5
  %v10 = load <32 x i8>, ptr %v9, align 32
  %v11 = and <32 x i8> %v10, splat (i8 3)
  %v12 = icmp eq <32 x i8> %v8, %v11
  %v13 = select <32 x i1> %v12, <32 x i16> splat (i16 5), <32 x i16> splat (i16 -4)
  %v14 = add <32 x i16> %v2, %v13
  %v15 = call <32 x i16> @llvm.smax.v32i16(<32 x i16> %v3, <32 x i16> %v14)
  %v16 = select <32 x i1> %v4, <32 x i16> %v15, <32 x i16> %v3
  %v17 = sub <32 x i16> %v16, %v14
  %v18 = icmp sle <32 x i16> %v17, splat (i16 10)
  %v19 = and <32 x i1> %v4, %v18
  %v20 = call i1 @llvm.vector.reduce.or.v32i1(<32 x i1> %v19)
  %v21 = add i32 %v1, 1
  %v22 = icmp slt i32 %v21, %n
  %v23 = and i1 %v22, %v20
  br i1 %v23, label %loop, label %exit
exit:
  store <32 x i16> %v16, ptr %out, align 128
  ret void
}

declare <32 x i16> @llvm.smax.v32i16(<32 x i16>, <32 x i16>)
declare i1 @llvm.vector.reduce.or.v32i1(<32 x i1>)
