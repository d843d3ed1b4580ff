// churn BINARIES RUNS: makes that many copies of itself in the current folder, each with its own
// build-id, and runs each RUNS times; then spins. After a tenth of the copies, and after all, it
// prints its parent's resident KiB and open descriptors: the parent is the recorder. A third
// argument turns that off.
#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static char image[1 << 20];

// The build gives this program the build-id "churn-id" and four more bytes.
static void write_copy(const char* path, int serial) {
    const int self = open("/proc/self/exe", O_RDONLY);
    const ssize_t size = read(self, image, sizeof image);
    char* id = size > 0 ? memmem(image, size, "GNU\0churn-id", 12) : NULL;
    check(id != NULL, "no build-id");
    memcpy(id + 12, &serial, sizeof serial);
    const int copy = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    check(write(copy, image, size) == size, path);
    close(copy);
    close(self);
}

static void run(char* path, char* ms) {
    pid_t pid = 0;
    int status = 0;
    check(posix_spawn(&pid, path, NULL, NULL, (char*[]){path, ms, NULL}, environ) == 0, path);
    check(waitpid(pid, &status, 0) == pid && status == 0, path);
}

static void print_parent_use(void) {
    // The recorder needs a moment to see that the last processes have gone.
    usleep(2200000);
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/statm", getppid());
    FILE* pages = fopen(text, "r");
    check(pages && fgets(text, sizeof text, pages), "statm");
    fclose(pages);
    const long resident_kib = strtol(strchr(text, ' '), NULL, 10) * (getpagesize() / 1024);

    snprintf(text, sizeof text, "/proc/%d/fd", getppid());
    DIR* folder = opendir(text);
    check(folder != NULL, text);
    int descriptors = -2;
    while (readdir(folder)) {
        descriptors++;
    }
    closedir(folder);
    printf("%ld %d\n", resident_kib, descriptors);
}

static FRAME void last_process(void) {
    spin(300);
}

int main(int argc, char** argv) {
    if (argc == 2) {
        spin(number_at(argc, argv, 1));
        return 0;
    }
    const int binaries = number_at(argc, argv, 1);
    for (int serial = 1; serial <= binaries; serial++) {
        char path[32];
        snprintf(path, sizeof path, "./copy-%d", serial);
        write_copy(path, serial);
        // The first run lasts long enough to be sampled, so the recorder has to read the file.
        for (int i = 0; i < number_at(argc, argv, 2); i++) {
            run(path, i == 0 ? "2" : "0");
        }
        if (argc == 3 && (serial == binaries / 10 || serial == binaries)) {
            print_parent_use();
        }
    }
    if (fork() == 0) {
        last_process();
        _exit(0);
    }
    wait(NULL);
    return 0;
}
