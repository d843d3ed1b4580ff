// gaps FRAMES MS: spins on the cycle counter below that many frames, and prints every pause that it
// feels, as "START LENGTH" in nanoseconds.
#include <stdint.h>
#include <x86intrin.h>

#include "spin.h"

// The first half second is not noted: profilers are still starting then.
enum { kMostGaps = 1 << 18, kShortestGapNs = 300, kWarmUpMs = 500 };

static struct { uint64_t start, length; } gaps[kMostGaps];
static double cycles_per_ns;

static FRAME int note_gaps(int ms) {
    const uint64_t shortest = (uint64_t)(kShortestGapNs * cycles_per_ns);
    const uint64_t begin = __rdtsc() + (uint64_t)(kWarmUpMs * 1e6 * cycles_per_ns);
    const uint64_t end = begin + (uint64_t)(ms * 1e6 * cycles_per_ns);
    int count = 0;
    for (uint64_t before = __rdtsc(); before < end && count < kMostGaps;) {
        const uint64_t now = __rdtsc();
        if (now - before > shortest && before > begin) {
            gaps[count].start = before - begin;
            gaps[count++].length = now - before;
        }
        before = now;
    }
    return count;
}

static FRAME int descend(int frames, int ms) {
    char locals[32];
    KEEP(locals);
    return frames > 1 ? descend(frames - 1, ms) : note_gaps(ms);
}

int main(int argc, char** argv) {
    // Page faults would count as pauses.
    memset(gaps, 1, sizeof gaps);
    const double start_ms = wall_ms();
    const uint64_t start = __rdtsc();
    spin(20);
    cycles_per_ns = (double)(__rdtsc() - start) / ((wall_ms() - start_ms) * 1e6);

    // _start, two of libc's, main and note_gaps are frames too.
    const int count = descend(number_at(argc, argv, 1) - 5, number_at(argc, argv, 2));
    for (int i = 0; i < count; i++) {
        printf("%.0f %.0f\n", (double)gaps[i].start / cycles_per_ns,
               (double)gaps[i].length / cycles_per_ns);
    }
    return 0;
}
