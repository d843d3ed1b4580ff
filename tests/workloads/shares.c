// shares MS: spends 60%, 30% and 10% of its time in three functions, the second of them inlined.
// Built with OTHER_BUILD, it has other names at the same addresses.
#include "spin.h"

#ifdef OTHER_BUILD
#define sixty impostor_a
#define thirty impostor_b
#define ten impostor_c
#endif

static FRAME void sixty(void) {
    spin(60);
}

INLINED void thirty(void) {
    spin(30);
}

static FRAME void ten(void) {
    spin(10);
}

int main(int argc, char** argv) {
    FOR_CPU_MS(number_at(argc, argv, 1)) {
        sixty();
        thirty();
        ten();
    }
    return 0;
}
