# Runs one instruction for each record on standard input, and writes the record back. See record.rs.

    .macro scalars integer, float
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \float f\n, BANK1-BANK0+8*\n(gp)
    .if \n > 4
    \integer x\n, 8*\n(gp)
    .endif
    .endr
    .endm

    .macro vectors mnemonic
    .irp n, 0, 8, 16, 24
    li t0, BANK2+BANK2_STRIDE*\n
    \mnemonic v\n, (t0)
    .endr
    .endm

    .macro transfer number, descriptor
    li a7, \number
    li a0, \descriptor
    li a1, RECORD
    li a2, RECORD_BYTES
    ecall
    bne a0, a2, exit
    .endm

    .macro outcome register
    li tp, OUTCOME
    sw \register, (tp)
    .endm

    .text
    .globl _start
_start:
    sd sp, stack, t0
    .irp signal, 4, 7, 8, 11
    li a7, 134                  # rt_sigaction
    li a0, \signal
    lla a1, action
    li a2, 0
    li a3, 8
    ecall
    .endr
next:
    transfer 63, 0              # read
    li t0, STUB
    lwu t0, (t0)
    slli t0, t0, 2
    lla t1, stubs
    add t0, t0, t1
    lwu ra, (t0)
    vectors vl8re8.v
    li t0, BANK3
    lwu t1, (t0)
    lbu t2, 4(t0)
    vsetvl zero, t1, t2
    li gp, BANK0
    scalars ld, fld
    ret

taken:
    li ra, TAKEN
    outcome ra
done:
    scalars sd, fsd
    li t0, BANK3
    csrr t1, vl
    csrr t2, vtype
    sw t1, (t0)
    sb t2, 4(t0)
    vectors vs8r.v
reply:
    transfer 64, 1              # write
    j next

fault:
    ld sp, stack
    outcome a0
    j reply

# With 0 at the end of the input.
exit:
    snez a0, a0
    li a7, 93
    ecall

    .data
    .p2align 3
# SA_NODEFER. The handler never returns.
action: .quad fault, 0x40000000, 0, 0
stack: .quad 0
