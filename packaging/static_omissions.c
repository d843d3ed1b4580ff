// What the static libraries would link, and the recorder has no use for.

// Weak, so that a release which needs the original's file for something else still links.
#define LEAVE_OUT(function)                     \
    __attribute__((weak)) long function(void) { \
        return 0;                               \
    }
// Where no result would be safe.
#define NEVER_CALLED(function)                  \
    __attribute__((weak)) void function(void) { \
        __builtin_trap();                       \
    }

// NOLINTBEGIN(bugprone-reserved-identifier): the names are the libraries'.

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
#ifdef __x86_64__
LEAVE_OUT(aarch64_init)
#endif

// What libdw needs for .debug_info and core files. The recorder has it read unwind tables only.
NEVER_CALLED(__libdw_find_split_unit)
NEVER_CALLED(__libdw_read_begin_end_pair_inc)
NEVER_CALLED(dwarf_attr)
NEVER_CALLED(dwarf_lowpc)
NEVER_CALLED(aarch64_core_note)
NEVER_CALLED(aarch64_return_value_location)
NEVER_CALLED(i386_core_note)
NEVER_CALLED(i386_return_value_location)
NEVER_CALLED(x86_64_core_note)
NEVER_CALLED(x86_64_return_value_location)
NEVER_CALLED(x32_core_note)

// zlib's compressor, for libelf and for files opened to be written. The recorder only unpacks.
NEVER_CALLED(deflate)
NEVER_CALLED(deflateEnd)
NEVER_CALLED(deflateInit_)
NEVER_CALLED(gzclose_w)

// libbpf's USDT probes, and its writer of loader programs. Closing an object frees both.
LEAVE_OUT(usdt_manager_free)
NEVER_CALLED(usdt_manager_attach_usdt)
NEVER_CALLED(usdt_manager_new)
LEAVE_OUT(bpf_gen__free)
NEVER_CALLED(bpf_gen__finish)
NEVER_CALLED(bpf_gen__init)
NEVER_CALLED(bpf_gen__load_btf)
NEVER_CALLED(bpf_gen__map_create)
NEVER_CALLED(bpf_gen__map_freeze)
NEVER_CALLED(bpf_gen__map_update_elem)
NEVER_CALLED(bpf_gen__populate_outer_map)
NEVER_CALLED(bpf_gen__prog_load)
NEVER_CALLED(bpf_gen__record_attach_target)
NEVER_CALLED(bpf_gen__record_extern)
NEVER_CALLED(bpf_gen__record_relo_core)

// glibc's DNS client, as users are looked up in files only.
NEVER_CALLED(__nss_dns_functions)
// Its wide-character output and sort keys, which the locale's facets refer to.
NEVER_CALLED(__vfwprintf_internal)
NEVER_CALLED(__wcsftime_l)
NEVER_CALLED(__wcsxfrm_l)
NEVER_CALLED(__strxfrm_l)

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

// zstd's searches for other levels than 3, which is the recorder's.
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
LEAVE_OUT_SEARCH(fast, )
LEAVE_OUT_SEARCH(btlazy2, )
LEAVE_OUT_SEARCH(btopt, )
LEAVE_OUT_SEARCH(btultra, )
NEVER_CALLED(ZSTD_compressBlock_btultra2)
NEVER_CALLED(ZSTD_dedicatedDictSearch_lazy_loadDictionary)
NEVER_CALLED(ZSTD_fillHashTable)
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
LEAVE_OUT(__cxa_demangle)

// NOLINTEND(bugprone-reserved-identifier)
