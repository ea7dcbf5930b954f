/* Reads a buffer, calls `main` on it, and writes the buffer and the result. */

long main_of_module(char *first, char *second, long word) __asm__("main");

static long system_call(long number, long a, long b, long c) {
#if defined(__x86_64__)
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
#elif defined(__hexagon__)
    register long r6 __asm__("r6") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2) : "memory");
    return r0;
#else
    register long a7 __asm__("a7") = number, a0 __asm__("a0") = a, a1 __asm__("a1") = b, a2 __asm__("a2") = c;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2) : "memory");
    return a0;
#endif
}

static char buffer[BUFFER_BYTES] __attribute__((aligned(BUFFER_ALIGNMENT)));

#if defined(__x86_64__)
enum { READ = 0, WRITE = 1, EXIT = 60 };
__attribute__((force_align_arg_pointer))
#else
enum { READ = 63, WRITE = 64, EXIT = 93 };
#endif
void _start(void) {
    system_call(READ, 0, (long)buffer, sizeof buffer);
    long result = main_of_module(buffer, buffer + SECOND_POINTER, WORD);
    system_call(WRITE, 1, (long)buffer, sizeof buffer);
    system_call(WRITE, 1, (long)&result, sizeof result);
    system_call(EXIT, 0, 0, 0);
}
