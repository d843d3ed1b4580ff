// fibers MODE MS [N]: spins for MS milliseconds on a stack of its own making, or on a damaged one.
#include <dlfcn.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

enum { kStackBytes = 64 << 10 };

static int ms;
static int parameter;
static ucontext_t outside, inside;

// In frames.S.
void enter_with_zero(void (*function)(void), char* stack_end);

// With N it comes from the heap, and so ends anywhere in a page.
static char* make_stack_end(void) {
    char* stack = parameter ? calloc(1, kStackBytes)
                            : mmap(NULL, kStackBytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(stack && stack != MAP_FAILED, "a stack");
    return stack + kStackBytes;
}

static void make_fiber(void (*function)(void), char* stack_end) {
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack_end - kStackBytes, .ss_size = kStackBytes};
    inside.uc_link = &outside;
    makecontext(&inside, function, 0);
}

static FRAME void fiber(void) {
    spin(ms);
    _exit(0);
}

static FRAME void run_context(void) {
    make_fiber(fiber, make_stack_end());
    swapcontext(&outside, &inside);
}

static FRAME void run_zero(void) {
    enter_with_zero(fiber, make_stack_end());
}

#ifndef WITHOUT_BOOST
static FRAME void run_boost(void) {
    void* boost = dlopen("libboost_context.so.1.74.0", RTLD_NOW);
    boost = boost ? boost : dlopen("libboost_context.so.1.83.0", RTLD_NOW);
    check(boost != NULL, "libboost_context");
    void* (*make)(char*, size_t, void (*)(void)) = dlsym(boost, "make_fcontext");
    void (*jump)(void*, void*) = dlsym(boost, "jump_fcontext");
    jump(make(make_stack_end(), kStackBytes, fiber), NULL);
}
#endif

static FRAME void yields_once(void) {
    swapcontext(&inside, &outside);
}

// The time goes to entering, leaving and ending fibers.
static FRAME void run_switching(void) {
    char* stack_end = make_stack_end();
    FOR_CPU_MS(ms) {
        for (int i = 0; i < 200; i++) {
            make_fiber(yields_once, stack_end);
            swapcontext(&outside, &inside);
            swapcontext(&outside, &inside);
        }
    }
}

static FRAME void overflow(size_t bytes) {
    explicit_bzero((char*)__builtin_frame_address(0) + sizeof(void*), bytes);
    spin(ms);
    _exit(0);
}

static FRAME void loses_return_address(void) {
    overflow(sizeof(void*));
}

static FRAME void run_damaged_fiber(void) {
    make_fiber(loses_return_address, make_stack_end());
    swapcontext(&outside, &inside);
}

static FRAME void run_damaged(void) {
    loses_return_address();
}

// The zero lies at the end of a page, and the next return address well above it.
static FRAME void zero_at_page_end(void) {
    char room[3 * 4096];
    memset(room, 0, sizeof room);
    enter_with_zero(fiber, room + 2 * 4096L - (size_t)room % 4096);
}

// On arm64 a return address lies below its own frame's locals.
static FRAME void calls_zero_at_page_end(void) {
    zero_at_page_end();
}

static FRAME void run_false_root(void) {
    make_fiber(calls_zero_at_page_end, make_stack_end());
    parameter ? zero_at_page_end() : (void)swapcontext(&outside, &inside);
}

// No caller is left above it. With the parameter 1, the zero lies at the end of a page.
static FRAME void run_wiped(void) {
    extern void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier): libc's name
    char* room =
        __builtin_alloca(parameter ? 4096 + (size_t)__builtin_frame_address(0) % 4096 : 16);
    overflow((char*)__libc_stack_end - room);
}

int main(int argc, char** argv) {
    const struct Mode modes[] = {MODE(context),       MODE(zero),
                                 MODE(switching),     MODE(damaged),
                                 MODE(damaged_fiber), MODE(false_root),
#ifndef WITHOUT_BOOST
                                 MODE(boost),
#endif
                                 MODE(wiped),         {0}};
    ms = number_at(argc, argv, 2);
    parameter = number_at(argc, argv, 3);
    choose_mode(modes, argc, argv)();
    return 0;
}
