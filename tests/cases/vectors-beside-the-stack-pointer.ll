; Right behaviour: Short vectors are read from stack slots whose block begins below the stack pointer, and a global
; that states no alignment is read as a vector, though it is shorter than a block.
; Not for llc: it need not align the global as the load assumes.
; Targets: all
; IN: 80808080808080804040404040404040
; OUT: 80402010080402014020100804020100

@byte = constant i8 1
@counts = constant [16 x i8] c"\00\01\02\03\04\05\06\07\00\01\02\03\04\05\06\07"

define <16 x i8> @shifted(<16 x i8> %a, <16 x i8> %counts) {
  %r = lshr <16 x i8> %a, %counts
  ret <16 x i8> %r
}

define void @test(ptr %in, ptr %out) {
  %a = load <16 x i8>, ptr %in, align 1
  %counts = load <16 x i8>, ptr @counts
  %r = call <16 x i8> @shifted(<16 x i8> %a, <16 x i8> %counts)
  store <16 x i8> %r, ptr %out, align 1
  ret void
}
