/* Calls the function of average.ll. */
#include <stdio.h>

void average(unsigned short *out, const unsigned short *a, const unsigned short *b);

int main(void) {
  unsigned short a[6] = {0, 1, 2, 3, 100, 65535}, b[6] = {0, 2, 4, 6, 201, 65535}, out[6];
  average(out, a, b);
  for (int i = 0; i < 6; i++) printf("%d%c", out[i], i < 5 ? ' ' : '\n');
}
