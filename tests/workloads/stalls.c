// A server whose threads each wait for one cause, and time that by their own clocks.
//   stalls [NAME...]  prints, for each waiting function: NAME COUNT TOTAL_NS P99_NS LONGEST_NS
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))
#define MS 1000000LL
#define ROUNDS 20
#define NAPS 3000
#define MOST_WAITS 16384
#define READ_BYTES (8 << 20)

static void require(int holds, const char* what) {
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void pause_ns(int64_t length) {
    nanosleep(&(struct timespec){length / (1000 * MS), length % (1000 * MS)}, NULL);
}

static int64_t length_of(int round) {
    return (10 + round) * MS;
}

static void take_byte(int from) {
    char byte;
    require(read(from, &byte, 1) == 1, "read");
}

static void give_byte(int to) {
    require(write(to, "", 1) == 1, "write");
}

pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_answer = PTHREAD_COND_INITIALIZER;
static int answers, pipe_ends[2], work_ends[2], child_ends[2], connection[2], poller, faults, file;
static atomic_int rounds_held;
static char *pages, *buffer;

static APART void rebuild_table(int round) {
    pthread_mutex_lock(&table_lock);
    atomic_store(&rounds_held, round + 1);
    const int64_t end =
        clock_ns(CLOCK_MONOTONIC) + (round == ROUNDS / 2 ? 400 * MS : length_of(round));
    while (clock_ns(CLOCK_MONOTONIC) < end) {
        pause_ns(2 * MS);
    }
    pthread_mutex_unlock(&table_lock);
}

static APART void await_holder(int round) {
    while (atomic_load(&rounds_held) <= round) {
        pause_ns(MS / 10);
    }
}

static APART void for_lock(int round) {
    (void)round;
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
}

static APART void answer(int round) {
    pause_ns(length_of(round));
    pthread_mutex_lock(&queue_lock);
    answers++;
    pthread_mutex_unlock(&queue_lock);
    pthread_cond_signal(&has_answer);
}

static APART void for_condition(int round) {
    pthread_mutex_lock(&queue_lock);
    while (answers <= round) {
        pthread_cond_wait(&has_answer, &queue_lock);
    }
    pthread_mutex_unlock(&queue_lock);
}

static APART void for_disk(int round) {
    (void)round;
    require(pread(file, buffer, READ_BYTES, 0) == READ_BYTES, "pread");
}

static void make_file(int round) {
    if (round == 0) {
        buffer = aligned_alloc(getpagesize(), READ_BYTES);
        memset(buffer, 1, READ_BYTES);
        file = open(".", O_TMPFILE | O_RDWR | O_DIRECT, 0600);
        require(write(file, buffer, READ_BYTES) == READ_BYTES, "a file for direct reads");
    }
}

static char* page_of(int round) {
    return pages + (size_t)round * getpagesize();
}

static void register_pages(int round) {
    if (round == 0) {
        const size_t size = (size_t)ROUNDS * getpagesize();
        pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
        struct uffdio_register range = {.range = {(uintptr_t)pages, size},
                                        .mode = UFFDIO_REGISTER_MODE_MISSING};
        require(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0 &&
                    ioctl(faults, UFFDIO_REGISTER, &range) == 0,
                "userfaultfd");
    }
}

static APART void supply_page(int round) {
    pause_ns(length_of(round));
    struct uffdio_zeropage page = {.range = {(uintptr_t)page_of(round), getpagesize()}};
    ioctl(faults, UFFDIO_ZEROPAGE, &page);
}

static APART void for_page_fault(int round) {
    (void)*(volatile char*)page_of(round);
}

static void connect_ends(int round) {
    if (round == 0) {
        struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
        socklen_t size = sizeof(address);
        const int listener = socket(AF_INET, SOCK_STREAM, 0);
        connection[0] = socket(AF_INET, SOCK_STREAM, 0);
        require(bind(listener, (void*)&address, size) == 0 && listen(listener, 1) == 0 &&
                    getsockname(listener, (void*)&address, &size) == 0 &&
                    connect(connection[0], (void*)&address, size) == 0,
                "a loopback connection");
        connection[1] = accept(listener, NULL, NULL);
    }
}

static APART void send_reply(int round) {
    pause_ns(length_of(round));
    give_byte(connection[1]);
}

static APART void for_network(int round) {
    char byte = (char)round;
    require(recv(connection[0], &byte, 1, 0) == 1, "recv");
}

static APART void fill_pipe(int round) {
    pause_ns(length_of(round));
    require(write(pipe_ends[1], "", 1) == 1, "write");
}

static APART void for_pipe(int round) {
    char byte = (char)round;
    require(read(pipe_ends[0], &byte, 1) == 1, "read");
}

// The first is the longest by more than a busy machine adds to another.
static APART void for_sleep(int round) {
    const long length = round % 50 == 0 ? 5 * MS : MS / 5;
    nanosleep(&(struct timespec){0, round == 0 ? 50 * MS : length}, NULL);
}

// Before there are threads, as a fork makes them all wait for their memory.
static void fork_children(void) {
    for (int round = 0; round < ROUNDS; round++) {
        if (fork() == 0) {
            close(child_ends[1]);
            char own_round = 0;
            pause_ns(read(child_ends[0], &own_round, 1) == 1 ? length_of(own_round) : 0);
            _exit(0);
        }
    }
}

static void start_child(int round) {
    require(write(child_ends[1], &(char){(char)round}, 1) == 1, "write");
}

static APART void for_child(int round) {
    wait(&round);
}

static APART void post_work(int round) {
    pause_ns(length_of(round));
    give_byte(work_ends[1]);
}

static APART void for_polling(int round) {
    epoll_wait(poller, &(struct epoll_event){.data.fd = round}, 1, -1);
    take_byte(work_ends[0]);
}

static void share_one_cpu(int round) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof(cpus), &cpus);
    int first = 0;
    while (!CPU_ISSET(first, &cpus)) {
        first++;
    }
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    require(round != 0 || sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "sched_setaffinity");
}

