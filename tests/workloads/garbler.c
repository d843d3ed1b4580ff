// Preloaded into erecord, it spoils a word in one of $GARBLE_ONE_IN reads of a process's memory.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long spoiled;

static uint64_t garbage(uint64_t old, uint64_t address) {
    const uint64_t choices[] = {0,
                                UINT64_MAX,
                                address,  // a cycle
                                old + 8,
                                old ^ (uint64_t)1 << random() % 64,
                                (uint64_t)random() << 33 ^ random()};
    return choices[random() % (sizeof choices / sizeof *choices)];
}

ssize_t pread(int file, void* to, size_t bytes, off_t address) {
    const ssize_t got = syscall(SYS_pread64, file, to, bytes, address);
    const int is_memory = address > UINT32_MAX;
    if (got > 0 && is_memory && random() % strtol(getenv("GARBLE_ONE_IN"), NULL, 10) == 0) {
        const size_t size = got < 8 ? got : 8;
        char* place = (char*)to + random() % (got / size) * size;
        uint64_t word = 0;
        memcpy(&word, place, size);
        word = garbage(word, address);
        memcpy(place, &word, size);
        ++spoiled;
    }
    return got;
}

__attribute__((destructor)) static void report(void) {
    fprintf(stderr, "spoiled %ld\n", spoiled);
}
