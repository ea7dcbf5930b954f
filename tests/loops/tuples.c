// Tuples by way of `riscv_vector.h`. `kernel` runs the function that `n` names, on as many items as the rest of `n` says.

#include <riscv_vector.h>

#define APART __attribute__((noinline))

APART void swap_red_and_blue(uint8_t *out, const uint8_t *in, size_t n) {
  for (size_t vl; n > 0; n -= vl, in += 3 * vl, out += 3 * vl) {
    vl = __riscv_vsetvl_e8m2(n);
    vuint8m2x3_t pixels = __riscv_vlseg3e8_v_u8m2x3(in, vl);
    vuint8m2_t red = __riscv_vget_v_u8m2x3_u8m2(pixels, 0), blue = __riscv_vget_v_u8m2x3_u8m2(pixels, 2);
    pixels = __riscv_vset_v_u8m2_u8m2x3(__riscv_vset_v_u8m2_u8m2x3(pixels, 0, blue), 2, red);
    __riscv_vsseg3e8_v_u8m2x3(out, pixels, vl);
  }
}

APART vint32mf2x5_t rotated(vint32mf2x5_t five) {
  vint32mf2_t first = __riscv_vget_v_i32mf2x5_i32mf2(five, 0), last = __riscv_vget_v_i32mf2x5_i32mf2(five, 4);
  return __riscv_vset_v_i32mf2_i32mf2x5(__riscv_vset_v_i32mf2_i32mf2x5(five, 0, last), 4, first);
}

APART void through_a_call(int32_t *out, const int32_t *in, size_t n) {
  for (size_t vl; n > 0; n -= vl, in += 5 * vl, out += 5 * vl) {
    vl = __riscv_vsetvl_e32mf2(n);
    __riscv_vsseg5e32_v_i32mf2x5(out, rotated(__riscv_vlseg5e32_v_i32mf2x5(in, vl)), vl);
  }
}

APART void masked(int16_t *out, const int16_t *in, const int16_t *other, size_t n, vbool8_t mask) {
  size_t vl = __riscv_vsetvl_e16m2(n & 15);
  vint16m2x2_t kept = __riscv_vlseg2e16_v_i16m2x2(other, __riscv_vsetvlmax_e16m2());
  vint16m2x2_t mixed = __riscv_vlseg2e16_v_i16m2x2_tumu(mask, kept, in, vl);
  __riscv_vsseg2e16_v_i16m2x2(out, mixed, __riscv_vsetvlmax_e16m2());
  __riscv_vsseg2e16_v_i16m2x2_m(mask, out + 1024, __riscv_vlseg2e16_v_i16m2x2_m(mask, in, vl), vl);
}

void kernel(void *out, void *a, void *b, uint32_t n) {
  size_t count = n >> 8;
  if ((uint8_t)n == 0) swap_red_and_blue(out, a, count);
  if ((uint8_t)n == 1) through_a_call(out, a, count);
  if ((uint8_t)n == 2) masked(out, a, b, count, *(vbool8_t *)b);
}
