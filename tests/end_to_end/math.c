/* Sets the functions of math.rs beside the C library's. FLOAT names the one of a function that suits the TYPE under test. */
#define _GNU_SOURCE
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LANES = 4 };
typedef void function(TYPE *x, int *n, TYPE *first, void *second);
function by_modf, by_frexp, by_ldexp, by_sincos, by_exp10, by_powi, by_powi_13, by_powi_less_6, by_powi_0;

static void expect(const char *name, double x, int n, TYPE found, TYPE expected) {
  if (found != found ? expected != expected : !memcmp(&found, &expected, sizeof found)) return;
  printf("%s(%a, %d) is %a, not %a\n", name, x, n, (double)found, (double)expected);
  exit(1);
}

/* Each product is rounded to the type. */
static TYPE times(TYPE a, TYPE b) { return a * b; }

int main(void) {
  TYPE edges[] = {0, -0.0, INFINITY, -INFINITY, NAN, 1, -1, 0.5}, x[LANES], first[LANES], second[LANES];
  int far[] = {INT_MIN, INT_MAX, 1 << 16, -(1 << 16), (1 << 24) + 1}, n[LANES], powers[LANES];
  for (int round = 0; round < 100000; round++) {
    for (unsigned i = 0; i < sizeof x; i++) ((char *)x)[i] = rand();
    for (int i = 0; i < LANES; i++) n[i] = rand() % 8 ? (rand() % 4401 - 2200) >> rand() % 8 : far[rand() % 5];
    x[0] = edges[rand() % 8];
    ((char *)(x + 2))[-1] &= 0x80; /* The second lane is small, and often subnormal. */
#define EACH(NAME, SECOND) NAME(x, n, first, SECOND); for (int i = 0; i < LANES; i++)
#define EXPECT(NAME, FOUND, EXPECTED) expect(NAME, x[i], n[i], FOUND, EXPECTED)
    double whole;
    int power;
    EACH(by_modf, second) EXPECT("modf", first[i], modf(x[i], &whole)), EXPECT("modf", second[i], whole);
    EACH(by_frexp, powers) EXPECT("frexp", first[i], frexp(x[i], &power)), EXPECT("frexp", powers[i], power);
    EACH(by_ldexp, 0) EXPECT("ldexp", first[i], ldexp(x[i], n[i]));
    EACH(by_sincos, second) EXPECT("sin", first[i], FLOAT(sin)(x[i])), EXPECT("cos", second[i], FLOAT(cos)(x[i]));
    EACH(by_exp10, 0) EXPECT("exp10", first[i], FLOAT(exp10)(x[i]));
    EACH(by_powi, 0) EXPECT("powi", first[i], pow(x[i], n[0]));
    EACH(by_powi_0, 0) EXPECT("powi 0", first[i], 1);
#define SQUARE times(x[i], x[i])
#define FOURTH times(SQUARE, SQUARE)
    EACH(by_powi_13, 0) EXPECT("powi 13", first[i], times(times(x[i], FOURTH), times(FOURTH, FOURTH)));
    EACH(by_powi_less_6, 0) EXPECT("powi -6", first[i], 1 / times(SQUARE, FOURTH));
  }
}
