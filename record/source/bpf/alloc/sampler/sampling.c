// Which calls are sampled, and how a probe hears of them.

#include <sys/auxv.h>

#include "record/source/bpf/alloc/sampler/sampler.h"

#define SITES 31
#define SITE_BYTES 8
// While nobody listens, a thread looks for a probe after so many bytes.
#define DORMANT_BYTES (64 << 10)
#define SLOTS_PER_BUCKET 16

// A recorder probes site N to ask for a sample in each 2^N bytes. The kernel takes its breakpoints
// out again however it ends. The last site is never probed, and shows what the others were.
__asm__(
    ".text\n"
    ".balign 8\n"
    ".globl erecord_sampler_sites_1\n"
    ".type erecord_sampler_sites_1, %function\n"
    "erecord_sampler_sites_1:\n"
    "sampler_sites:\n"
    ".cfi_startproc\n"
    ".rept 32\n"
    "nop\n"
    "ret\n"
    ".balign 8\n"
    ".endr\n"
    ".cfi_endproc\n"
    ".size erecord_sampler_sites_1, . - erecord_sampler_sites_1\n");
extern const volatile uint32_t sampler_sites[] __attribute__((visibility("hidden")));

// NOLINTNEXTLINE(bugprone-reserved-identifier): it is glibc's name.
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void* owner)
    __attribute__((weak));
int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void))
    __attribute__((weak));

_Thread_local uint64_t bytes_to_sample;
// The state of its random numbers, and the power of two that `bytes_to_sample` was drawn for.
static _Thread_local struct {
    uint64_t random;
    unsigned shift;
    bool has_drawn;
} thread __attribute__((tls_model("initial-exec")));

bool has_mappings;
uint16_t taken_slots[1 << BUCKET_BITS];
// The first slots of all buckets lie together, so a small heap touches few pages.
static const void* slots[SLOTS_PER_BUCKET][1 << BUCKET_BITS];
static uint64_t process_seed;

static bool is_probed(unsigned site) {
    const size_t words = SITE_BYTES / sizeof(sampler_sites[0]);
    return sampler_sites[site * words] != sampler_sites[SITES * words];
}

// SplitMix64.
static uint64_t next_random(void) {
    uint64_t bits = thread.random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

// Exponential, with a mean of 2^shift. In integers, as the program owns the floating-point flags.
static uint64_t draw_distance(unsigned shift) {
    enum { kFractionBits = 24 };
    const uint64_t uniform = next_random() | 1;
    const unsigned zeros = __builtin_clzll(uniform);
    // From 1 to 2, with 31 bits after the point. Each squaring yields a bit of its logarithm.
    uint64_t mantissa = uniform << zeros >> 32;
    uint64_t logarithm = 0;
    for (int bit = 0; bit < kFractionBits; ++bit) {
        mantissa = mantissa * mantissa >> 31;
        logarithm = logarithm << 1 | mantissa >> 32;
        mantissa >>= mantissa >> 32;
    }
    const uint64_t ln_2 = 0xb17217f8;
    const uint64_t minus_ln = ((((uint64_t)zeros + 1) << kFractionBits) - logarithm) * ln_2 >> 32;
    return (minus_ln << shift >> kFractionBits) + 1;
}

static void seed_thread(void) {
    const uint64_t* of_kernel = (const uint64_t*)getauxval(AT_RANDOM);
    thread.random = __atomic_add_fetch(&process_seed, 0xd1342543de82ef95U, __ATOMIC_RELAXED) ^
                    (of_kernel ? of_kernel[0] + of_kernel[1] : 0);
    thread.random = next_random();
}

// Returns whether a recorder listens.
static bool draw_next(void) {
    for (thread.shift = 0; thread.shift < SITES; ++thread.shift) {
        if (is_probed(thread.shift)) {
            if (!thread.random) {
                seed_thread();
            }
            bytes_to_sample = draw_distance(thread.shift);
            return thread.has_drawn = true;
        }
    }
    bytes_to_sample = DORMANT_BYTES;
    return thread.has_drawn = false;
}

static void run_sites(uint64_t what, const void* address, size_t size) {
    for (unsigned site = 0; site < SITES; ++site) {
        if (is_probed(site)) {
            const uintptr_t code = (uintptr_t)sampler_sites + (uintptr_t)site * SITE_BYTES;
            ((void (*)(uint64_t, const void*, size_t))code)(what, address, size);
        }
    }
}

void tell(enum sampler_news news, const void* address, size_t size) {
    run_sites(news, address, size);
}

static bool remember(const void* block) {
    const size_t bucket = bucket_of(block);
    for (unsigned slot = 0; slot < SLOTS_PER_BUCKET; ++slot) {
        const void* was = NULL;
        if (__atomic_compare_exchange_n(&slots[slot][bucket], &was, block, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED)) {
            __atomic_fetch_or(&taken_slots[bucket], 1U << slot, __ATOMIC_RELAXED);
            return true;
        }
    }
    return false;
}

bool release(const void* block) {
    const size_t bucket = bucket_of(block);
    for (unsigned taken = __atomic_load_n(&taken_slots[bucket], __ATOMIC_RELAXED); taken && block;
         taken &= taken - 1) {
        const unsigned slot = __builtin_ctz(taken);
        if (__atomic_load_n(&slots[slot][bucket], __ATOMIC_RELAXED) == block) {
            __atomic_fetch_and(&taken_slots[bucket], ~(1U << slot), __ATOMIC_RELAXED);
            __atomic_store_n(&slots[slot][bucket], NULL, __ATOMIC_RELEASE);
            tell(NEWS_OF_FREE, block, 0);
            return true;
        }
    }
    return false;
}

void sample(enum sampler_news news, void* address, size_t size) {
    if (!thread.has_drawn && (!draw_next() || !is_due(size))) {
        return;
    }
    const uint64_t shift = thread.shift;
    if (!draw_next() || !address) {
        return;
    }
    if (news != NEWS_OF_BLOCK) {
        __atomic_store_n(&has_mappings, true, __ATOMIC_RELAXED);
    } else if (!remember(address)) {
        news = NEWS_OF_UNFOLLOWED_BLOCK;
    }
    run_sites(news | shift << NEWS_SHIFT, address, size);
}

static void before_fork(void) {
    seed_thread();
}

// Or else all children of a server would sample the same calls. Their blocks start afresh too: the
// copies of the parent's are freed like any that was not sampled.
static void in_child(void) {
    __atomic_store_n(&process_seed, next_random(), __ATOMIC_RELAXED);
    seed_thread();
    bytes_to_sample = 0;
    thread.has_drawn = false;
}

__attribute__((constructor)) static void follow_forks(void) {
    if (__register_atfork) {
        __register_atfork(before_fork, NULL, in_child, NULL);
    } else if (pthread_atfork) {
        pthread_atfork(before_fork, NULL, in_child);
    }
}