static APART void hog_cpu(int round) {
    share_one_cpu(round);
    for (const int64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < start + 10 * MS;) {
    }
}

struct cause {
    const char* name;
    void (*wait)(int round);
    // The waiter's, before it starts its clock.
    void (*prepare)(int round);
    // Another thread's.
    void (*end)(int round);
    int rounds;
    int count;
    int64_t lengths[MOST_WAITS];
    pthread_barrier_t start;
};

static _Thread_local struct cause* own_cause;

static _Thread_local int statistics;

// Each rise of the scheduler's own count is one wait.
static APART void for_cpu(int round) {
    int64_t queued = -1;
    for (struct timespec ran = {0}; ran.tv_sec * 1000 * MS + ran.tv_nsec < 10 * MS * (round + 1);) {
        char text[80] = {0};
        const int64_t now = pread(statistics, text, sizeof(text) - 1, 0) > 0
                                ? strtoll(strchr(text, ' '), NULL, 10)
                                : 0;
        if (now != queued && queued >= 0 && own_cause->count < MOST_WAITS) {
            own_cause->lengths[own_cause->count++] = now - queued;
        }
        queued = now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ran);
    }
}

static struct cause causes[11];

struct times {
    int64_t off_cpu, queued;
};

static struct times own_times(void) {
    for (;;) {
        char before[80] = {0};
        char after[80] = {0};
        require(pread(statistics, before, sizeof(before) - 1, 0) > 0, "schedstat");
        const int64_t on_cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        const int64_t off_cpu = clock_ns(CLOCK_MONOTONIC) - on_cpu;
        require(pread(statistics, after, sizeof(after) - 1, 0) > 0, "schedstat");
        if (strcmp(strchr(before, ' '), strchr(after, ' ')) == 0) {
            return (struct times){off_cpu, strtoll(strchr(after, ' '), NULL, 10)};
        }
    }
}

