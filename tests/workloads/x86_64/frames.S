// Frames that a compiler will not make on request. Each calls the function in rdi.

#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name

    .text

// An unwinder that moves an interrupted address back by one lands here, on the wrong name and rule.
BEGIN(decoy)
    .cfi_startproc
    sub $0x48, %rsp
    .cfi_adjust_cfa_offset 0x48
    call *%rdi
.Lin_decoy:
    hlt
    .cfi_endproc
END(decoy)
BEGIN(traps_at_entry)
    .cfi_startproc
    ud2
    .cfi_endproc
END(traps_at_entry)

// Found from rbx, as the dynamic linker's resolver is.
BEGIN(register_frame)
.Lregister_frame:
    .cfi_startproc
    push %rbx
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbx, -16
    mov %rsp, %rbx
    .cfi_def_cfa_register %rbx
    and $-256, %rsp
    call *%rdi
    mov %rbx, %rsp
    pop %rbx
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbx
    ret
    .cfi_endproc
END(register_frame)

// Found from a stack pointer that is saved in the frame, as in OpenSSL's assembly.
BEGIN(expression_frame)
    .cfi_startproc
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    sub $64, %rsp
    and $-256, %rsp
    mov %rax, 8(%rsp)
    // def_cfa_expression: breg7 8, deref, plus_uconst 8
    .cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
    call *%rdi
    mov 8(%rsp), %rsp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
END(expression_frame)

// Found from r11, which its own callee leaves alone, as in hand-written ciphers. It takes a count.
BEGIN(scratch_frame)
    .cfi_startproc
    mov %rsp, %r11
    .cfi_def_cfa_register %r11
    sub $64, %rsp
    and $-256, %rsp
    call *%rsi
    mov %r11, %rsp
    .cfi_def_cfa_register %rsp
    ret
    .cfi_endproc
END(scratch_frame)
BEGIN(keeps_scratch)
    .cfi_startproc
1:  dec %rdi
    jnz 1b
    ret
    .cfi_endproc
END(keeps_scratch)
// Meanwhile r11 points at the address of code that no call leads to.
BEGIN(borrows_scratch)
    .cfi_startproc
    mov %r11, %rdx
    lea 16(%rsp), %r11
    lea .Lregister_frame+1(%rip), %rax
    mov %rax, (%r11)
1:  dec %rdi
    jnz 1b
    mov %rdx, %r11
    ret
    .cfi_endproc
END(borrows_scratch)

// Enters the function in rdi for good, on the stack that ends at rsi, with a zero to return to.
BEGIN(enter_with_zero)
    lea -8(%rsi), %rsp
    movq $0, (%rsp)
    jmp *%rdi
END(enter_with_zero)

// The rest have no unwind data. This one keeps a frame pointer.
BEGIN(bare_framed)
    push %rbp
    mov %rsp, %rbp
    sub $32, %rsp
    call *%rdi
    leave
    ret
END(bare_framed)

// rbp points at locals that look like a frame, with a stale return address.
BEGIN(bare_scrambled)
    push %rbp
    lea .Lin_decoy(%rip), %rax
    push %rax
    push $0
    lea (%rsp), %rbp
    call *%rdi
    add $16, %rsp
    pop %rbp
    ret
END(bare_scrambled)

// rbp is still the caller's, so following it would skip the caller.
BEGIN(bare_frameless)
    sub $24, %rsp
    call *%rdi
    add $24, %rsp
    ret
END(bare_frameless)

    .section .note.GNU-stack, "", @progbits
