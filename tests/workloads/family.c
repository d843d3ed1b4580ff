// Processes that a recorder must find.
//   family breeding MS       forks a child each millisecond, and keeps the latest, until the file
//                            `stop` appears. Then each spins for MS, and it prints their number.
//   family renamed MS NAME   a thread takes the name and spins, and then the process does
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { kMostChildren = 150 };

static int ms;
static const char* name;

static FRAME void run_breeding(void) {
    int gate[2];
    check(pipe(gate) == 0, "pipe");
    pid_t children[kMostChildren] = {0};
    for (int born = 0; access("stop", F_OK) != 0; born++, usleep(1000)) {
        pid_t* child = &children[born % kMostChildren];
        if (*child) {
            kill(*child, SIGKILL);
            waitpid(*child, NULL, 0);
        }
        *child = fork();
        check(*child >= 0, "fork");
        if (*child == 0) {
            char nothing = 0;
            close(gate[1]);
            check(read(gate[0], &nothing, 1) == 0, "read");
            spin(ms);
            _exit(0);
        }
    }
    close(gate[1]);
    int survivors = 0;
    while (wait(NULL) > 0) {
        survivors++;
    }
    printf("%d\n", survivors);
}

static FRAME void* as_thread(void* unused) {
    check(prctl(PR_SET_NAME, name) == 0, "prctl");
    spin(ms);
    return unused;
}

static FRAME void run_renamed(void) {
    pthread_t thread;
    check(pthread_create(&thread, NULL, as_thread, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
    check(prctl(PR_SET_NAME, name) == 0, "prctl");
    spin(ms);
}

static const struct Mode kModes[] = {MODE(breeding), MODE(renamed), {0}};

int main(int argc, char** argv) {
    ms = number_at(argc, argv, 2);
    name = argc > 3 ? argv[3] : "";
    choose_mode(kModes, argc, argv)();
    return 0;
}