// A millisecond or more in the run queue is a wait of its own.
static int64_t waited_since(struct times before) {
    const struct times now = own_times();
    const int64_t queued = now.queued - before.queued;
    return now.off_cpu - before.off_cpu - (queued >= MS ? queued : 0);
}

static void* end_waits(void* argument) {
    struct cause* cause = argument;
    for (int round = 0; round < cause->rounds; round++) {
        pthread_barrier_wait(&cause->start);
        cause->end(round);
    }
    return NULL;
}

static void* serve(void* argument) {
    struct cause* cause = own_cause = argument;
    statistics = open("/proc/thread-self/schedstat", O_RDONLY);
    pthread_t other = 0;
    if (cause->end) {
        pthread_barrier_init(&cause->start, NULL, 2);
        pthread_create(&other, NULL, end_waits, cause);
    }
    for (int round = 0; round < cause->rounds; round++) {
        if (cause->prepare) {
            cause->prepare(round);
        }
        if (cause->end) {
            pthread_barrier_wait(&cause->start);
        }
        if (cause->wait == for_lock) {
            await_holder(round);
        }
        const struct times before = own_times();
        cause->wait(round);
        if (cause->wait != for_cpu) {
            cause->lengths[cause->count++] = waited_since(before);
        }
    }
    if (cause->end) {
        pthread_join(other, NULL);
    }
    return NULL;
}

static int by_length(const void* left, const void* right) {
    const int64_t difference = *(const int64_t*)left - *(const int64_t*)right;
    return (difference > 0) - (difference < 0);
}

static void print(struct cause* cause) {
    qsort(cause->lengths, cause->count, sizeof(int64_t), by_length);
    long long total = 0;
    for (int i = 0; i < cause->count; i++) {
        total += cause->lengths[i];
    }
    printf("%s %d %lld %lld %lld\n", cause->name, cause->count, total,
           (long long)cause->lengths[(cause->count * 99 - 1) / 100],
           (long long)cause->lengths[cause->count - 1]);
}

int main(int argc, char** argv) {
    require(pipe(pipe_ends) == 0 && pipe(work_ends) == 0 && pipe(child_ends) == 0, "pipe");
    poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, work_ends[0], &(struct epoll_event){.events = EPOLLIN});
    const struct {
        const char* name;
        void (*wait)(int), (*prepare)(int), (*end)(int);
    } plans[] = {{"for_lock", for_lock, NULL, rebuild_table},
                 {"for_condition", for_condition, NULL, answer},
                 {"for_disk", for_disk, make_file, NULL},
                 {"for_page_fault", for_page_fault, register_pages, supply_page},
                 {"for_network", for_network, connect_ends, send_reply},
                 {"for_pipe", for_pipe, NULL, fill_pipe},
                 {"for_sleep", for_sleep, NULL, NULL},
                 {"for_child", for_child, start_child, NULL},
                 {"for_polling", for_polling, NULL, post_work},
                 {"for_cpu", for_cpu, share_one_cpu, hog_cpu},
                 {"for_quota", for_cpu, NULL, NULL}};
    if (argc == 1) {
        fork_children();
    }
    pthread_t threads[sizeof(plans) / sizeof(*plans)];
    int started = 0;
    for (size_t i = 0; i < sizeof(plans) / sizeof(*plans); i++) {
        // Only a cgroup keeps the last from its CPU.
        int is_wanted = argc == 1 && i + 1 < sizeof(plans) / sizeof(*plans);
        for (int word = 1; word < argc; word++) {
            is_wanted |= strcmp(argv[word], plans[i].name) == 0;
        }
        if (is_wanted) {
            struct cause* cause = &causes[started];
            cause->name = plans[i].name;
            cause->wait = plans[i].wait;
            cause->prepare = plans[i].prepare;
            cause->end = plans[i].end;
            cause->rounds = cause->wait == for_sleep ? NAPS : ROUNDS;
            pthread_create(&threads[started++], NULL, serve, cause);
        }
    }
    for (int i = 0; i < started; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < started; i++) {
        print(&causes[i]);
    }
}
