// Functions with each kind of aarch64 frame, for stacks that the tests lay out by hand.
// They are never run. A label marks each place where a thread is said to be.
#define LABEL(name) .globl name; name:

    .text
LABEL(_start)
    .cfi_startproc
    .cfi_undefined x30
    bl signing
LABEL(in_start)
    brk #0
    .cfi_endproc

signing:
    .cfi_startproc
    hint #25 // paciasp
    .cfi_negate_ra_state
    stp x29, x30, [sp, #-48]!
    .cfi_def_cfa_offset 48
    .cfi_offset x29, -48
    .cfi_offset x30, -40
    mov x29, sp
    bl without_rules
LABEL(in_signing)
    ldp x29, x30, [sp], #48
    hint #29 // autiasp
    ret
    .cfi_endproc

without_rules:
    sub sp, sp, #32
    str x30, [sp, #24]
    bl leaf
LABEL(in_without_rules)
    cbnz x0, 1f
    bl leaf
    brk #0
1:  ldr x30, [sp, #24]
    add sp, sp, #32
    ret

leaf:
    .cfi_startproc
    nop
LABEL(in_leaf)
    ret
    .cfi_endproc

    nop
LABEL(signal_return)
    mov x8, #139
    svc #0
