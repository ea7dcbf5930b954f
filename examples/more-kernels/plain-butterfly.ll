; Saturating butterflies of 16-bit samples.
define void @kernel(ptr noalias %out, ptr noalias %a, ptr noalias %b, i32 %n) {
entry:
  br label %loop
loop:
  %v1 = phi i32 [ 0, %entry ], [ %v12, %loop ]
  %v2 = mul i32 %v1, 128
  %v3 = getelementptr inbounds i8, ptr %a, i32 %v2
  %v4 = load <64 x i16>, ptr %v3, align 128
  %v5 = getelementptr inbounds i8, ptr %b, i32 %v2
  %v6 = load <64 x i16>, ptr %v5, align 128
  %v7 = call <64 x i16> @llvm.sadd.sat.v64i16(<64 x i16> %v4, <64 x i16> %v6)
  %v8 = mul i32 %v1, 256
  %v9 = getelementptr inbounds i8, ptr %out, i32 %v8
  store <64 x i16> %v7, ptr %v9, align 128
  %v10 = call <64 x i16> @llvm.ssub.sat.v64i16(<64 x i16> %v4, <64 x i16> %v6)
  %v11 = getelementptr inbounds i8, ptr %v9, i32 128
  store <64 x i16> %v10, ptr %v11, align 128
  %v12 = add i32 %v1, 1
  %v13 = icmp slt i32 %v12, %n
  br i1 %v13, label %loop, label %exit
exit:
  ret void
}
declare <64 x i16> @llvm.sadd.sat.v64i16(<64 x i16>, <64 x i16>)
declare <64 x i16> @llvm.ssub.sat.v64i16(<64 x i16>, <64 x i16>)
