// What small_jit copies. The two differ only in the sizes of their frames.

.macro functions name, bytes
    .globl \name
    .balign 128, 0
\name:
    str x30, [sp, #-\bytes]!
    bl 1f
    ldr x30, [sp], #\bytes
    ret
1:  stp x30, x19, [sp, #-16]!
    mov x19, #0x80000
2:  subs x19, x19, #1
    b.ne 2b
    blr x0
    ldp x30, x19, [sp], #16
    ret
    .balign 128, 0
.endm

    .section .rodata
functions kSmallFrames, 16
functions kLargeFrames, 80

    .section .note.GNU-stack, "", %progbits
