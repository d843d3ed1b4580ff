// What small_jit copies. The two differ only in the sizes of their frames.

.macro functions name, bytes
    .globl \name
    .balign 128, 0
\name:
    sub $\bytes, %rsp
    call 1f
    add $\bytes, %rsp
    ret
1:  push %rbx
    mov $2000000, %ebx
2:  dec %ebx
    jnz 2b
    call *%rdi
    pop %rbx
    ret
    .balign 128, 0
.endm

    .section .rodata
functions kSmallFrames, 8
functions kLargeFrames, 72

    .section .note.GNU-stack, "", @progbits
