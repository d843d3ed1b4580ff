// waits sleep N MS: sleeps N times for MS, and prints how many microseconds that took.
// waits pingpong N ROUNDS: two processes pass a byte to and fro N times, each counting to ROUNDS
//   before it answers. Prints how many microseconds that took.
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static FRAME void nap(int ms) {
    usleep(ms * 1000);
}

static FRAME void answer(int from, int to, int times, int rounds) {
    for (char byte = 0; times > 0; times--) {
        check(read(from, &byte, 1) == 1, "read");
        burn(rounds);
        check(write(to, &byte, 1) == 1, "write");
    }
}

static void ping_pong(int times, int rounds) {
    int ping[2], pong[2];
    check(pipe(ping) == 0 && pipe(pong) == 0 && write(ping[1], "", 1) == 1, "pipe");
    if (fork() == 0) {
        answer(pong[0], ping[1], times, rounds);
        _exit(0);
    }
    answer(ping[0], pong[1], times, rounds);
    wait(NULL);
}

int main(int argc, char** argv) {
    check(argc == 4, "usage: waits sleep N MS | pingpong N ROUNDS");
    const int times = number_at(argc, argv, 2);
    const double start_ms = wall_ms();
    if (strcmp(argv[1], "pingpong") == 0) {
        ping_pong(times, number_at(argc, argv, 3));
    } else {
        for (int i = 0; i < times; i++) {
            nap(number_at(argc, argv, 3));
        }
    }
    printf("%.0f\n", (wall_ms() - start_ms) * 1000);
    return 0;
}
