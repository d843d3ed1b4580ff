// small_jit MS: runs generated code that keeps no frame pointer, and then other code in its place.
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

// In generated.S. Each calls function(ms) through one more generated function, which counts first.
typedef void Generated(void (*function)(double), double ms);
extern const char kSmallFrames[], kLargeFrames[];

enum { kCodeBytes = 128, kPlace = 4096, kPageBytes = 64 << 10 };

// Generated code can be read only while it is there, and a busy machine delays the recorder.
INLINED void run(char* pages, const char* code, int ms) {
    memcpy(pages + kPlace, code, kCodeBytes);
    __builtin___clear_cache(pages, pages + kPageBytes);
    FOR_CPU_MS(ms) {
        ((Generated*)(pages + kPlace))(spin, 1);
    }
    usleep(400000);
}

static FRAME void with_small_frames(char* pages, int ms) {
    KEEP(__builtin_frame_address(0));
    run(pages, kSmallFrames, ms);
}

static FRAME void with_large_frames(char* pages, int ms) {
    KEEP(__builtin_frame_address(0));
    run(pages, kLargeFrames, ms);
}

int main(int argc, char** argv) {
    char* pages = mmap(NULL, kPageBytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(pages != MAP_FAILED, "mmap");
    with_small_frames(pages, number_at(argc, argv, 1));
    with_large_frames(pages, number_at(argc, argv, 1));
    return 0;
}
