// Overloads that take turns: with a symbol, local to the file, and inlined without any.
namespace shop {

#define SPIN(steps)                            \
    for (int step = 0; step < (steps); ++step) \
    __asm__ volatile("")

__attribute__((noinline)) void price(int /*item*/) {
    SPIN(300'000);
}

__attribute__((noinline)) void price(const char* /*name*/) {
    SPIN(100'000);
}

template <typename Number>
__attribute__((noinline)) Number round(Number value) {
    SPIN(100'000);
    return value;
}

__attribute__((always_inline)) static inline void tax(int /*rate*/) {
    SPIN(100'000);
}

__attribute__((always_inline)) static inline void tax(double /*rate*/) {
    SPIN(100'001);
}

}  // namespace shop

int main() {
    for (int round = 0; round < 1000; ++round) {
        shop::price(round);
        shop::price("");
        shop::tax(shop::round(round));
        shop::tax(1.0);
    }
}
