// Holds what marks a Perl, of the version MINOR and with the build's OPTIONS.
#include "tests/workloads/spin.h"

#ifndef MINOR
#define MINOR 30
#define OPTIONS ""
#endif

const unsigned char PL_revision = 5, PL_version = MINOR, PL_subversion = 1;
const char PL_bincompat_options[] = OPTIONS;

FRAME void Perl_runops_standard(void) {
    FOR_CPU_MS(100) {
        burn(10000);
    }
}

int main(void) {
    Perl_runops_standard();
    return 0;
}
