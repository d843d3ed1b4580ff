// Preloaded into the recorder, it spoils the writes to a capture as WRITE_FAULT says:
//   "fail N"   the N-th write and all after it fail with EIO, and the file `fired` appears
//   "tear N"   the same, but half of the N-th is still written
//   "short N"  every write takes at most N bytes, and every other one is interrupted
//   "stall N"  from the N-th on, writes wait until the file `resume` appears
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

static int is_capture(int fd) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".ecap");
}

static int starts_with(const char* text, const char* prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

ssize_t write(int fd, const void* bytes, size_t size) {
    static size_t writes;
    const char* fault = getenv("WRITE_FAULT");
    if (!fault || !is_capture(fd)) {
        return syscall(SYS_write, fd, bytes, size);
    }
    const size_t n = strtoul(strchr(fault, ' '), NULL, 10);
    writes++;
    if (starts_with(fault, "short")) {
        if (writes % 2) {
            errno = EINTR;
            return -1;
        }
        size = size < n ? size : n;
    } else if (writes >= n) {
        close(creat("fired", 0600));
        if (starts_with(fault, "stall")) {
            while (access("resume", F_OK) != 0) {
                usleep(10000);
            }
        } else if (starts_with(fault, "tear") && writes == n) {
            size /= 2;
        } else {
            errno = EIO;
            return -1;
        }
    }
    return syscall(SYS_write, fd, bytes, size);
}
