// Frames that a compiler will not make on request. Each calls the function in x0.

#define BEGIN(name) .globl name; .type name, %function; name:
#define END(name) .size name, . - name

    .text

// An unwinder that moves an interrupted address back by one lands here, on the wrong name and rule.
BEGIN(decoy)
    .cfi_startproc
    str x30, [sp, #-80]!
    .cfi_def_cfa_offset 80
    .cfi_offset x30, -80
    blr x0
.Lin_decoy:
    brk #0
    .cfi_endproc
END(decoy)
// Its caller is known only from the link register that the signal saved.
BEGIN(traps_at_entry)
    .cfi_startproc
    udf #0
    .cfi_endproc
END(traps_at_entry)

// Found from x19.
BEGIN(register_frame)
.Lregister_frame:
    .cfi_startproc
    stp x19, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x19, -16
    .cfi_offset x30, -8
    mov x19, sp
    .cfi_def_cfa_register x19
    and sp, x19, #-256
    blr x0
    mov sp, x19
    ldp x19, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x19
    .cfi_restore x30
    ret
    .cfi_endproc
END(register_frame)

// Found from a stack pointer that is saved in the frame.
BEGIN(expression_frame)
    .cfi_startproc
    mov x9, sp
    .cfi_def_cfa_register x9
    str x30, [sp, #-64]!
    .cfi_offset x30, -64
    mov x10, sp
    and sp, x10, #-256
    str x9, [sp, #-16]!
    // def_cfa_expression: breg31 0, deref
    .cfi_escape 0x0f, 3, 0x8f, 0, 0x06
    blr x0
    ldr x9, [sp]
    .cfi_def_cfa x9, 0
    ldr x30, [x9, #-64]
    .cfi_restore x30
    mov sp, x9
    ret
    .cfi_endproc
END(expression_frame)

// Found from x11, which its own callee leaves alone, as in hand-written ciphers. It takes a count.
BEGIN(scratch_frame)
    .cfi_startproc
    mov x11, sp
    .cfi_def_cfa_register x11
    str x30, [sp, #-64]!
    .cfi_offset x30, -64
    blr x1
    ldr x30, [sp], #64
    .cfi_def_cfa sp, 0
    .cfi_restore x30
    ret
    .cfi_endproc
END(scratch_frame)
BEGIN(keeps_scratch)
    .cfi_startproc
1:  subs x0, x0, #1
    b.ne 1b
    ret
    .cfi_endproc
END(keeps_scratch)
// Meanwhile x11 leads to the address of code that no call leads to.
BEGIN(borrows_scratch)
    .cfi_startproc
    mov x2, x11
    add x11, sp, #80
    adr x3, .Lregister_frame + 4
    str x3, [x11, #-64]
1:  subs x0, x0, #1
    b.ne 1b
    mov x11, x2
    ret
    .cfi_endproc
END(borrows_scratch)

// Enters the function in x0 for good, on the stack that ends at x1, with a zero to return to.
BEGIN(enter_with_zero)
    and sp, x1, #-16
    mov x30, #0
    mov x16, x0
    br x16
END(enter_with_zero)

// The rest have no unwind data. This one keeps a frame pointer.
BEGIN(bare_framed)
    stp x29, x30, [sp, #-48]!
    mov x29, sp
    sub sp, sp, #32
    blr x0
    mov sp, x29
    ldp x29, x30, [sp], #48
    ret
END(bare_framed)

// x29 points at locals that look like a frame, with a stale return address.
BEGIN(bare_scrambled)
    stp x29, x30, [sp, #-16]!
    adr x9, .Lin_decoy
    stp xzr, x9, [sp, #-16]!
    mov x29, sp
    blr x0
    add sp, sp, #16
    ldp x29, x30, [sp], #16
    ret
END(bare_scrambled)

// x29 is still the caller's, so following it would skip the caller.
BEGIN(bare_frameless)
    str x30, [sp, #-32]!
    blr x0
    ldr x30, [sp], #32
    ret
END(bare_frameless)

    .section .note.GNU-stack, "", %progbits
