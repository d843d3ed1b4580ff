#include "record/output/handover.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <utility>

#include "format/base/error.h"

namespace erecord {
namespace {

constexpr int kCannotRun = 127;
// It tells a later run which files were handed over.
constexpr const char* kMark = "user.erecord.handed_over";

[[noreturn]] void become_program(const std::string& program, const char* path,
                                 const sigset_t& mask) {
    ::sigprocmask(SIG_SETMASK, &mask, nullptr);
    ::execl(program.c_str(), program.c_str(), path, nullptr);
    ecap::print_message("erecord",
                        ecap::system_error("--on-file: cannot run " + program, errno).what());
    ::_exit(kCannotRun);
}

// Answers each path with the status that `wait` gives.
[[noreturn]] void serve(const std::string& program, int channel) {
    // What stops the recorder must not stop the handing over of its last file.
    sigset_t all;
    sigset_t earlier;
    ::sigfillset(&all);
    ::sigprocmask(SIG_BLOCK, &all, &earlier);
    std::signal(SIGCHLD, SIG_DFL);
    ::setsid();
    ::prctl(PR_SET_NAME, "on-file");
    // An uploader has no need to read every process's memory.
    ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    char path[PATH_MAX + 1];
    for (ssize_t size = 0;
         (size = ::recv(channel, path, PATH_MAX, 0)) > 0 || (size < 0 && errno == ECONNRESET);) {
        if (size < 0) {
            continue;
        }
        path[size] = '\0';
        int status = W_EXITCODE(kCannotRun, 0);
        const pid_t child = ::access(path, F_OK) == 0 ? ::fork() : -1;
        if (child == 0) {
            become_program(program, path, earlier);
        } else if (child > 0) {
            ::waitpid(child, &status, 0);
        }
        if (status == 0) {
            ::setxattr(path, kMark, "", 0, 0);
        }
        ::send(channel, &status, sizeof status, MSG_NOSIGNAL);
    }
    ::_exit(0);
}

}  // namespace

Handover::Handover(std::string program, bool remembers_failures)
    : program_(std::move(program)), remembers_failures_(remembers_failures) {
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        throw ecap::system_error("cannot prepare for --on-file", errno);
    }
    channel_.reset(ends[0]);
    const ecap::UniqueFd helpers_end(ends[1]);
    const pid_t helper = ::fork();
    if (helper < 0) {
        throw ecap::system_error("cannot prepare for --on-file", errno);
    }
    if (helper == 0) {
        channel_.reset();
        serve(program_, helpers_end.get());
    }
}

void Handover::add(const std::string& path) {
    waiting_.push_back(path);
    collect();
}

void Handover::send_waiting() {
    for (; sent_ < waiting_.size(); ++sent_) {
        // A program must not take it for an option.
        const std::string path = (waiting_[sent_].starts_with('-') ? "./" : "") + waiting_[sent_];
        if (::send(channel_.get(), path.data(), path.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
            return;
        }
    }
}

void Handover::collect() {
    for (send_waiting(); !waiting_.empty(); send_waiting()) {
        int status = 0;
        const ssize_t size = ::recv(channel_.get(), &status, sizeof status, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN) {
            return;
        }
        const std::string path = std::move(waiting_.front());
        waiting_.pop_front();
        sent_ -= std::min<size_t>(sent_, 1);
        if (dropped_.erase(path) != 0) {
            continue;
        }
        if (size <= 0) {
            fail(path, "was not run, as the process that starts it was killed,");
        } else if (status != 0) {
            fail(path, WIFEXITED(status) ? fmt::format("exited with {}", WEXITSTATUS(status))
                                         : fmt::format("was ended by signal {}", WTERMSIG(status)));
        }
    }
}

void Handover::fail(const std::string& path, const std::string& how) {
    ecap::print_message("erecord", fmt::format("--on-file: {} {} for {}", program_, how, path),
                        "the file stays where it is, and is not handed over again");
    if (remembers_failures_) {
        failed_.insert(path);
    }
}

void Handover::delete_file(const std::string& path, bool is_of_earlier_run) {
    collect();
    const bool is_in_doubt = is_of_earlier_run && ::getxattr(path.c_str(), kMark, nullptr, 0) < 0;
    if (::unlink(path.c_str()) != 0) {
        return;
    }
    const bool is_waiting = std::ranges::count(waiting_, path) != 0;
    if (is_waiting) {
        dropped_.insert(path);
    }
    if (is_in_doubt) {
        ecap::print_message(
            "erecord",
            fmt::format("--keep deleted {}, which an earlier run may not have handed over", path),
            "hand over what a stopped recorder has left before you start the next");
    } else if (failed_.erase(path) != 0 || is_waiting) {
        has_dropped_any_ = true;
        ecap::print_message("erecord",
                            fmt::format("--keep deleted {}, which was not handed over", path),
                            "raise --keep, and see why the program of --on-file is slow or fails");
    }
}

void Handover::tell_of_unfinished() const {
    if (const size_t left = waiting_.size(); left != 0) {
        ecap::print_message(
            "erecord",
            fmt::format("--on-file: {} is not done with {}, and has {} more to do", program_,
                        waiting_.front(), left - 1),
            sent_ == left
                ? "it goes on in the background"
                : fmt::format("it goes on in the background, but will not get {} and later files",
                              waiting_[sent_]));
    }
}

}  // namespace erecord
