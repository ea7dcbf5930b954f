; The greatest magnitude in each of 32 columns of halves.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v9, %loop ]
  %v2 = phi <32 x half> [ zeroinitializer, %entry ], [ %v8, %loop ]
  %v3 = mul i32 %v1, 64
  %v4 = getelementptr inbounds i8, ptr %a, i32 %v3
  %v5 = load <32 x half>, ptr %v4, align 64
  %v6 = call <32 x half> @llvm.fabs.v32f16(<32 x half> %v5)
  %v7 = fcmp ogt <32 x half> %v6, %v2
  %v8 = select <32 x i1> %v7, <32 x half> %v6, <32 x half> %v2
  %v9 = add i32 %v1, 1
  %v10 = icmp slt i32 %v9, %n
  br i1 %v10, label %loop, label %exit
exit:
  store <32 x half> %v8, ptr %out, align 128
  ret void
}
declare <32 x half> @llvm.fabs.v32f16(<32 x half>)
