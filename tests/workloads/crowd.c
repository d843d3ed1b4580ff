// More of something than a recorder may expect.
//   crowd sleepers N      prints the pids of N sleeping processes; every other one is an orphan
//   crowd forks N ...     N children in turn, each busy for 1 ms. Further arguments are ignored.
//   crowd plugins N MS    loads ./0.so to ./(N-1).so, makes the file `ready`, and then runs each in
//                         turn for 1 ms, until MS have passed
//   crowd mappings N MS   N executable mappings, and then MS of work while they keep changing
//   crowd idlers N MS     N sleeping threads; makes the file `ready`, and then works for MS
//   crowd threads N       N threads in turn, each busy for 1 ms
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { kLongEnoughSeconds = 60 };

static int count, ms;

static FRAME void run_sleepers(void) {
    for (int i = 0; i < count; i++) {
        const pid_t child = fork();
        check(child >= 0, "fork");
        if (child == 0) {
            if (i % 2 == 0 || fork() == 0) {
                dprintf(STDOUT_FILENO, "%d\n", getpid());
                sleep(kLongEnoughSeconds);
            }
            _exit(0);
        }
        if (i % 2 == 1) {
            waitpid(child, NULL, 0);
        }
    }
    sleep(kLongEnoughSeconds);
}

static FRAME void run_forks(void) {
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            spin(1);
            _exit(0);
        }
        wait(NULL);
    }
}

static void* idle(void* unused) {
    sleep(kLongEnoughSeconds);
    return unused;
}

static FRAME void run_idlers(void) {
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        check(pthread_create(&thread, NULL, idle, NULL) == 0, "pthread_create");
    }
    close(creat("ready", 0600));
    spin(ms);
}

static FRAME void* work_briefly(void* unused) {
    spin(1);
    return unused;
}

static FRAME void run_threads(void) {
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        check(pthread_create(&thread, NULL, work_briefly, NULL) == 0, "pthread_create");
        pthread_join(thread, NULL);
    }
}

static FRAME void run_plugins(void) {
    void (**runs)(double) = calloc(count, sizeof *runs);
    for (int i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, "./%d.so", i);
        void* plugin = dlopen(path, RTLD_NOW);
        check(plugin != NULL, path);
        runs[i] = (void (*)(double))dlsym(plugin, "twin_run");
    }
    close(creat("ready", 0600));
    int turn = 0;
    FOR_CPU_MS(ms) {
        runs[turn++ % count](1);
    }
    free(runs);
}

static FRAME void run_mappings(void) {
    const int page = getpagesize();
    char* area = mmap(NULL, 2L * page * count, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int program = open("/proc/self/exe", O_RDONLY);
    check(area != MAP_FAILED && program >= 0, "mmap");
    // From the top down, as the kernel places them.
    for (long i = count - 1; i >= 0; i--) {
        check(mprotect(area + 2L * page * i, page, PROT_READ | PROT_EXEC) == 0, "mprotect");
        burn(20000);
    }
    long turn = 0;
    FOR_CPU_MS(ms) {
        const int is_file = turn / count % 2 == 0;
        check(mmap(area + 2L * page * (turn++ % count), page, PROT_READ | PROT_EXEC,
                   MAP_PRIVATE | MAP_FIXED | (is_file ? 0 : MAP_ANONYMOUS), is_file ? program : -1,
                   0) != MAP_FAILED,
              "mmap");
        spin(0.05);
    }
}

int main(int argc, char** argv) {
    static const struct Mode kModes[] = {
        MODE(sleepers), MODE(forks), MODE(plugins), MODE(mappings), MODE(idlers),
        MODE(threads),  {0}};
    count = number_at(argc, argv, 2);
    ms = number_at(argc, argv, 3);
    choose_mode(kModes, argc, argv)();
    return 0;
}
