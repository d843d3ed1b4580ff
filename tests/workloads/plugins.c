// plugins TURNS MS ALPHA BETA: loads, runs and unloads two plugins in turn, at one address. The
// host's frame tells which of them was really running.
#include <dlfcn.h>

#include "spin.h"

INLINED void run_plugin(const char* path, int ms) {
    static void (*first)(double);
    void* plugin = dlopen(path, RTLD_NOW);
    check(plugin != NULL, path);
    void (*run)(double) = (void (*)(double))dlsym(plugin, "twin_run");
    first = first ? first : run;
    check(run && run == first, "the plugins do not share an address");
    run(ms);
    dlclose(plugin);
}

static FRAME void host_alpha(const char* path, int ms) {
    run_plugin(path, ms);
}

static FRAME void host_beta(const char* path, int ms) {
    run_plugin(path, ms);
}

int main(int argc, char** argv) {
    check(argc == 5, "usage: plugins TURNS MS ALPHA BETA");
    for (int turn = 0; turn < number_at(argc, argv, 1); turn++) {
        host_alpha(argv[3], number_at(argc, argv, 2));
        host_beta(argv[4], number_at(argc, argv, 2));
    }
    return 0;
}
