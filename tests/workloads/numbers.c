// numbers gmp|blas MS: spins in GMP's or OpenBLAS's assembly, which has no unwind data.
#include <gmp.h>

#include "spin.h"

enum { kSide = 200 };

// NOLINTNEXTLINE(readability-identifier-naming): Fortran's name
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*,
            const double*, const int*, const double*, const int*, const double*, double*,
            const int*);
// NOLINTNEXTLINE(readability-identifier-naming)
void sgemm_(const char*, const char*, const int*, const int*, const int*, const float*,
            const float*, const int*, const float*, const int*, const float*, float*, const int*);

static int ms;

// Of many sizes, as each has its own algorithm.
static FRAME void run_gmp(void) {
    mpz_t x, y, z;
    mpz_inits(x, y, z, NULL);
    unsigned long turn = 0;
    FOR_CPU_MS(ms) {
        mpz_ui_pow_ui(x, 3, 200UL << turn++ % 10);
        mpz_mul(y, x, x);
        mpz_add_ui(y, y, 12345);
        mpz_tdiv_q(z, y, x);
        mpz_sqrt(z, x);
        mpz_gcd(z, z, x);
    }
}

static FRAME void run_blas(void) {
    static double wide[3][kSide * kSide];
    static float narrow[3][kSide * kSide];
    const int n = kSide;
    const double one = 1;
    const float narrow_one = 1;
    FOR_CPU_MS(ms) {
        dgemm_("N", "T", &n, &n, &n, &one, wide[0], &n, wide[1], &n, &one, wide[2], &n);
        sgemm_("T", "N", &n, &n, &n, &narrow_one, narrow[0], &n, narrow[1], &n, &narrow_one,
               narrow[2], &n);
    }
}

static const struct Mode kModes[] = {MODE(gmp), MODE(blas), {0}};

int main(int argc, char** argv) {
    ms = number_at(argc, argv, 2);
    choose_mode(kModes, argc, argv)();
    return 0;
}
