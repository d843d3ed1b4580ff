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

// zstd's formats from before 0.8, which no linker writes. Without a context, such a frame is an
// error.
#define LEAVE_OUT_ZSTD(version)                          \
    LEAVE_OUT(ZBUFF##version##_createDCtx)               \
    LEAVE_OUT(ZBUFF##version##_decompressContinue)       \
    LEAVE_OUT(ZBUFF##version##_decompressInitDictionary) \
    LEAVE_OUT(ZBUFF##version##_freeDCtx)                 \
    LEAVE_OUT(ZSTD##version##_createDCtx)                \
    LEAVE_OUT(ZSTD##version##_decompress_usingDict)      \
    LEAVE_OUT(ZSTD##version##_findFrameSizeInfoLegacy)   \
    LEAVE_OUT(ZSTD##version##_freeDCtx)                  \
    LEAVE_OUT(ZSTD##version##_getFrameParams)
LEAVE_OUT_ZSTD(v05)
LEAVE_OUT_ZSTD(v06)
LEAVE_OUT_ZSTD(v07)

// zstd's searches for levels above 3, which is the recorder's. No result of theirs would be safe.
#define NEVER_CALLED(function) \
    void function(void) {      \
        __builtin_trap();      \
    }
#define LEAVE_OUT_SEARCH(name, suffix)                               \
    NEVER_CALLED(ZSTD_compressBlock_##name##suffix)                  \
    NEVER_CALLED(ZSTD_compressBlock_##name##_dictMatchState##suffix) \
    NEVER_CALLED(ZSTD_compressBlock_##name##_extDict##suffix)
#define LEAVE_OUT_LAZY_SEARCH(name)                               \
    LEAVE_OUT_SEARCH(name, )                                      \
    LEAVE_OUT_SEARCH(name, _row)                                  \
    NEVER_CALLED(ZSTD_compressBlock_##name##_dedicatedDictSearch) \
    NEVER_CALLED(ZSTD_compressBlock_##name##_dedicatedDictSearch_row)
LEAVE_OUT_LAZY_SEARCH(greedy)
LEAVE_OUT_LAZY_SEARCH(lazy)
LEAVE_OUT_LAZY_SEARCH(lazy2)
LEAVE_OUT_SEARCH(btlazy2, )
LEAVE_OUT_SEARCH(btopt, )
LEAVE_OUT_SEARCH(btultra, )
NEVER_CALLED(ZSTD_compressBlock_btultra2)
NEVER_CALLED(ZSTD_dedicatedDictSearch_lazy_loadDictionary)
NEVER_CALLED(ZSTD_insertAndFindFirstIndex)
NEVER_CALLED(ZSTD_row_update)
NEVER_CALLED(ZSTD_updateTree)

// protobuf's extensions. A message that had any would need more of them, and so fail to link.
long serialize_extensions(void) __asm__(
    "_ZNK6google8protobuf8internal12ExtensionSet22_InternalSerializeImplEPKNS0_"
    "11MessageLiteEiiPhPNS0"
    "_2io19EpsCopyOutputStreamE");
LEAVE_OUT(serialize_extensions)

// libstdc++ then names an uncaught exception by its mangled type.
LEAVE_OUT(__cxa_demangle)  // NOLINT(bugprone-reserved-identifier): it is the ABI's name.
