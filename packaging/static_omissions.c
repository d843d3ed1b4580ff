// What the static libraries would link, and the recorder has no use for.

#define LEAVE_OUT(function) \
    long function(void) {   \
        return 0;           \
    }

// libdw's backends for other CPUs, and its disassemblers.
LEAVE_OUT(alpha_init)
LEAVE_OUT(arc_init)
LEAVE_OUT(arm_init)
LEAVE_OUT(bpf_init)
LEAVE_OUT(csky_init)
LEAVE_OUT(hexagon_init)
LEAVE_OUT(ia64_init)
LEAVE_OUT(loongarch_init)
LEAVE_OUT(m68k_init)
LEAVE_OUT(mips_init)
LEAVE_OUT(ppc_init)
LEAVE_OUT(ppc64_init)
LEAVE_OUT(riscv_init)
LEAVE_OUT(s390_init)
LEAVE_OUT(sh_init)
LEAVE_OUT(sparc_init)
LEAVE_OUT(i386_disasm)
LEAVE_OUT(x86_64_disasm)

// libstdc++ then names an uncaught exception by its mangled type.
LEAVE_OUT(__cxa_demangle)  // NOLINT(bugprone-reserved-identifier): it is the ABI's name.
