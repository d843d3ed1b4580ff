// recursion deep MS FRAMES: spins at the end of a stack of FRAMES frames in all, and prints those
//   between main and spin.
// recursion tree MS: walks at random through a binary call tree 16 deep. The leaf's name tells how
//   many of the turns went right, so a stack pieced together from two walks shows.
// recursion drift MS: changes the inner turns and the depth at random, under one leaf. The leaf's
//   caller is named as in `tree`.
#include <stdint.h>

#include "spin.h"

// _start, two of libc's, main and spin.
enum { kOtherFrames = 5, kTreeDepth = 16, kDriftDepth = 400 };

typedef void Step(int turns_left);
static Step left, right;

static unsigned char turns[1 << 14];
static void (*leaf)(double);
static double leaf_ms;

INLINED void descend(int turns_left) {
    if (turns_left == 0) {
        leaf(leaf_ms);
    } else if (turns[turns_left - 1]) {
        right(turns_left - 1);
    } else {
        left(turns_left - 1);
    }
}

// The two differ in frame size, so one's rule does not unwind the other.
static FRAME void left(int turns_left) {
    descend(turns_left);
}

static FRAME void right(int turns_left) {
    char locals[40];
    KEEP(locals);
    descend(turns_left);
}

#define TREE_LEAF(remainder)                              \
    static FRAME void rights_##remainder(double unused) { \
        (void)unused;                                     \
        burn(50000);                                      \
    }
TREE_LEAF(0)
TREE_LEAF(1)
TREE_LEAF(2)

static FRAME void rest(void) {
    burn(50000);
}

#define DRIFT_CALLER(remainder)                           \
    static FRAME void drifts_##remainder(double unused) { \
        (void)unused;                                     \
        rest();                                           \
    }
DRIFT_CALLER(0)
DRIFT_CALLER(1)
DRIFT_CALLER(2)

// Returns how many go right.
static int choose_turns(int count) {
    static uint64_t state = 1;
    int rights = 0;
    for (int i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        turns[i] = state >> 63;
        rights += turns[i];
    }
    return rights;
}

// The first turn is the last of `turns`, so the outer ones often stay as they are.
static int drift(int depth) {
    void (*const callers[])(double) = {drifts_0, drifts_1, drifts_2};
    const int kept = rand() % (depth + 1);
    const int fresh = rand() % (kDriftDepth - kept + 1);
    memmove(turns + fresh, turns + depth - kept, kept);
    int rights = choose_turns(fresh);
    for (int i = fresh; i < fresh + kept; i++) {
        rights += turns[i];
    }
    leaf = callers[rights % 3];
    return fresh + kept;
}

int main(int argc, char** argv) {
    const int ms = number_at(argc, argv, 2);
    const int depth = number_at(argc, argv, 3) - kOtherFrames;
    if (argc == 3 && strcmp(argv[1], "tree") == 0) {
        void (*const leaves[])(double) = {rights_0, rights_1, rights_2};
        FOR_CPU_MS(ms) {
            leaf = leaves[choose_turns(kTreeDepth) % 3];
            descend(kTreeDepth);
        }
    } else if (argc == 3 && strcmp(argv[1], "drift") == 0) {
        int turn_count = 0;
        FOR_CPU_MS(ms) {
            descend(turn_count = drift(turn_count));
        }
    } else if (depth > 0 && depth <= (int)sizeof turns && strcmp(argv[1], "deep") == 0) {
        choose_turns(depth);
        leaf = spin;
        leaf_ms = ms;
        descend(depth);
        for (int i = depth - 1; i >= 0; i--) {
            fputs(turns[i] ? "right;" : "left;", stdout);
        }
    } else {
        fputs("usage: recursion deep MS FRAMES | tree MS | drift MS\n", stderr);
        return 2;
    }
    return 0;
}
