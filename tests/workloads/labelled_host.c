// labelled_host LIBRARY ARGUMENT...: runs the library's main. It has no labels of its own.
#include <dlfcn.h>

#include "spin.h"

int main(int argc, char** argv) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return ((int (*)(int, char**))dlsym(library, "main"))(argc - 1, argv + 1);
}
