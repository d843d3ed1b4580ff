// A program's entry without unwind data, as older C libraries have it.
    .text
    .globl _start
    .type _start, @function
_start:
    mov %rdx, %r9
    mov (%rsp), %rsi
    lea 8(%rsp), %rdx
    xor %ecx, %ecx
    xor %r8d, %r8d
    push %rsp
    push %rsp
    lea main(%rip), %rdi
    call __libc_start_main@PLT
    ud2
    .size _start, . - _start

    .section .note.GNU-stack, "", @progbits
