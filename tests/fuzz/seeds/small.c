// A little of all that the ELF parsers read. As C++ it has scopes and mangled names too.
int imported(int value);

#ifdef __cplusplus
namespace {
#endif
static inline __attribute__((always_inline)) int inner(int value) {
    return imported(value) * 3;
}
#ifdef __cplusplus
}
#endif

int exported(int value) {
    return value > 5 ? inner(value) + 1 : inner(-value) - 1;
}

__asm__(".text\n.globl label\nlabel: nop\nret");
