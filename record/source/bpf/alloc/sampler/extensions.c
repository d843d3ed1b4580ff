// Functions that only some programs have: C++'s operators, and allocators' own ways to free.

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "record/source/bpf/alloc/sampler/sampler.h"

// Each takes up to three words, and passing on more than it has does no harm.
typedef void* (*any_function)(uintptr_t, uintptr_t, uintptr_t);

// NOLINTBEGIN(bugprone-reserved-identifier): they are the operators' and the linker's names.
// X(name, whether its second argument is an alignment)
#define FOR_EACH_NEW(X)           \
    X(_Znwm, false)               \
    X(_Znam, false)               \
    X(_ZnwmRKSt9nothrow_t, false) \
    X(_ZnamRKSt9nothrow_t, false) \
    X(_ZnwmSt11align_val_t, true) \
    X(_ZnamSt11align_val_t, true) \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, true) X(_ZnamSt11align_val_tRKSt9nothrow_t, true)
#define FOR_EACH_DELETE(X)    \
    X(_ZdlPv)                 \
    X(_ZdaPv)                 \
    X(_ZdlPvm)                \
    X(_ZdaPvm)                \
    X(_ZdlPvRKSt9nothrow_t)   \
    X(_ZdaPvRKSt9nothrow_t)   \
    X(_ZdlPvSt11align_val_t)  \
    X(_ZdaPvSt11align_val_t)  \
    X(_ZdlPvmSt11align_val_t) \
    X(_ZdaPvmSt11align_val_t) \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define FIELD_OF(name, ...) any_function name;
// An operator is here only if it is not the allocator's own. Such a one calls our malloc or free.
static struct {
    FOR_EACH_NEW(FIELD_OF)
    FOR_EACH_DELETE(FIELD_OF)
    any_function rallocx, dallocx, sdallocx;
} next;
static bool has_looked;

static any_function find_operator(const char* name) {
    void* found = find_next(name);
    return is_in_allocator(found) ? NULL : (any_function)found;
}

// The loader passes over a symbol without a value. So a plugin that brings a name along gets its
// own, and a program that asks for one finds none.
static void withdraw_names_with(const char* part) {
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern ElfW(Sym) symbols_start[] __attribute__((visibility("hidden")));
    extern ElfW(Sym) symbols_end[] __attribute__((visibility("hidden")));
    const char* names = __ehdr_start;
    for (const ElfW(Dyn)* entry = _DYNAMIC; entry->d_tag != DT_NULL; ++entry) {
        // Only glibc relocates it.
        if (entry->d_tag == DT_STRTAB) {
            names = entry->d_un.d_ptr < (uintptr_t)names ? names + entry->d_un.d_ptr
                                                         : (const char*)entry->d_un.d_ptr;
        }
    }
    for (ElfW(Sym)* symbol = symbols_start; symbol != symbols_end; ++symbol) {
        if (strstr(names + symbol->st_name, part)) {
            symbol->st_value = 0;
        }
    }
}

// All at the start, as dlsym takes the loader's lock.
__attribute__((constructor, noinline)) static void find_extensions(void) {
    if (has_looked) {
        return;
    }
    has_looked = true;
#define FIND_OPERATOR(name, ...) next.name = find_operator(#name);
    if (find_next("_Znwm")) {
        FOR_EACH_NEW(FIND_OPERATOR)
        FOR_EACH_DELETE(FIND_OPERATOR)
    } else {
        withdraw_names_with("_Z");
    }
    if ((next.rallocx = (any_function)find_next("rallocx"))) {
        next.dallocx = (any_function)find_next("dallocx");
        next.sdallocx = (any_function)find_next("sdallocx");
    } else {
        withdraw_names_with("allocx");
    }
}

#define NEXT(name) (UNLIKELY(!has_looked) ? find_extensions() : (void)0, next.name)

// Only the real one can call the program's handler, and throw. A plugin may have the only one.
static any_function find_real_new(const char* name, const void* caller) {
    void* found = find_next(name);
    Dl_info place;
    if (!found && dladdr(caller, &place)) {
        void* plugin = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        found = plugin ? dlsym(plugin, name) : NULL;
    }
    if (!found) {
        abort();
    }
    return (any_function)found;
}

static void* allocate(size_t size, size_t alignment) {
    return alignment ? memalign(alignment, size ? size : 1) : malloc(size ? size : 1);
}

#define DEFINE_NEW(name, is_aligned)                                                           \
    __attribute__((noinline)) static void* own##name(uintptr_t size, uintptr_t second,         \
                                                     uintptr_t third) {                        \
        if (NEXT(name)) {                                                                      \
            return next.name(size, second, third);                                             \
        }                                                                                      \
        void* block = allocate(size, (is_aligned) ? second : 0);                               \
        return block ? block                                                                   \
                     : find_real_new(#name, __builtin_return_address(0))(size, second, third); \
    }                                                                                          \
    EXPORTED void* name(uintptr_t size, uintptr_t second, uintptr_t third) {                   \
        return (next.name ? next.name : own##name)(size, second, third);                       \
    }
FOR_EACH_NEW(DEFINE_NEW)

#define DEFINE_DELETE(name)                                              \
    EXPORTED void name(void* block, uintptr_t second, uintptr_t third) { \
        if (NEXT(name)) {                                                \
            next.name((uintptr_t)block, second, third);                  \
        } else {                                                         \
            free(block);                                                 \
        }                                                                \
    }
FOR_EACH_DELETE(DEFINE_DELETE)

// A sanitizer would otherwise refuse to start behind another library.
EXPORTED const char* __asan_default_options(void) {
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier)

EXPORTED void free_sized(void* block, size_t size) {
    (void)size;
    free(block);
}

EXPORTED void free_aligned_sized(void* block, size_t alignment, size_t size) {
    (void)alignment;
    free_sized(block, size);
}

// jemalloc's ways to free. A program that finds them through a weak reference may have another
// allocator. mallocx is left out, since that is how programs tell whether they have jemalloc.
EXPORTED void* rallocx(void* block, size_t size, int flags) {
    if (!NEXT(rallocx)) {
        return realloc(block, size);
    }
    const bool was_sampled = release(block);
    void* moved = next.rallocx((uintptr_t)block, size, flags);
    if (was_sampled && !moved) {
        tell(NEWS_OF_FAILED_RESIZE, NULL, 0);
    }
    return counted(moved, size);
}

static void free_by(any_function own, void* block, uintptr_t second, uintptr_t third) {
    if (!own) {
        free(block);
        return;
    }
    release(block);
    own((uintptr_t)block, second, third);
}

EXPORTED void dallocx(void* block, int flags) {
    free_by(NEXT(dallocx), block, flags, 0);
}

EXPORTED void sdallocx(void* block, size_t size, int flags) {
    free_by(NEXT(sdallocx), block, size, flags);
}
