// choices [ANYTHING]: makes two choices over and over, each always the same way, and with an
// argument both the other way. It includes nothing, so that it builds for any CPU.
#define OPAQUE __attribute__((noinline))
#define MIX(x) ((x) = ((x) ^ (x) >> 7) * 2654435761u)
#define STIR(x) (MIX(x), MIX(x), MIX(x), MIX(x), MIX(x), MIX(x), x)

volatile int choices[3];
volatile unsigned sink;

OPAQUE void yes(int choice) {
    sink = choice;
}

OPAQUE void no(int choice) {
    sink = -choice;
}

// Only discriminators tell the two arms apart.
static inline __attribute__((always_inline)) unsigned choose(int which, unsigned x) {
    return choices[which] ? (yes(which), STIR(x)) : (no(which), x += sink, STIR(x) + 1);
}

// And only inline contexts, with their own discriminators, the two choices.
OPAQUE unsigned choose_twice(unsigned x) {
    return choose(2, choose(1, x));
}

OPAQUE unsigned quick(unsigned x) {
    return STIR(x);
}

OPAQUE unsigned slow(unsigned x) {
    sink = x;
    do {
        MIX(x);
    } while (sink);
    return x;
}

OPAQUE unsigned forward(unsigned x) {
    return quick(x + sink);
}

unsigned (*volatile handler)(unsigned) = quick;

OPAQUE unsigned dispatch(unsigned x) {
    return handler(x) + 1;
}

// It is vectorized, which gives its lines duplication factors.
void add_all(unsigned* restrict to, const unsigned* from, int count) {
    for (int i = 0; i < count; ++i) {
        to[i] += from[i];
    }
}

int main(int count, char** arguments) {
    choices[1] = count == 1;
    choices[2] = count != 1;
    unsigned x = (unsigned char)arguments[0][0];
    for (int i = 0; i < 15000000; ++i) {
        x = dispatch(choose_twice(x));
    }
    sink = x;
    return 0;
}
