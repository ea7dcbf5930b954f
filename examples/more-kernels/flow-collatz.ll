; Counts the Collatz steps of 16 numbers, until all have reached 1.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  %v1 = load <16 x i8>, ptr %a, align 128
  %v2 = zext <16 x i8> %v1 to <16 x i32>
  br label %loop
loop:
  %v3 = phi i32 [ 0, %entry ], [ %v17, %loop ]
  %v4 = phi <16 x i32> [ %v2, %entry ], [ %v13, %loop ]
  %v5 = phi <16 x i16> [ zeroinitializer, %entry ], [ %v16, %loop ]
  %v6 = icmp ugt <16 x i32> %v4, splat (i32 1)
  %v7 = and <16 x i32> %v4, splat (i32 1)
  %v8 = icmp eq <16 x i32> %v7, zeroinitializer
  %v9 = lshr <16 x i32> %v4, splat (i32 1)
  %v10 = mul <16 x i32> %v4, splat (i32 3)
  %v11 = add <16 x i32> %v10, splat (i32 1)
  %v12 = select <16 x i1> %v8, <16 x i32> %v9, <16 x i32> %v11
  %v13 = select <16 x i1> %v6, <16 x i32> %v12, <16 x i32> %v4
  %v14 = call i1 @llvm.vector.reduce.or.v16i1(<16 x i1> %v6)
  %v15 = zext <16 x i1> %v6 to <16 x i16>
  %v16 = add <16 x i16> %v5, %v15
  %v17 = add i32 %v3, 1
  %v18 = icmp slt i32 %v17, %n
  %v19 = and i1 %v18, %v14
  br i1 %v19, label %loop, label %exit
exit:
  store <16 x i16> %v16, ptr %out, align 128
  ret void
}
declare i1 @llvm.vector.reduce.or.v16i1(<16 x i1>)
