#include "record/session.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "format/error.h"
#include "record/clock.h"
#include "record/command.h"
#include "record/process/procfs.h"
#include "record/recording.h"
#include "record/signals.h"

namespace erecord {
namespace {

constexpr uint64_t kPatienceWithSignalNs = 2 * kSecond;
constexpr uint64_t kPatienceWithTermNs = 10 * kSecond;

// Two descriptors a CPU and one a mapped file soon pass the usual 1,024.
void raise_limits() {
    for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
        rlimit limit{};
        if (::getrlimit(resource, &limit) == 0) {
            limit.rlim_cur = limit.rlim_max;
            ::setrlimit(resource, &limit);
        }
    }
}

void check_frequency(uint32_t frequency_hz) {
    const uint64_t highest =
        to_number(read_file("/proc/sys/kernel/perf_event_max_sample_rate").value_or(""));
    if (highest != 0 && frequency_hz > highest) {
        throw ecap::Error(
            fmt::format("-F {} is above this kernel's limit of {}", frequency_hz, highest),
            "choose a lower rate, or raise the sysctl kernel.perf_event_max_sample_rate");
    }
}

class Session {
public:
    explicit Session(const Options& options)
        : options_(options),
          command_(options.command.empty() ? nullptr : std::make_unique<Command>(options)),
          targets_(Targets::resolve(options, command_ ? command_->pid() : 0)) {
        poller_.watch(signals_.fd());
        for (const ecap::UniqueFd& pidfd : targets_.pidfds) {
            poller_.watch(pidfd.get());
            running_.push_back(pidfd.get());
        }
    }

    int run() {
        raise_limits();
        std::vector<ecap::UniqueFd> descendants;
        {
            Recording recording(options_, targets_, poller_);
            if (command_) {
                command_->start();
            }
            try {
                recording.commit();
                record_until_end(recording);
                std::fputs(recording.finish().c_str(), stderr);
            } catch (const ecap::Error& error) {
                throw with_fate_of_command(error);
            }
            if (targets_.is_command && !command_->status()) {
                descendants = open_descendants(recording);
            }
        }
        const int status = command_ ? end_command(descendants) : 0;
        return targets_.is_command ? status : 0;
    }

private:
    void record_until_end(Recording& recording) {
        const uint64_t end_ns =
            options_.duration_ns ? recording.start_ns() + *options_.duration_ns : kForever;
        if (!options_.quiet && !command_ && !options_.duration_ns) {
            ecap::print_message("erecord",
                                fmt::format("recording {} at {} Hz; Ctrl-C ends it",
                                            targets_.description, options_.frequency_hz));
        }
        if (!options_.quiet && options_.flight_ns) {
            ecap::print_message("erecord",
                                fmt::format("`kill -USR1 {}` writes a capture", ::getpid()));
        }
        bool has_ended = command_ && command_->status();
        while (!has_ended && !stop_signal_ && now_ns() < end_ns) {
            const uint64_t due_ns = recording.work();
            if (recording.is_full()) {
                ecap::print_message("erecord", "the recording stops here, at --max-size");
                lets_command_finish_ = targets_.is_command;
                break;
            }
            for (const int fd : poller_.wait_until(std::min(due_ns, end_ns))) {
                if (fd == signals_.fd()) {
                    if (take_signals() && options_.flight_ns) {
                        recording.dump();
                    }
                    has_ended |= command_ && command_->status();
                } else if (std::erase(running_, fd) != 0) {
                    has_ended |= running_.empty();
                }
            }
        }
    }

    // Returns whether a dump was asked for.
    bool take_signals() {
        bool wants_dump = false;
        while (const std::optional<Signal> signal = signals_.take()) {
            if (signal->asks_to_stop()) {
                stop_signal_ = signal;
            }
            wants_dump |= signal->number == SIGUSR1;
        }
        return wants_dump;
    }

    // A failure of ours is no reason to end the user's program.
    ecap::Error with_fate_of_command(const ecap::Error& error) {
        if (!command_ || command_->status()) {
            return error;
        }
        return ecap::Error(error.what(), fmt::format("{}; the command runs on as pid {}",
                                                     error.hint(), command_->pid()));
    }

    // By descriptor, so that a signal cannot reach a stranger that has taken over a pid.
    std::vector<ecap::UniqueFd> open_descendants(const Recording& recording) const {
        std::vector<ecap::UniqueFd> pidfds;
        for (const uint32_t pid : recording.live_pids()) {
            if (pid != command_->pid()) {
                pidfds.push_back(open_pidfd(pid));
            }
        }
        return pidfds;
    }

    // False where the time ran out or the user asked again to stop.
    bool wait_for_command(uint64_t patience_ns) {
        const uint64_t deadline_ns = patience_ns == kForever ? kForever : now_ns() + patience_ns;
        stop_signal_.reset();
        while (!command_->status() && !stop_signal_ && now_ns() < deadline_ns) {
            poller_.wait_until(deadline_ns);
            take_signals();
        }
        return command_->status().has_value();
    }

    void send(int signal, const std::vector<ecap::UniqueFd>& descendants) {
        ::kill(static_cast<pid_t>(command_->pid()), signal);
        for (const ecap::UniqueFd& pidfd : descendants) {
            ::syscall(SYS_pidfd_send_signal, pidfd.get(), signal, nullptr, 0);
        }
    }

    void tell(std::string_view message) const {
        if (targets_.is_command) {
            ecap::print_message("erecord", message);
        }
    }

    // Returns its status.
    int end_command(const std::vector<ecap::UniqueFd>& descendants) {
        if (lets_command_finish_) {
            wait_for_command(kForever);
        }
        const std::optional<Signal> signal = stop_signal_;
        if (signal && !command_->status()) {
            if (!signal->is_from_terminal) {
                send(signal->number, descendants);
            }
            if (!wait_for_command(kPatienceWithSignalNs) && signal->is_from_terminal &&
                !stop_signal_) {
                tell("waiting for the command; another Ctrl-C ends it");
                wait_for_command(kForever);
            }
        }
        if (!command_->status()) {
            tell("ending the command with SIGTERM");
            send(SIGTERM, descendants);
            if (!wait_for_command(kPatienceWithTermNs)) {
                tell(fmt::format("the command runs on as pid {}", command_->pid()));
            }
        }
        return command_->status().value_or(128 + SIGTERM);
    }

    const Options& options_;
    // Before `signals_`, so that the command inherits no blocked signal.
    std::unique_ptr<Command> command_;
    Targets targets_;
    Signals signals_;
    Poller poller_;
    std::vector<int> running_;
    std::optional<Signal> stop_signal_;
    bool lets_command_finish_ = false;
};

}  // namespace

int record(const Options& options) {
    check_frequency(options.frequency_hz);
    check_destination(options);
    return Session(options).run();
}

}  // namespace erecord
