# Stands in for the BIOS and for Linux in Bochs. See bochs.rs, which defines the symbols in capitals that are not here.
#
# The program runs in ring 0. It may read, write, set the handler of a signal and exit; a handler must not return.

    .set ROOT, 0x1000
    .set DIRECTORY, 0x3000
    .set GATES, 0x4000
    .set HANDLERS, 0x5000               # by signal
    .set SAVED_STACK, 0x6000
    .set NEXT_INPUT, 0x6008
    .set INPUT_END, 0x6010
    .set WRITTEN, 0x6018
    .set STACK, 0x8000
    .set ROM, 0xf0000
    .set CODE, 8                        # the selector
    .set DISK, 0x1f0

    .text
    .globl _start
    .code16
_start:
    cli
    xorw %ax, %ax
    movw %ax, %ds
    # The first gigabyte, in large pages, at its own address.
    movl $TABLE + 3, ROOT
    movl $DIRECTORY + 3, TABLE
    movw $DIRECTORY, %di
    movl $0x83, %eax
1:  movl %eax, (%di)
    addl $0x200000, %eax
    addw $8, %di
    cmpw $DIRECTORY + 0x1000, %di
    jb 1b
    movl $ROOT, %eax
    movl %eax, %cr3
    movl $0x40620, %eax                 # PAE, OSFXSR, OSXMMEXCPT, OSXSAVE
    movl %eax, %cr4
    movl $0xc0000080, %ecx              # EFER: long mode and `syscall`
    rdmsr
    orl $0x101, %eax
    wrmsr
    lgdtl %cs:(segments_pointer - _start)
    movl $0x80000023, %eax
    movl %eax, %cr0
    ljmpl $CODE, $(ROM + long_mode - _start)

    .code64
long_mode:
    movl $STACK, %esp
    xorl %ecx, %ecx
    xorl %edx, %edx
    movl $0xe7, %eax                    # every register up to AVX-512's
    xsetbv
    movl $0xc0000082, %ecx              # LSTAR
    leal system_call(%rip), %eax
    wrmsr
    decl %ecx                           # STAR
    movl $CODE, %edx
    wrmsr

    xorl %ecx, %ecx
1:  leal bad_access(%rip), %eax
    call set_gate
    incl %ecx
    cmpl $32, %ecx
    jb 1b
    xorl %ecx, %ecx
    leal bad_division(%rip), %eax
    call set_gate
    movl $6, %ecx
    leal bad_instruction(%rip), %eax
    call set_gate
    lidt gates_pointer(%rip)

    # The image's header: its sectors, the entry, and both ends of the input.
    movl $0x20, %r9d                    # READ SECTORS
    movl $1, %r8d
    movl $IMAGE, %edi
    call transfer
    movq IMAGE, %r8
    movl $IMAGE, %edi
    call transfer
    movq IMAGE + 16, %rax
    movq %rax, NEXT_INPUT
    movq IMAGE + 24, %rax
    movq %rax, INPUT_END
    movq IMAGE + 8, %rbx
    movl $IMAGE + 0x1000, %eax
    movq %rax, %cr3
    movabsq $WINDOW + OUTPUT, %rsp
    jmp *%rbx

# Exception %ecx goes to %eax.
set_gate:
    imull $16, %ecx, %edi
    movw %ax, GATES(%rdi)
    movl %eax, GATES + 4(%rdi)
    movl $0x8e000000 + CODE, GATES + 2(%rdi)
    ret

bad_division:
    movl $8, %edi
    jmp 1f
bad_instruction:
    movl $4, %edi
    jmp 1f
bad_access:
    movl $11, %edi
1:  movq HANDLERS(,%rdi,8), %rax
    testq %rax, %rax
    jz killed
    jmp *%rax

system_call:
    movq %rsp, SAVED_STACK
    movl $STACK, %esp
    pushq %rcx
    pushq %rsi
    pushq %rdi
    cmpl $1, %eax
    jb read
    je write
    cmpl $60, %eax
    je exit
    cmpl $13, %eax
    je set_handler
    movl $31, %edi                      # SIGSYS
    jmp killed

set_handler:
    movq (%rsi), %rax
    movq %rax, HANDLERS(,%rdi,8)
    xorl %eax, %eax
    jmp resume

read:
    movq %rsi, %rdi
    movq NEXT_INPUT, %rsi
    movq INPUT_END, %rax
    subq %rsi, %rax
    cmpq %rdx, %rax
    cmovaq %rdx, %rax
    addq %rax, NEXT_INPUT
    jmp copy

write:
    movl $25, %edi                      # SIGXFSZ
    movq %rdx, %rax
    movq WRITTEN, %rcx
    addq %rax, WRITTEN
    cmpq $CAPACITY, WRITTEN
    ja killed
    movabsq $WINDOW + OUTPUT + 512, %rdi
    addq %rcx, %rdi
copy:
    movq %rax, %rcx
    shrq $3, %rcx
    rep movsq
    movl %eax, %ecx
    andl $7, %ecx
    rep movsb
resume:
    popq %rdi
    popq %rsi
    popq %rcx
    movq SAVED_STACK, %rsp
    jmp *%rcx

killed:
    addl $128, %edi
exit:
    movl $STACK, %esp
    movabsq $WINDOW + OUTPUT, %rsi
    movq WRITTEN, %r8
    movq $-1, (%rsi)
    movq %rdi, 8(%rsi)
    movq %r8, 16(%rsi)
    addq $1023, %r8
    shrq $9, %r8
    movl $0x30, %r9d                    # WRITE SECTORS
    call transfer
    leaq shutdown(%rip), %rsi
    movl $8, %ecx
    movw $0x8900, %dx
    rep outsb
1:  hlt
    jmp 1b

# Does the ATA command %r9b on the first %r8 sectors of the disk: reads them to %rdi, or writes them from %rsi.
transfer:
    xorl %ebx, %ebx
1:  testb $127, %bl
    jnz 3f
    # A command for each 128 sectors. Its registers take the count, the sector's number and the command, in turn.
    movl %r8d, %eax
    subl %ebx, %eax
    movl $128, %ecx
    cmpl %ecx, %eax
    cmoval %ecx, %eax
    movl %r9d, %ecx
    shlq $32, %rcx
    orq %rbx, %rcx
    shlq $8, %rcx
    orq %rcx, %rax
    movabsq $0xe0 << 32, %rcx
    orq %rcx, %rax
    movw $DISK + 2, %dx
2:  outb %al, %dx
    shrq $8, %rax
    incl %edx
    cmpw $DISK + 8, %dx
    jb 2b
3:  call await_disk
    movw $DISK, %dx
    movl $128, %ecx
    cmpb $0x20, %r9b
    jne 4f
    rep insl
    jmp 5f
4:  rep outsl
5:  call await_disk
    incl %ebx
    cmpl %r8d, %ebx
    jb 1b
    ret

await_disk:
    movw $DISK + 7, %dx
    inb %dx, %al
    testb $0x80, %al                    # busy
    jnz await_disk
    ret

shutdown: .ascii "Shutdown"
    .balign 8
segments: .quad 0, 0x00209b0000000000
segments_pointer: .word 15
    .long ROM + segments - _start
gates_pointer: .word 32 * 16 - 1
    .quad GATES

    .org 0xfff0
    .code16
    ljmp $ROM >> 4, $0
    .org 0x10000
