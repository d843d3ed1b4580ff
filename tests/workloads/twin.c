// Built twice, as alpha and beta: the same addresses, but other names and frame sizes. Each is
// both a program and a plugin.
// alpha MS [COMMAND...]: spins; then, given a command, forks a child that spins and execs it.
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static FRAME void WORK(double ms) {
    char locals[FRAME_BYTES];
    KEEP(locals);
    spin(ms);
}

FRAME void twin_run(double ms) {
    WORK(ms);
}

int main(int argc, char** argv) {
    const int ms = number_at(argc, argv, 1);
    twin_run(ms);
    if (argc > 2 && fork() == 0) {
        twin_run(ms);
        execvp(argv[2], argv + 2);
        check(0, argv[2]);
    }
    int status = 0;
    wait(&status);
    return status != 0;
}
