; A poison lane may break its layout's fill, so it cannot stand for the `undef` lanes beside it.
; Targets: all
; IN: 286b6e4e000000000000000000000000
; OUT: 00000000
define void @test(ptr %in, ptr %out) {
  %huge = load float, ptr %in
  %poison = fptoui float %huge to i8
  %bytes = insertelement <4 x i8> undef, i8 %poison, i32 0
  %words = zext <4 x i8> %bytes to <4 x i32>
  store <4 x i32> %words, ptr %in, align 1
  %second = getelementptr i32, ptr %in, i32 1
  %word = load volatile i32, ptr %second
  %above = lshr i32 %word, 8
  store i32 %above, ptr %out
  ret void
}
