// The C library's functions that allocate and free.

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "record/source/bpf/alloc/sampler/sampler.h"

static void* first_malloc(size_t size);
static void first_free(void* block);

static struct {
    void* (*malloc)(size_t);
    void (*free)(void*);
    void* (*calloc)(size_t, size_t);
    void* (*realloc)(void*, size_t);
    void* (*memalign)(size_t, size_t);
    void* (*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void**, size_t, size_t);
    void* (*valloc)(size_t);
    void* (*mmap)(void*, size_t, int, int, int, off_t);
    void* (*mremap)(void*, size_t, size_t, int, ...);
    int (*munmap)(void*, size_t);
} next = {.malloc = first_malloc, .free = first_free};

static enum { kUnknown, kLooking, kFound } next_state;
static uintptr_t allocator_start, allocator_end;

void* find_next(const char* name) {
    void* found = dlsym(RTLD_NEXT, name);
    if (!found) {
        // The program's own next call of it must find no error of ours.
        dlerror();
    }
    return found;
}

static int note_allocator(struct dl_phdr_info* object, size_t size, void* its_malloc) {
    (void)size;
    for (const ElfW(Phdr)* part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         ++part) {
        const uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && (uintptr_t)its_malloc - start < part->p_memsz) {
            allocator_start = start;
            allocator_end = start + part->p_memsz;
            return true;
        }
    }
    return false;
}

// Other libraries' constructors allocate before ours runs. All that is before the first thread.
__attribute__((noinline)) static void find_allocator(void) {
    if (next_state != kUnknown) {
        return;
    }
    next_state = kLooking;
#define FIND(name) next.name = (__typeof__(next.name))find_next(#name)
    FIND(malloc);
    FIND(free);
    FIND(calloc);
    FIND(realloc);
    FIND(memalign);
    FIND(aligned_alloc);
    FIND(posix_memalign);
    FIND(valloc);
    FIND(mmap);
    FIND(mremap);
    FIND(munmap);
    next_state = kFound;
}

#define NEXT(name) (UNLIKELY(next_state != kFound) ? find_allocator() : (void)0, next.name)

// Not at the first malloc, which may come from a sanitizer that cannot yet be called back.
__attribute__((constructor)) static void find_allocators_code(void) {
    if (!allocator_end) {
        dl_iterate_phdr(note_allocator, (void*)NEXT(malloc));
    }
}

bool is_in_allocator(const void* code) {
    find_allocators_code();
    return (uintptr_t)code - allocator_start < allocator_end - allocator_start;
}

// An old glibc's dlsym asks for memory, and does without.
static void* first_malloc(size_t size) {
    return NEXT(malloc) != first_malloc ? next.malloc(size) : NULL;
}

static void first_free(void* block) {
    if (NEXT(free) != first_free) {
        next.free(block);
    }
}

// Apart, so that the usual call needs no frame.
__attribute__((noinline)) static void* sampled_malloc(size_t size) {
    void* block = next.malloc(size);
    sample(NEWS_OF_BLOCK, block, size);
    return block;
}

__attribute__((noinline)) static void free_if_sampled(void* block) {
    release(block);
    next.free(block);
}

EXPORTED void* malloc(size_t size) {
    return is_due(size) ? sampled_malloc(size) : next.malloc(size);
}

EXPORTED void free(void* block) {
    (UNLIKELY(may_be_sampled(block)) ? free_if_sampled : next.free)(block);
}

EXPORTED void* calloc(size_t count, size_t size) {
    return NEXT(calloc) ? counted(UNCOUNTED(next.calloc(count, size)), count * size) : NULL;
}

EXPORTED void* realloc(void* block, size_t size) {
    // First, as another thread may have the address right after the call.
    const bool was_sampled = may_be_sampled(block) && release(block);
    void* moved = UNCOUNTED(NEXT(realloc)(block, size));
    if (was_sampled && !moved && size) {
        tell(NEWS_OF_FAILED_RESIZE, NULL, 0);
    }
    return counted(moved, size);
}

// Some allocators have their own, which would free a block unseen.
EXPORTED void* reallocarray(void* block, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    return realloc(block, bytes);
}

EXPORTED void* memalign(size_t alignment, size_t size) {
    return counted(UNCOUNTED(NEXT(memalign)(alignment, size)), size);
}

EXPORTED void* aligned_alloc(size_t alignment, size_t size) {
    return counted(UNCOUNTED(NEXT(aligned_alloc)(alignment, size)), size);
}

EXPORTED int posix_memalign(void** block, size_t alignment, size_t size) {
    const int error = UNCOUNTED(NEXT(posix_memalign)(block, alignment, size));
    counted(error ? NULL : *block, size);
    return error;
}

EXPORTED void* valloc(size_t size) {
    return counted(UNCOUNTED(NEXT(valloc)(size)), size);
}

EXPORTED void* pvalloc(size_t size) {
    const size_t rest = -size % getauxval(AT_PAGESZ);
    return valloc(size + rest < size ? SIZE_MAX : size + rest);
}

// What the allocator maps is counted as it hands it out.
#define IS_OWN_CALL() \
    (find_allocator(), !allocator_end || is_in_allocator(__builtin_return_address(0)))

static void release_range(const void* start, size_t size) {
    if (__atomic_load_n(&has_mappings, __ATOMIC_RELAXED)) {
        tell(NEWS_OF_UNMAPPING, start, size);
    }
}

static void* counted_mapping(enum sampler_news news, void* start, size_t size) {
    if (start != MAP_FAILED && is_due(size)) {
        sample(news, start, size);
    }
    return start;
}

EXPORTED void* mmap(void* place, size_t size, int protection, int flags, int file, off_t offset) {
    if (IS_OWN_CALL()) {
        return next.mmap(place, size, protection, flags, file, offset);
    }
    if (REPLACES_MAPPINGS(flags)) {
        release_range(place, size);
    }
    void* start = next.mmap(place, size, protection, flags, file, offset);
    return IS_ANONYMOUS_MEMORY(protection, flags) ? counted_mapping(NEWS_OF_MAPPING, start, size)
                                                  : start;
}

EXPORTED void* mmap64(void*, size_t, int, int, int, off_t) __attribute__((alias("mmap")));

EXPORTED void* mremap(void* start, size_t size, size_t new_size, int flags, ...) {
    va_list more;
    va_start(more, flags);
    void* place = flags & MREMAP_FIXED ? va_arg(more, void*) : NULL;
    va_end(more);
    if (IS_OWN_CALL()) {
        return next.mremap(start, size, new_size, flags, place);
    }
    void* moved = next.mremap(start, size, new_size, flags, place);
    // Afterwards, as growing in place often fails.
    if (moved != MAP_FAILED) {
        release_range(start, size);
        release_range(moved, new_size);
    }
    return counted_mapping(NEWS_OF_REMAPPING, moved, new_size);
}

EXPORTED int munmap(void* start, size_t size) {
    if (!IS_OWN_CALL()) {
        release_range(start, size);
    }
    return next.munmap(start, size);
}
