/* Starts a program that has no C library, and ends it with what `serve` returns. */

#if defined(__x86_64__)
enum { READ = 0, WRITE = 1, EXIT = 60, UNMAP = 11 };
#define NUMBER "rax"
#define RESULT "rax"
#define FIRST "rdi"
#define SECOND "rsi"
#define THIRD "rdx"
#define ENTER "syscall"
#define CLOBBERS "memory", "rcx", "r11"
#define START "andq $-16, %rsp; call begin"
#else
enum { READ = 63, WRITE = 64, EXIT = 93, UNMAP = 215 };
#define CLOBBERS "memory"
#if defined(__hexagon__)
#define NUMBER "r6"
#define RESULT "r0"
#define FIRST "r0"
#define SECOND "r1"
#define THIRD "r2"
#define ENTER "trap0(#1)"
#define START "r29 = and(r29, #-8)\n call begin"
#else
#define NUMBER "a7"
#define RESULT "a0"
#define FIRST "a0"
#define SECOND "a1"
#define THIRD "a2"
#define ENTER "ecall"
#define START "call begin"
#endif
#endif

__asm__(".text\n.globl _start\n_start:\n" START);

long system_call(long which, long file, void *data, long bytes) {
  register long number __asm__(NUMBER) = which, first __asm__(FIRST) = file, third __asm__(THIRD) = bytes;
  register void *second __asm__(SECOND) = data;
  register long result __asm__(RESULT);
  __asm__ volatile(ENTER : "=r"(result) : "r"(number), "r"(first), "r"(second), "r"(third) : CLOBBERS);
  return result;
}

long unmap(void *start, long bytes) { return system_call(UNMAP, (long)start, (void *)bytes, 0); }

typedef __SIZE_TYPE__ Size;

void *memmove(void *to, const void *from, Size bytes) {
  for (Size i = 0; i < bytes; i++) {
    Size at = to < from ? i : bytes - 1 - i;
    ((volatile char *)to)[at] = ((const char *)from)[at];
  }
  return to;
}

// Code that is built for Windows brings its own, which has its convention.
__attribute__((weak)) void *memcpy(void *to, const void *from, Size bytes) { return memmove(to, from, bytes); }

#if defined(__hexagon__)
// clang copies large structs with this routine of Hexagon's run-time library.
void __hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *to, const void *from, Size bytes) {
  memmove(to, from, bytes);
}
#endif

void *memset(void *to, int byte, Size bytes) {
  while (bytes--) ((volatile char *)to)[bytes] = byte;
  return to;
}

int serve(void);

void begin(void) { system_call(EXIT, serve(), 0, 0); }
