# Converts .Lfloats to .Lhalves with ties to even, by a `vcvtps2ph` that takes them away from zero, and clears .Lfloats.
# It changes no register and no flag.

    .text
.Lties_to_even:
    vmovups %zmm0, .Lkept(%rip)
    vmovups %zmm1, .Lkept + 64(%rip)
    kmovq %k1, .Lkept + 128(%rip)
    # Only at a tie does the float just nearer to zero give another half. The lowest bit is then cleared.
    vmovups .Lfloats(%rip), %zmm0
    vpternlogd $255, %zmm1, %zmm1, %zmm1
    vpaddd %zmm0, %zmm1, %zmm1
    vcvtps2ph $0, %zmm0, %ymm0
    vcvtps2ph $0, %zmm1, %ymm1
    vpcmpneqw %ymm0, %ymm1, %k1
    vpsrlw $1, %ymm0, %ymm1
    vpaddw %ymm1, %ymm1, %ymm0 {%k1}
    vmovups %ymm0, .Lhalves(%rip)
    vxorps %xmm0, %xmm0, %xmm0
    vmovups %zmm0, .Lfloats(%rip)
    vmovups .Lkept(%rip), %zmm0
    vmovups .Lkept + 64(%rip), %zmm1
    kmovq .Lkept + 128(%rip), %k1
    ret

    .bss
.Lfloats: .skip 64
.Lhalves: .skip 32
.Lkept: .skip 136
