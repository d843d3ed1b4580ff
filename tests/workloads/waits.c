// waits sleep N MS: sleeps N times for MS, and prints how many microseconds that took.
// waits burst N MS: waits very briefly N times, then sleeps for MS. Prints the sleep's
// microseconds. waits threads N MS: N threads and the main one all sleep for MS. waits pingpong N
// ROUNDS: two processes pass a byte to and fro N times, each counting to ROUNDS
//   before it answers. Prints how many microseconds that took.
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static FRAME void nap(int ms) {
    usleep(ms * 1000);
}

static FRAME void blink(void) {
    usleep(1);
}

static FRAME void* napping_thread(void* ms) {
    nap(*(int*)ms);
    return NULL;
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
    check(argc == 4, "usage: waits sleep|burst|threads|pingpong N AMOUNT");
    const int times = number_at(argc, argv, 2);
    int amount = number_at(argc, argv, 3);
    double start_ms = wall_ms();
    if (strcmp(argv[1], "pingpong") == 0) {
        ping_pong(times, amount);
    } else if (strcmp(argv[1], "burst") == 0) {
        prctl(PR_SET_TIMERSLACK, 10000);
        for (int i = 0; i < times; i++) {
            blink();
        }
        start_ms = wall_ms();
        nap(amount);
    } else if (strcmp(argv[1], "threads") == 0) {
        for (int i = 0; i < times; i++) {
            pthread_t thread;
            check(pthread_create(&thread, NULL, napping_thread, &amount) == 0, "pthread_create");
        }
        nap(amount);
    } else {
        for (int i = 0; i < times; i++) {
            nap(amount);
        }
    }
    printf("%.0f\n", (wall_ms() - start_ms) * 1000);
    return 0;
}
