// labelled MODE MS: work under request labels. Built as a library, it is run by labelled_host.
#include <erecord/labels.h>
#include <sys/wait.h>

#include "spin.h"

static int ms;

// In labelled_second.c, which has its own copy of the header's functions.
void set_tenant(const char* tenant);

static void set(const char* key, const char* value) {
    check(erecord_set_label(key, value) == 0, key);
}

#define WORK(name)                          \
    static FRAME void name(double length) { \
        spin(length);                       \
    }
WORK(search)
WORK(checkout)
WORK(bare)

static void* serve(void* unused) {
    for (int request = 0; request < 10; request++) {
        set_tenant("acme");
        set("route", "/search");
        search(ms * 0.07);
        set("route", "/checkout");
        erecord_remove_label("tenant");
        checkout(ms * 0.03);
        erecord_clear_labels();
        bare(ms * 0.02);
    }
    return unused;
}

// The main thread has a label of its own, which the other must not show.
static void run_routes(void) {
    pthread_t thread;
    set("route", "/main");
    check(pthread_create(&thread, NULL, serve, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

// The child brings a key that its parent never had.
static void run_fork(void) {
    set("route", "/parent");
    if (fork() == 0) {
        serve(NULL);
        exit(0);
    }
    int status = 0;
    check(wait(&status) > 0 && status == 0, "child");
}

static void run_many(void) {
    set("route", "/search");
    // The cap holds once the recorder has read the key's name.
    set("request", "first");
    search(ms / 3.0);
    for (int request = 0; request < 1500; request++) {
        char value[16];
        snprintf(value, sizeof(value), "r%d", request);
        set("request", value);
        search(ms / 1500.0);
    }
}

static void run_odd(void) {
    char text[300] = {0};
    memset(text, 'x', sizeof(text) - 1);
    check(erecord_set_label(text, "") < 0 && errno == EINVAL, "a long key");
    set("long", text);
    set("bytes", "\xff<\n\"");
    set("filler", text);
    set("route", "stale");
    check(erecord_set_label("route", text) < 0 && errno == ENOSPC, "a full record");
    erecord_remove_label("filler");
    for (int key = 4; key < 64; key++) {
        erecord_remove_label(text);
        snprintf(text, sizeof(text), "%064d", key);
        set(text, "last");
    }
    check(erecord_set_label("one more", "") < 0 && errno == ENOSPC, "too many keys");
    check(erecord_set_span((const uint8_t*)"0123456789abcdef", (const uint8_t*)"ABCDEFGH") == 0,
          "span");
    search(ms);
}

static FRAME void nap(void) {
    usleep(ms * 100);
}

static FRAME void touch(void) {
    const size_t bytes = 1 << 20;
    char* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED, "mmap");
    memset(memory, 1, bytes);
    munmap(memory, bytes);
}

static void run_events(void) {
    for (int request = 0; request < 10; request++) {
        set("route", "/nap");
        nap();
        set("route", "/touch");
        touch();
    }
}

static void run_second_context(void) {
    check(erecord_labels_map() != NULL, "mmap");
    check(erecord_set_label("route", "/search") < 0 && errno == EBUSY, "a second context");
    check(!otel_thread_ctx_v1, "the other's pointer");
}

int main(int argc, char** argv) {
    const struct Mode modes[] = {MODE(routes), MODE(fork),           MODE(many), MODE(odd),
                                 MODE(events), MODE(second_context), {0}};
    ms = number_at(argc, argv, 2);
    choose_mode(modes, argc, argv)();
    return 0;
}
