; Modules that are not valid, with `; ---` between them. `; here:` marks the line at fault and gives part of the cause.

define i32 @f() {
  ret i32 %x ; here: `%x` is not defined
}
; ---
define i32 @f(i64 %x) {
  ret i32 %x ; here: `%x` is `i32` here, but `i64` on line
}
; ---
define i32 @f(i32 %x) {
  %x = add i32 1, 2 ; here: defined twice
  ret i32 %x
}
; ---
define i32 @f() {
  ret i64 0 ; here: returns `i32`, not `i64`
}
; ---
define void @f() {
  %a = add i32 1, 2
} ; here: needs a terminator
; ---
define void @f() { ; here: no matching `}`
  ret void
; ---
define void @f() {
  %a = frob i32 1, 2 ; here: expected an instruction, found `frob`
  ret void
}
; ---
define void @f(flaot %x) { ; here: expected a type
  ret void
}
; ---
define void @f() {
  %a = fadd i32 1, 2 ; here: there is no `fadd` of `i32`
  ret void
}
; ---
define void @f() {
  %a = and nsw i32 1, 2 ; here: found `nsw`
  ret void
}
; ---
define void @f(<4 x i32> %x) {
  %a = zext <4 x i32> %x to <2 x i64> ; here: there is no `zext` from
  ret void
}
; ---
define void @f(<4 x i32> %x) {
  %a = bitcast <4 x i32> %x to i64 ; here: there is no `bitcast`
  ret void
}
; ---
define void @f(<4 x i32> %x, <2 x i1> %m) {
  %a = select <2 x i1> %m, <4 x i32> %x, <4 x i32> %x ; here: expected type `<4 x i1>`
  ret void
}
; ---
define void @f(<2 x i32> %x) {
  %a = shufflevector <2 x i32> %x, <2 x i32> %x, <2 x i32> <i32 0, i32 4> ; here: asks for lane 4
  ret void
}
; ---
define void @f(<4 x float> %x) {
  %a = call float @llvm.vector.reduce.add.v4f32(<4 x float> %x) ; here: cannot reduce
  ret void
}
; ---
define void @f(i32 %x) {
  %a = call i32 @llvm.smax.i32(i32 %x) ; here: wrong number of arguments
  ret void
}
; ---
define void @f(ptr %p, i32 %i) {
  %a = getelementptr {i8, i8}, ptr %p, i32 0, i32 %i ; here: names a field
  ret void
}
; ---
define void @f(ptr %p) {
  %a = load i8, ptr %p, align 3 ; here: power of two
  ret void
}
; ---
define void @f(ptr %p) {
  %a = store i8 0, ptr %p ; here: no result to name
  ret void
}
; ---
define void @f() {
  call void @g() ; here: neither defined nor declared
  ret void
}
; ---
define i32 @f(i1 %c) {
  br i1 %c, label %a, label %b
a:
  %x = add i32 1, 2
  br label %b
b:
  ret i32 %x ; here: not defined on every path
}
; ---
define i32 @f() {
  %x = add i32 %x, 1 ; here: not defined on every path
  ret i32 %x
}
; ---
define i32 @f(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  %x = phi i32 [ 1, %a ] ; here: no value for an edge from `%entry`
  ret i32 %x
}
; ---
define i32 @f() {
entry:
  br label %b
b:
  %x = phi i32 [ 1, %entry ], [ 2, %b ] ; here: a value for no edge from `%b`
  ret i32 %x
}
; ---
define i32 @f() {
entry:
  br label %b
b:
  %y = add i32 1, 2
  %x = phi i32 [ 1, %entry ] ; here: phis must come first
  ret i32 %x
}
; ---
define void @f() {
entry:
  br label %entry ; here: entry block
}
; ---
define void @f(i8 %x) {
  switch i8 %x, label %a [ i8 -1, label %a i8 255, label %a ] ; here: case 255 comes twice
a:
  ret void
}
; ---
@g = global float 0.1 ; here: cannot hold 0.1 exactly
; ---
@g = global <2 x i8> <i8 1> ; here: must list 2 values
; ---
@g = global <0 x i8> zeroinitializer ; here: at least one lane
; ---
define <vscale x 2 x i32> @f(i32 %x) {
  ret <vscale x 2 x i32> insertelement (<vscale x 2 x i32> poison, i32 %x, i32 0) ; here: a function's values
}
; ---
define <vscale x 2 x i32> @f() {
  ret <vscale x 2 x i32> insertelement (<vscale x 4 x i32> poison, i32 1, i32 0) ; here: expected type
}
; ---
@g = global i8 0
@g = global i8 1 ; here: defined twice
; ---
@g = global i8 0
int main() { } ; here: found `int`
; ---
%t = type { i8, %t } ; here: contains itself
@g = global %t zeroinitializer
; ---
target triple = "x86_64 ; here: never closed
; ---
define <2 x i1> @f(<2 x i8> %a, <2 x i1> %m) {
  %r = call <2 x i1> @llvm.vp.icmp(<2 x i8> %a, <2 x i8> %a, metadata !"olt", <2 x i1> %m, i32 2) ; here: a predicate of `icmp`
  ret <2 x i1> %r
}
; ---
@g = global float 1.000000e+39 ; here: cannot hold
; ---
define void @f(i1 %c) {
  br i1 %c, label %a, label %b
a:
  %saved = call ptr @llvm.stacksave()
  br label %b
b:
  call void @llvm.stackrestore(ptr %saved) ; here: %saved
  ret void
}
