
/* Calls an entry with a mark in each register that C's convention has it give back. */

#if defined(__x86_64__)
#define WORDS(each) each(rbx) each(rbp) each(r12) each(r13) each(r14) each(r15)
#define FLOATS(each)
#elif defined(__hexagon__)
#define WORDS(each) each(r16) each(r17) each(r18) each(r19) each(r20) each(r21) \
  each(r22) each(r23) each(r24) each(r25) each(r26) each(r27)
#define FLOATS(each)
#else
#define WORDS(each) each(s0) each(s1) each(s2) each(s3) each(s4) each(s5) \
  each(s6) each(s7) each(s8) each(s9) each(s10) each(s11)
#define FLOATS(each) each(fs0) each(fs1) each(fs2) each(fs3) each(fs4) each(fs5) \
  each(fs6) each(fs7) each(fs8) each(fs9) each(fs10) each(fs11)
#endif

#define MARK_WORD(name) register long name __asm__(#name) = MARK + count++;
#define MARK_FLOAT(name) register double name __asm__(#name) = 0.1 + count++;
#define PIN_WORD(name) __asm__ volatile("" : "+r"(name));
#define PIN_FLOAT(name) __asm__ volatile("" : "+f"(name));
#define CHECK_WORD(name) is_kept &= name == MARK + count++;
#define CHECK_FLOAT(name) is_kept &= name == 0.1 + count++;
#define MARK ((long)0x1b2c3d4e5f607182)

typedef void Entry(void *out, void *a, void *b, int n);

__attribute__((noinline)) static int keeps_registers(Entry *entry, void *out, void *a, void *b, int n) {
  int count = 0, is_kept = 1;
  WORDS(MARK_WORD) FLOATS(MARK_FLOAT)
  WORDS(PIN_WORD) FLOATS(PIN_FLOAT)
  entry(out, a, b, n);
  WORDS(PIN_WORD) FLOATS(PIN_FLOAT)
  count = 0;
  WORDS(CHECK_WORD) FLOATS(CHECK_FLOAT)
  return is_kept;
}

