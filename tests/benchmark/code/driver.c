/* Calls `kernel` on three buffers from standard input. On x86 it then writes one number: with TIMED the least ticks
   that a batch of calls took, and otherwise the instructions of one call. QEMU counts those of other targets. */

enum { BUFFER = 4096, ROUNDS = 8 };
void kernel(void *out, void *a, void *b, int n);

static char buffers[3][BUFFER] __attribute__((aligned(BUFFER)));
static volatile unsigned long long figure;

static void call(void) { kernel(buffers[0], buffers[1], buffers[2], ROUNDS); }

#if defined(TIMED)
static void measure(void) {
  figure = -1;
  for (int batch = 0; batch < 200; batch++) {
    unsigned long long start = __builtin_ia32_rdtsc();
    for (int i = 0; i < 100; i++) call();
    unsigned long long ticks = __builtin_ia32_rdtsc() - start;
    if (ticks < figure) figure = ticks;
  }
}
#elif defined(BOCHS)
/* Its clock ticks once for each instruction, and is brought up to date by `cpuid`. */
static unsigned long long now(void) {
  unsigned low = 0, high;
  __asm__ volatile("cpuid; rdtsc" : "+a"(low), "=d"(high) : : "rbx", "rcx", "memory");
  return (unsigned long long)high << 32 | low;
}

__attribute__((noinline)) static unsigned long long ticks(__typeof__(kernel) *function) {
  unsigned long long start = now();
  function(buffers[0], buffers[1], buffers[2], ROUNDS);
  return now() - start;
}

__typeof__(kernel) one_instruction;
__asm__("one_instruction: ret");

static void measure(void) { figure = ticks(kernel) - ticks(one_instruction) + 1; }
#elif defined(__x86_64__)
enum { SIGACTION = 13, SIGTRAP = 5, SA_SIGINFO = 4, SA_RESTORER = 0x4000000, RIP = 21 };
extern char counted_start[], counted_end[];
void leave_handler(void);
__asm__("leave_handler: movl $15, %eax; syscall");

static void stepped(int signal, void *information, char **context) {
  figure += context[RIP] >= counted_start && context[RIP] < counted_end;
}

static void measure(void) {
  void *action[] = {stepped, (void *)(SA_SIGINFO | SA_RESTORER), leave_handler, 0};
  register long number __asm__("rax") = SIGACTION, mask_bytes __asm__("r10") = 8;
  __asm__ volatile("syscall" : "+r"(number) : "D"(SIGTRAP), "S"(action), "d"(0), "r"(mask_bytes) : CLOBBERS);
  // The trap flag.
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 0x100);
  call();
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~0x100);
}
#else
static void measure(void) { call(); }
#endif

int serve(void) {
  system_call(READ, 0, buffers, sizeof buffers);
  measure();
  system_call(WRITE, 1, (void *)&figure, sizeof figure);
  return 0;
}
