/* Reads three buffers from standard input, calls `kernel` on them and writes them back, until the input ends. */

enum { BUFFER = 4096 };
void kernel(void *out, void *a, void *b, int n);

static struct { char buffers[3][BUFFER]; int n; } call __attribute__((aligned(BUFFER)));

int serve(void) {
  while (system_call(READ, 0, &call, sizeof call.buffers + sizeof call.n) > 0) {
    kernel(call.buffers[0], call.buffers[1], call.buffers[2], call.n);
    system_call(WRITE, 1, call.buffers, sizeof call.buffers);
  }
  return 0;
}
