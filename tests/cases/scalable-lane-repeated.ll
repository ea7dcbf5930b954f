; The first lane of a scalable vector is the only one that a fixed vector is made of.
; Targets: rvv
; IN: 0700000009000000000000000000000000000000000000000000000000000000
; OUT: 0800000008000000
define void @test(ptr %in, ptr %out) {
  %long = load <vscale x 2 x i32>, ptr %in
  %next = add <vscale x 2 x i32> %long, splat (i32 1)
  %first = extractelement <vscale x 2 x i32> %next, i32 0
  %one = insertelement <2 x i32> poison, i32 %first, i32 0
  %both = insertelement <2 x i32> %one, i32 %first, i32 1
  store <2 x i32> %both, ptr %out
  ret void
}
