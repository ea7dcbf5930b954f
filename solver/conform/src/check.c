/* Calls a test's entry on each of its trials, and exits with 1 at the first byte that is not as expected.
   At the end it says so, since wrong code may exit with 0 too. */

Entry conform_call;
/* For each trial: a word that is 1, and `n`. Then for each buffer: a word that is its size, its bytes before and after
   the call, and the bits of each that count. A word that is 0 ends them. */
extern const unsigned char conform_trials[];
static unsigned char buffers[3][4096] __attribute__((aligned(4096)));
unsigned char *buffer_out = buffers[0], *buffer_b = buffers[2];

static const unsigned char *next = conform_trials;

static unsigned word(void) {
  unsigned value;
  memmove(&value, next, sizeof value);
  next += sizeof value;
  return value;
}

int serve(void) {
  while (word()) {
    const unsigned char *after[3];
    unsigned n = word(), sizes[3];
    for (int i = 0; i < 3; i++) {
      sizes[i] = word();
      memmove(buffers[i], next, sizes[i]);
      after[i] = next + sizes[i];
      next += 3 * sizes[i];
    }
    if (!keeps_registers(conform_call, buffers[0], buffers[1], buffers[2], n)) return 2;
    for (int i = 0; i < 3; i++)
      for (unsigned at = 0; at < sizes[i]; at++)
        if ((buffers[i][at] ^ after[i][at]) & after[i][sizes[i] + at]) return 1;
  }
  system_call(WRITE, 1, "passed", 6);
  return 0;
}
