; Copies text, and replaces bytes over 127 only in the blocks that have one.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v10, %join ]
  %v2 = mul i32 %v1, 64
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <64 x i8>, ptr %v3, align 64
  %v5 = icmp slt <64 x i8> %v4, zeroinitializer
  %v6 = call i1 @llvm.vector.reduce.or.v64i1(<64 x i1> %v5)
  br i1 %v6, label %then, label %join
then:
  %v7 = select <64 x i1> %v5, <64 x i8> splat (i8 63), <64 x i8> %v4
  br label %join
join:
  %v8 = phi <64 x i8> [ %v4, %loop ], [ %v7, %then ]
  %v9 = getelementptr inbounds i8, ptr %out, i32 %v2
  store <64 x i8> %v8, ptr %v9, align 64
  %v10 = add i32 %v1, 1
  %v11 = icmp slt i32 %v10, %n
  br i1 %v11, label %loop, label %exit
exit:
  ret void
}
declare i1 @llvm.vector.reduce.or.v64i1(<64 x i1>)
