; The rounded average of six 16-bit lanes: a type that no target has a register for.
define void @average(ptr %out, ptr %a, ptr %b) {
  %p = load <6 x i16>, ptr %a, align 2
  %q = load <6 x i16>, ptr %b, align 2
  %x = zext <6 x i16> %p to <6 x i32>
  %y = zext <6 x i16> %q to <6 x i32>
  %sum = add <6 x i32> %x, %y
  %up = add <6 x i32> %sum, splat (i32 1)
  %half = lshr <6 x i32> %up, splat (i32 1)
  %result = trunc <6 x i32> %half to <6 x i16>
  store <6 x i16> %result, ptr %out, align 2
  ret void
}
