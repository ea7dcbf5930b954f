/* Calls the entry that each record of standard input names, on that record's buffers, and writes the buffers back. */

extern Entry *const entries[];
static char buffers[3][4096] __attribute__((aligned(4096)));
char *buffer_out = buffers[0], *buffer_b = buffers[2];

int serve(void) {
  static struct { unsigned entry, n, sizes[3]; } record;
  while (system_call(READ, 0, &record, sizeof record) > 0) {
    for (int i = 0; i < 3; i++) system_call(READ, 0, buffers[i], record.sizes[i]);
    if (!keeps_registers(entries[record.entry], buffers[0], buffers[1], buffers[2], record.n)) break;
    for (int i = 0; i < 3; i++) system_call(WRITE, 1, buffers[i], record.sizes[i]);
  }
  return 0;
}
