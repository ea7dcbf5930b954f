; One of each thing that the reader keeps, and of most that it skips.
source_filename = "everything.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%struct.node = type { i8, %struct.node*, [2 x <2 x half>] }
%opaque = type opaque
%"a pair" = type <{ i8, i32 }>

$shared = comdat any

@text = private unnamed_addr constant [4 x i8] c"a\0A\\\00", align 1
@"with \22quotes\22" = hidden global %"a pair" <{ i8 -1, i32 u0xFF }>
@inside = weak_odr global ptr getelementptr inbounds ([4 x i8], ptr @text, i64 0, i64 2)
@elsewhere = external global %opaque
@maybe = extern_weak global i32
@floats = internal constant { half, bfloat, float, double } { half 0xH7C01, bfloat 1.5, float 0x7FF4000000000000, double -1.0e-300 }
@llvm.used = appending global [1 x ptr] [ptr @text], section "llvm.metadata"

declare dso_local i32 @printf(i8* nocapture noundef readonly, ...) local_unnamed_addr #1
declare void @llvm.lifetime.start.p0(ptr captures(none))

define linkonce_odr protected fastcc noundef zeroext i1 @shared(i32 signext, ptr byval(%"a pair") align 8 %by) #0 comdat {
  %2 = alloca %struct.node, i32 3
  call void @llvm.lifetime.start.p0(ptr %2)
  getelementptr inbounds nuw %struct.node, ptr %2, i32 %0, i32 2, i64 1
  load volatile <2 x half>, <2 x half>* %3, !nontemporal !1
  %"the sum" = tail call reassoc nnan half @llvm.vector.reduce.fadd.v2f16(half -0.0, <2 x half> %4)
  %less = fcmp fast ult half %"the sum", 0xH3C00
  call void @llvm.assume(i1 true) [ "align"(ptr %by, i64 8) ]
  call i32 (ptr, ...) @printf(ptr @text, i32 %0, ptr inttoptr (i64 16 to ptr)) #1
  switch i32 %0, label %6 [
    i32 -1, label %"two ways"
    i32 7, label %"two ways"
  ], !prof !2

6:
  unreachable

"two ways":
  %same = phi i1 [ %less, %1 ], [ %less, %1 ]
  ret i1 %same
}

define { <vscale x 2 x i32>, <vscale x 2 x i32> } @scalable(i32 %x, ptr noalias dereferenceable(16) %p) {
  %magnitude = call i32 @llvm.abs.i32(i32 %x, i1 true)
  %one = insertelement <vscale x 4 x i32> undef, i32 %magnitude, i64 0
  %all = shufflevector <vscale x 4 x i32> %one, <vscale x 4 x i32> poison, <vscale x 4 x i32> zeroinitializer
  %next = add nuw nsw <vscale x 4 x i32> %all, splat (i32 1)
  %both = call { <vscale x 2 x i32>, <vscale x 2 x i32> } @llvm.vector.deinterleave2.nxv4i32(<vscale x 4 x i32> %next)
  %even = extractvalue { <vscale x 2 x i32>, <vscale x 2 x i32> } %both, 0
  %again = insertvalue { <vscale x 2 x i32>, <vscale x 2 x i32> } %both, <vscale x 2 x i32> %even, 1
  ret { <vscale x 2 x i32>, <vscale x 2 x i32> } %again
}

define <vscale x 2 x i32> @start(<vscale x 2 x i32> %constant.0) {
  %sum = add <vscale x 2 x i32> %constant.0, insertelement (<vscale x 2 x i32> zeroinitializer, i32 5, i32 0)
  ret <vscale x 2 x i32> %sum
}

define <2 x ptr> @addresses(ptr %p, <3x i32> %v) {
  /* Lane 1 is poison. */
  %two = shufflevector <3 x i32> %v, <3 x i32> undef, <2 x i32> <i32 2, i32 undef>
  %q = getelementptr float, ptr %p, <2 x i32> %two
  ret <2 x ptr> %q
}

attributes #0 = { mustprogress nounwind memory(argmem: read) uwtable(sync) "target-cpu"="x86-64" "no-trapping-math" }
attributes #1 = { nofree }

!llvm.ident = !{!0}
!0 = !{!"some front end"}
!1 = !{i32 1}
!2 = distinct !{!"branch_weights", i32 1, i32 2, i32 3}
