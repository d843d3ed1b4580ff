// Holds what marks a Python, of a version that does not exist.
#include "tests/workloads/spin.h"

const unsigned long Py_Version = 0x036300f0;

FRAME void PyEval_EvalFrameEx(void) {
    FOR_CPU_MS(200) {
        burn(10000);
    }
}

int main(void) {
    PyEval_EvalFrameEx();
    return 0;
}
