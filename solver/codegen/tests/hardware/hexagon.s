// Runs one instruction for each record on standard input, and writes the record back. See record.rs.

    .macro transfer number, descriptor
    r6 = #\number
    r0 = #\descriptor
    r1 = ##RECORD
    r2 = ##RECORD_BYTES
    trap0(#1)
    p0 = cmp.eq(r0,##RECORD_BYTES)
    if (!p0) jump:nt exit
    .endm

    .text
    .globl _start
_start:
    memw(##stack) = r29
    .irp signal, 4, 7, 8, 11
    r6 = #134                   // rt_sigaction
    r0 = #\signal
    r1 = ##action
    r2 = #0
    r3 = #8
    trap0(#1)
    .endr
next:
    transfer 63, 0              // read
    r0 = memw(##STUB)
    r31 = memw(r0<<#2+##stubs)
    r1 = ##0x01010101
    r30 = ##BANK3
    .irp n, 0,1,2,3
    v0 = vmem(r30++#1)
    q\n = vand(v0,r1)
    r0 = memub(##BANK1+\n)
    p\n = r0
    .endr
    r30 = ##BANK2
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    v\n = vmem(r30++#1)
    .if \n < 29
    r\n = memw(##BANK0+4*\n)
    .endif
    .endr
    jumpr r31

taken:
    r30 = #TAKEN
    memw(##OUTCOME) = r30
done:
    r30 = ##BANK2
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    vmem(r30++#1) = v\n
    .if \n < 29
    memw(##BANK0+4*\n) = r\n
    .endif
    .endr
    r1 = ##0x01010101
    r30 = ##BANK3
    .irp n, 0,1,2,3
    v0 = vand(q\n,r1)
    vmem(r30++#1) = v0
    r0 = p\n
    memb(##BANK1+\n) = r0
    .endr
reply:
    transfer 64, 1              // write
    jump next

fault:
    r29 = memw(##stack)
    memw(##OUTCOME) = r0
    jump reply

// With 0 at the end of the input.
exit:
    p0 = cmp.eq(r0,#0)
    r0 = mux(p0,#0,#1)
    r6 = #93
    trap0(#1)

    .data
    .p2align 3
// SA_NODEFER. The handler never returns.
action: .word fault, 0x40000000, 0, 0, 0
stack: .word 0
