; Valid modules, with `; ---` between them. In each, `@f` is refused at the line that `; here:` marks.

define void @f(ptr %p) {
  %a = load atomic i32, ptr %p seq_cst, align 4 ; here: atomic
  ret void
}
; ---
define void @f(ptr %p) {
  %a = atomicrmw add ptr %p, i32 1 seq_cst ; here: `atomicrmw`
  ret void
}
; ---
define void @f() {
  call void asm sideeffect "nop", ""() ; here: inline assembly
  ret void
}
; ---
define void @f(ptr addrspace(1) %p) { ; here: address space
  ret void
}
; ---
define void @f(i8 addrspace(1)* %p) { ; here: address space
  ret void
}
; ---
define x86_fp80 @f() { ; here: `x86_fp80`
  ret x86_fp80 0xK00000000000000000000
}
; ---
define void @f(ptr %p) {
  store i256 0, ptr %p ; here: wider than 128 bits
  ret void
}
; ---
define void @f() #0 {
  ret void
}
attributes #0 = { nounwind strictfp } ; here: `strictfp`
; ---
define void @f() "denormal-fp-math"="preserve-sign,preserve-sign" { ; here: denormal
  ret void
}
; ---
define void @f() section ".boot" { ; here: `section`
  ret void
}
; ---
declare void @g(i32 inreg) ; here: `inreg`
define void @f() {
  call void @g(i32 1)
  ret void
}
; ---
declare i32 @setjmp(ptr) returns_twice ; here: `returns_twice`
define void @f(ptr %p) {
  call i32 @setjmp(ptr %p)
  ret void
}
; ---
define void @f() {
  musttail call void @f() ; here: `musttail`
  ret void
}
; ---
define void @f() {
  call void @f() [ "deopt"() ] ; here: operand bundle
  ret void
}
; ---
define float @f(float %x) {
  %y = call float @llvm.nvvm.rcp.rn.f(float %x) ; here: `@llvm.nvvm.rcp.rn.f`
  ret float %y
}
; ---
define void @f(i32 %n) {
  %p = alloca i8, i32 %n ; here: not constant
  ret void
}
; ---
@counter = thread_local global i32 0
define ptr @f() {
  ret ptr @counter ; here: `thread_local`
}
; ---
@table = global [1 x ptr] [ptr @placed]
@placed = global i32 0, section ".boot"
define ptr @f() {
  ret ptr @table ; here: `section`
}
; ---
target datalayout = "e-i64:32"
define ptr @f(ptr %p) {
  %q = getelementptr { i32, i64 }, ptr %p, i32 0, i32 1 ; here: natural size and offsets
  ret ptr %q
}
; ---
define ptr @f() {
  %saved = call ptr @llvm.stacksave()
  ret ptr %saved ; here: saved stack pointer
}
; ---
define void @f(ptr %saved) {
  call void @llvm.stackrestore(ptr %saved) ; here: saved stack pointer
  ret void
}
