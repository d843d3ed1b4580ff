// impostor MS: spins below a function whose return address follows a call of another function.
#include "spin.h"

static void* elsewhere;

static FRAME void note_return_address(void) {
    elsewhere = __builtin_return_address(0);
}

static FRAME void overwrite_return_address(void** frame) {
    frame[1] = elsewhere;
}

static FRAME void impostor(int ms) {
    overwrite_return_address(__builtin_frame_address(0));
    spin(ms);
    _Exit(0);
}

int main(int argc, char** argv) {
    note_return_address();
    impostor(number_at(argc, argv, 1));
    return 0;
}
