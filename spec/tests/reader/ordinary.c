// What clang makes of this, with debug information and at any level, must be read in full.
typedef float quad __attribute__((vector_size(16)));
struct point { char tag; double weight; quad at; };
static const short table[] = {1, -2, 3, 5};
int printf(const char *, ...);

float sum(const struct point *points, int count) {
    quad total = {0};
    for (int i = 0; i < count; i++) {
        if (__builtin_expect(points[i].tag == 'x', 0)) continue;
        total += points[i].at * (float)table[i & 3];
    }
    printf("%d\n", count);
    return total[0] + total[3] + 0.1f;
}

void clamp(unsigned char *restrict out, const short *in, unsigned long count) {
    for (unsigned long i = 0; i < count; i++) out[i] = in[i] < 0 ? 0 : in[i] > 255 ? 255 : in[i];
}
