/* Runs each of `subjects` an instruction at a time, and has the system's unwinder find the caller from each. */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

extern void (*const subjects[])(int), back(void);
void enter(int n, void (*subject)(int));
void look(void *unused) {}

#define EACH(do) do(rbx, 3) do(rbp, 6) do(r12, 12) do(r13, 13) do(r14, 14) do(r15, 15)
#define SET(name, number) "movq %" #name ", 8 * " #number "(%rsp)\n movq $1000 + " #number ", %" #name "\n"
#define RESET(name, number) "movq 8 * " #number "(%rsp), %" #name "\n"
#define CHECK(name, number) && _Unwind_GetGR(context, number) == 1000 + number

__asm__(".text\nenter: subq $136, %rsp\n" EACH(SET) "pushfq\n orq $256, (%rsp)\n popfq\n call *%rsi\n"
        "back: " EACH(RESET) "addq $136, %rsp\n ret");

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *is_right) {
  if (_Unwind_GetIP(context) != (_Unwind_Ptr)back) return _URC_NO_REASON;
  *(int *)is_right = 1 EACH(CHECK);
  return _URC_END_OF_STACK;
}

static int subject, steps;

static void step(int signal, siginfo_t *info, void *context) {
  enum { FLAGS = 17 };
  if (info->si_addr == back) {
    ((long *)&((ucontext_t *)context)->uc_mcontext)[FLAGS] &= ~256;
    return;
  }
  int is_right = 0;
  _Unwind_Backtrace(visit, &is_right);
  if (!is_right) printf("lost in subject %d, %ld bytes in\n", subject, (char *)info->si_addr - (char *)subjects[subject]), exit(1);
  steps++;
}

int main(void) {
  static char room[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, 0);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  for (subject = 0; subjects[subject]; subject++) enter(0, subjects[subject]), enter(1, subjects[subject]);
  printf("%d", steps);
}
