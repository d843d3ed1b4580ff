#include "record/session/command.h"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <vector>

#include "format/base/error.h"
#include "record/system/files.h"

namespace erecord {
namespace {

struct Failure {
    bool is_of_exec;
    int error;
};

const passwd* find_user(const std::string& name) {
    const passwd* user = ::getpwnam(name.c_str());
    if (!user && name.find_first_not_of("0123456789") == std::string::npos) {
        user = ::getpwuid(to_number(name));
    }
    if (!user) {
        throw ecap::Error(fmt::format("--user: there is no user '{}'", name),
                          "`getent passwd` lists the users");
    }
    return user;
}

bool become(const passwd& user) {
    ::setenv("HOME", user.pw_dir, 1);
    ::setenv("USER", user.pw_name, 1);
    ::setenv("LOGNAME", user.pw_name, 1);
    const uid_t uid = user.pw_uid;
    const gid_t gid = user.pw_gid;
    return (::getuid() == uid && ::geteuid() == uid) ||
           (::initgroups(user.pw_name, gid) == 0 && ::setgid(gid) == 0 && ::setuid(uid) == 0);
}

[[noreturn]] void run_when_told(const Options& options, const passwd* user, int channel) {
    std::vector<char*> arguments;
    arguments.reserve(options.command.size() + 1);
    for (const std::string& word : options.command) {
        arguments.push_back(const_cast<char*>(word.c_str()));
    }
    arguments.push_back(nullptr);
    if (options.output.path == "-") {
        // Standard output carries the capture.
        ::dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    char go = 0;
    if (::read(channel, &go, 1) == 1) {
        Failure failure{.is_of_exec = !user || become(*user)};
        if (failure.is_of_exec) {
            ::execvp(arguments[0], arguments.data());
        }
        failure.error = errno;
        ::send(channel, &failure, sizeof(failure), MSG_NOSIGNAL);
    }
    ::_exit(kExitFailure);
}

}  // namespace

Command::Command(const Options& options, const std::string& preload)
    : program_(options.command.front()), user_(options.user) {
    const passwd* user = user_.empty() ? nullptr : find_user(user_);
    int ends[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        throw ecap::system_error("cannot start the command", errno);
    }
    channel_.reset(ends[0]);
    const ecap::UniqueFd child_end(ends[1]);
    pid_ = ::fork();
    if (pid_ < 0) {
        throw ecap::system_error("cannot start the command", errno);
    }
    if (pid_ == 0) {
        channel_.reset();
        if (!preload.empty()) {
            const char* others = std::getenv("LD_PRELOAD");
            ::setenv("LD_PRELOAD", (others && *others ? preload + ':' + others : preload).c_str(),
                     1);
        }
        run_when_told(options, user, child_end.get());
    }
    // If our parent ignores SIGCHLD, the command's status would be thrown away.
    std::signal(SIGCHLD, SIG_DFL);
}

void Command::start() {
    ::send(channel_.get(), "!", 1, MSG_NOSIGNAL);
    Failure failure{};
    // A successful exec closes the other end.
    if (::recv(channel_.get(), &failure, sizeof(failure), MSG_WAITALL) != sizeof(failure)) {
        return;
    }
    if (!failure.is_of_exec) {
        throw ecap::system_error(fmt::format("--user: cannot become {}", user_), failure.error,
                                 "only root can run a command as another user");
    }
    const bool is_missing = failure.error == ENOENT;
    const ecap::Error error =
        ecap::system_error(fmt::format("cannot run {}", program_), failure.error);
    throw ecap::Error(error.what(),
                      is_missing ? "check the name and PATH, which sudo resets; a program in this "
                                   "folder is written ./NAME"
                                 : "check that it is a program, and executable (chmod +x)",
                      is_missing ? kExitNotFound : kExitCannotRun);
}

std::optional<int> Command::status() {
    int raw = 0;
    if (!status_ && ::waitpid(pid_, &raw, WNOHANG) == pid_) {
        status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
    }
    return status_;
}

}  // namespace erecord
