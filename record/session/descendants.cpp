#include "record/session/descendants.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "format/base/error.h"
#include "format/base/shortage.h"
#include "format/base/unique_fd.h"
#include "record/system/files.h"
#include "record/system/proc/process_tree.h"
#include "record/system/proc/procfs.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

std::string folder_of(uint32_t number) {
    return fmt::format("/proc/{}", number);
}

std::optional<ProcessStatus> status_of(uint32_t number) {
    return parse_status(StatLine(read_file(folder_of(number) + "/stat").value_or("")));
}

// Returns 0, also for one that has gone, or else an errno.
int send_to(uint32_t number, uint64_t start_ns, int signal) {
    // The folder stands for the process that had the number when it was opened.
    const ecap::UniqueFd folder = open_file(folder_of(number), O_RDONLY | O_DIRECTORY);
    const std::optional<ProcessStatus> status = folder ? status_of(number) : std::nullopt;
    const bool has_failed =
        status && status->start_ns == start_ns &&
        ::syscall(SYS_pidfd_send_signal, folder.get(), signal, nullptr, 0) != 0 && errno != ESRCH;
    return has_failed ? errno : 0;
}

}  // namespace

// Events may have been missed, and more may have been born since the recording ended.
void Descendants::look() {
    std::vector<ProcessStatus> roots = statuses_of(std::exchange(followed_, {}));
    const ProcessStatus command = read_status(command_pid_).value_or(ProcessStatus{});
    roots.push_back(command);
    for (const auto& [number, start_ns] : known_) {
        roots.push_back({.pid = number, .start_ns = start_ns});
    }
    // Even if a shortage keeps /proc from being listed.
    for (const ProcessStatus& root : roots) {
        known_.emplace(root.pid, root.start_ns);
    }
    for (const ProcessStatus& process : ProcessTree().families_of(roots)) {
        known_[process.pid] = process.start_ns;
    }
    known_.erase(command.pid);
}

void Descendants::send_with_command(int signal) {
    const ShortageWatch shortage;
    look();
    ::kill(static_cast<pid_t>(command_pid_), signal);
    int error = 0;
    for (const auto& [number, start_ns] : known_) {
        error = std::max(error, send_to(number, start_ns, signal));
    }
    error = shortage.error_number() != 0 ? shortage.error_number() : error;
    if (error != 0) {
        ecap::print_message(
            "erecord",
            fmt::format(
                "warning: some of the command's descendants may not have got the signal: {}",
                std::strerror(error)),
            ecap::is_shortage(error) ? ecap::cure_for_shortage(error) : "end them as root");
    }
}

}  // namespace erecord
