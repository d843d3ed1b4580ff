// restarts_python COUNT starts and ends a Python so many times. Each spins in a function job_N.
#include <stdio.h>
#include <stdlib.h>

void Py_Initialize(void);
void Py_Finalize(void);
int PyRun_SimpleStringFlags(const char* code, void* flags);

int main(int argc, char** argv) {
    int status = argc != 2;
    for (int n = 0; status == 0 && n < atoi(argv[1]); ++n) {
        char code[512];
        snprintf(code, sizeof(code),
                 "import time\n"
                 "def job_%d():\n"
                 "    left = 0.1\n"
                 "    while left > 0:\n"
                 "        start = time.process_time()\n"
                 "        for _ in range(1000): pass\n"
                 "        left -= min(time.process_time() - start, 0.001)\n"
                 "job_%d()",
                 n, n);
        Py_Initialize();
        status = PyRun_SimpleStringFlags(code, NULL);
        Py_Finalize();
    }
    return status != 0;
}
