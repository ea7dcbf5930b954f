// Loops for clang to vectorize. `kernel` runs the one that `n` names, on as many items as the rest of `n` says.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long u64;

#define LOOP(name, Out, In) \
  __attribute__((noinline)) void name(Out *restrict out, const In *restrict a, const In *restrict b, long n)
#define EACH for (long i = 0; i < n; i++)

LOOP(add, u32, u32) { EACH out[i] = a[i] + b[i]; }
LOOP(scale, float, short) { float k = b[0]; EACH out[i] = k * a[i]; }
LOOP(sum, u32, u32) { u32 s = 0; EACH s += a[i]; *out = s; }
LOOP(dot, int, signed char) { int s = 0; EACH s += a[i] * b[i]; *out = s; }
LOOP(greatest, short, short) { short m = -32768; EACH m = a[i] > m ? a[i] : m; *out = m; }
LOOP(ordered_sum, float, short) { float s = 0; EACH s += a[i] / 3.0f; *out = s; }
LOOP(store_if, int, int) { EACH if (a[i] > b[i]) out[i] = a[i]; }
LOOP(load_if, int, int) { EACH out[i] = a[i] & 1 ? b[i] : 7; }
LOOP(average, u8, u8) { EACH out[i] = (a[i] + b[i] + 1) >> 1; }
LOOP(clamp, u8, short) { EACH out[i] = a[i] < 0 ? 0 : a[i] > 255 ? 255 : a[i]; }
LOOP(count_up, u64, u64) { EACH out[i] = a[i] + 3 * i; }
LOOP(look_up, u32, u32) { EACH out[i] = b[a[i] & 255]; }
LOOP(scatter, u32, u32) { EACH out[a[i] & 63] = b[i]; }
LOOP(reverse, u16, u16) { EACH out[i] = a[n - 1 - i]; }
LOOP(gray, u8, u8) { EACH out[i] = (77 * a[3 * i] + 150 * a[3 * i + 1] + 29 * a[3 * i + 2]) >> 8; }
LOOP(zip, u16, u16) { EACH out[2 * i] = a[i], out[2 * i + 1] = b[i]; }
LOOP(every_ninth, u8, u8) { EACH out[i] = a[9 * i]; }
LOOP(difference, u32, u32) { u32 last = 0; EACH { u32 x = a[i] ^ b[i]; out[i] = x - last; last = x; } }
LOOP(divide, u32, u32) { EACH out[i] = a[i] / (b[i] | 1); }
LOOP(any_equal, int, u8) { int found = 0; EACH if (a[i] == b[i]) found = 1; *out = found; }
LOOP(to_double, double, int) { EACH out[i] = a[i] * 0.5; }
LOOP(absolute_differences, u32, u8) { u32 s = 0; EACH s += __builtin_abs(a[i] - b[i]); *out = s; }
LOOP(sum_from_five, u32, u32) { u32 s = 5; EACH s += a[i] ^ b[i]; *out = s; }
u8 table[64] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4};
LOOP(either_half, u8, u8) { EACH out[i] = (a[i] > b[i] ? table + 9 : table + 2)[b[i] & 7]; }
LOOP(fill_pairs, short, short) { EACH out[2 * i] = -1, out[2 * i + 1] = 0; }

void kernel(void *out, void *a, void *b, u32 n) {
  long count = n >> 8;
#define CASE(number, name) if ((u8)n == number) name(out, a, b, count);
  CASE(0, add) CASE(1, scale) CASE(2, sum) CASE(3, dot) CASE(4, greatest) CASE(5, ordered_sum) CASE(6, store_if)
  CASE(7, load_if) CASE(8, average) CASE(9, clamp) CASE(10, count_up) CASE(11, look_up) CASE(12, scatter)
  CASE(13, reverse) CASE(14, gray) CASE(15, zip) CASE(16, every_ninth) CASE(17, difference) CASE(18, divide)
  CASE(19, any_equal) CASE(20, to_double) CASE(21, absolute_differences) CASE(22, sum_from_five)
  CASE(23, either_half) CASE(24, fill_pairs)
}
