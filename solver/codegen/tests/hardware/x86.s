# Runs one instruction for each record on standard input, and writes the record back. See record.rs.

    .macro vectors direction
    .if BANK1_STRIDE == 64
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \direction vmovups, BANK1+64*\n, %zmm\n
    .endr
    .irp n, 0,1,2,3,4,5,6,7
    \direction kmovq, BANK3+8*\n, %k\n
    .endr
    .else
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    .if BANK1_STRIDE == 32
    \direction vmovups, BANK1+32*\n, %ymm\n
    .else
    \direction movups, BANK1+16*\n, %xmm\n
    .endif
    .endr
    .endif
    .endm

    .macro general direction
    .set unit, 0
    .irp name, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15
    .if unit != 4
    \direction movq, BANK0+8*unit, %\name
    .endif
    .set unit, unit+1
    .endr
    .endm

    .macro load mnemonic, place, register
    \mnemonic \place, \register
    .endm

    .macro save mnemonic, place, register
    \mnemonic \register, \place
    .endm

    .macro transfer number, descriptor
    movl $\number, %eax
    movl $\descriptor, %edi
    movl $RECORD, %esi
    movl $RECORD_BYTES, %edx
    syscall
    cmpq %rdx, %rax
    jne exit
    .endm

    .text
    .globl _start
_start:
    movq %rsp, stack
    .irp signal, 4, 7, 8, 11
    movl $13, %eax              # rt_sigaction
    movl $\signal, %edi
    movl $action, %esi
    xorl %edx, %edx
    movl $8, %r10d
    syscall
    .endr
next:
    movq stack, %rsp
    transfer 0, 0               # read
    movl STUB, %eax
    movl stubs(,%rax,4), %eax
    pushq %rax
    xorl %eax, %eax
    .set flag, 0
    .irp position, 0, 2, 6, 7, 11
    movzbl BANK2+flag, %ecx
    shll $\position, %ecx
    orl %ecx, %eax
    .set flag, flag+1
    .endr
    pushq %rax
    popfq
    vectors load
    general load
    ret

taken:
    movl $TAKEN, OUTCOME
done:
    .set flag, 0
    .irp condition, c, p, z, s, o
    set\condition BANK2+flag
    .set flag, flag+1
    .endr
    general save
    vectors save
reply:
    transfer 1, 1               # write
    jmp next

fault:
    movl %edi, OUTCOME
    jmp reply

# With 0 at the end of the input.
exit:
    xorl %edi, %edi
    testq %rax, %rax
    setne %dil
    movl $60, %eax
    syscall

    .data
# SA_NODEFER and SA_RESTORER. The handler never returns.
action: .quad fault, 0x44000000, exit, 0
stack: .quad 0
