#include "record/session/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "format/base/error.h"
#include "record/model/mapping.h"
#include "record/output/destination.h"
#include "record/output/handover.h"
#include "record/session/command.h"
#include "record/session/command_hints.h"
#include "record/session/descendants.h"
#include "record/session/recording.h"
#include "record/session/signals.h"
#include "record/session/target_watch.h"
#include "record/session/targets.h"
#include "record/source/bpf/alloc/sampler_file.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/poller.h"
#include "record/system/reserves.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

constexpr uint64_t kPatienceWithSignalNs = 2 * kSecond;
constexpr uint64_t kPatienceWithTermNs = 10 * kSecond;
constexpr uint64_t kPatienceWithHandoverNs = 30 * kSecond;

std::unique_ptr<Handover> start_handover(const OutputSettings& output) {
    if (output.on_file.empty()) {
        return nullptr;
    }
    std::string program = find_program(output.on_file);
    if (program.empty()) {
        throw ecap::Error(
            fmt::format("--on-file: '{}' is no program that can be run", output.on_file),
            "no shell is used, so put a command with arguments into a script; one in this folder "
            "is written ./NAME, and needs chmod +x");
    }
    return std::make_unique<Handover>(std::move(program), output.keep_files != 0);
}

// The command is forked first, so that it keeps the limits that the user set.
std::unique_ptr<Command> fork_command(const Options& options, const SamplerFile* sampler) {
    auto command = options.command.empty()
                       ? nullptr
                       : std::make_unique<Command>(options, sampler ? sampler->path() : "");
    raise_limits();
    return command;
}

// Without it, the command is probed like any other process.
std::unique_ptr<SamplerFile> write_sampler(const Options& options) {
    return options.records_command() && options.sampling.records(event_type("alloc"))
               ? SamplerFile::write()
               : nullptr;
}

Targets resolve_targets(const Options& options, const Command* command,
                        const SamplerFile* sampler) {
    Targets targets = Targets::resolve(options, command ? command->pid() : 0);
    targets.sampler = sampler ? sampler->path() : "";
    return targets;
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
    Session(const Options& options, const ShortageWatch& start_up)
        : options_(options),
          handover_(start_handover(options.output)),
          sampler_(write_sampler(options)),
          command_(fork_command(options, sampler_.get())),
          targets_(resolve_targets(options, command_.get(), sampler_.get())),
          target_watch_(targets_.running, poller_),
          recording_(
              std::make_unique<Recording>(options, targets_, poller_, start_up, handover_.get())) {
        poller_.watch_signals(signals_.fd());
    }

    int run() {
        if (command_) {
            command_->start();
        }
        try {
            recording_->commit();
            record_until_end(*recording_);
            std::fputs(recording_->finish().c_str(), stderr);
            if (targets_.is_command) {
                descendants_.emplace(command_->pid(), recording_->live_targets());
            }
            recording_.reset();
            const int status = command_ ? end_command() : 0;
            if (handover_) {
                wait_for_handover();
            }
            return targets_.is_command ? status : 0;
        } catch (const ecap::Error& error) {
            recording_.reset();
            throw with_fate_of_command(error);
        } catch (const std::bad_alloc&) {
            const auto destination = recording_ ? recording_->take_destination() : nullptr;
            recording_.reset();
            if (destination && destination->salvage()) {
                ecap::print_message("erecord", "wrote " + destination->written().path);
            }
            throw with_fate_of_command(ecap::system_error("cannot go on recording", ENOMEM));
        }
    }

private:
    void record_until_end(Recording& recording) {
        const uint64_t end_ns =
            options_.duration_ns ? recording.start_ns() + *options_.duration_ns : kForever;
        if (!options_.quiet && !command_ && !options_.duration_ns) {
            ecap::print_message(
                "erecord",
                fmt::format("recording {}{}; Ctrl-C ends it", targets_.description,
                            options_.sampling.has_timer
                                ? fmt::format(" at {} Hz", options_.sampling.frequency_hz)
                                : ""));
        }
        if (!options_.quiet && options_.output.flight_ns) {
            ecap::print_message("erecord",
                                fmt::format("`{}kill -USR1 {}` writes a capture",
                                            std::getenv("SUDO_UID") ? "sudo " : "", ::getpid()));
        }
        bool has_ended = command_ && command_->status();
        while (!has_ended && !target_watch_.have_all_ended() && !stop_signal_ &&
               now_ns() < end_ns) {
            const uint64_t due_ns = recording.work();
            if (handover_) {
                handover_->collect();
            }
            if (recording.is_full()) {
                ecap::print_message("erecord", "the recording stops here, at --max-size");
                lets_command_finish_ = targets_.is_command;
                break;
            }
            for (const int fd : poller_.wait_until(std::min(due_ns, end_ns))) {
                if (fd == signals_.fd()) {
                    if (take_signals() && options_.output.flight_ns) {
                        recording.dump();
                    }
                    has_ended |= command_ && command_->status();
                } else {
                    target_watch_.on_ready(fd);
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

    // Until the user asks again to stop, at the latest.
    void wait_for_handover() {
        constexpr uint64_t kLookEveryNs = 10 * kMillisecond;
        const uint64_t deadline_ns = now_ns() + kPatienceWithHandoverNs;
        stop_signal_.reset();
        for (handover_->collect();
             handover_->unfinished() != 0 && !stop_signal_ && now_ns() < deadline_ns;
             handover_->collect()) {
            poller_.wait_until(now_ns() + kLookEveryNs);
            take_signals();
        }
        handover_->tell_of_unfinished();
    }

    void send(int signal) {
        if (descendants_) {
            descendants_->send_with_command(signal);
        } else {
            ::kill(static_cast<pid_t>(command_->pid()), signal);
        }
    }

    void tell(std::string_view message) const {
        if (targets_.is_command) {
            ecap::print_message("erecord", message);
        }
    }

    // Returns its status.
    int end_command() {
        if (lets_command_finish_) {
            wait_for_command(kForever);
        }
        const std::optional<Signal> signal = stop_signal_;
        if (signal && !command_->status()) {
            if (!signal->is_from_terminal) {
                send(signal->number);
            }
            if (!wait_for_command(kPatienceWithSignalNs) && signal->is_from_terminal &&
                !stop_signal_) {
                tell("waiting for the command; another Ctrl-C ends it");
                wait_for_command(kForever);
            }
        }
        if (!command_->status()) {
            tell("ending the command with SIGTERM");
            send(SIGTERM);
            if (!wait_for_command(kPatienceWithTermNs)) {
                tell(fmt::format("the command runs on as pid {}", command_->pid()));
            }
        }
        return command_->status().value_or(128 + SIGTERM);
    }

    const Options& options_;
    std::unique_ptr<Handover> handover_;
    std::unique_ptr<SamplerFile> sampler_;
    // Before `signals_`, so that the command inherits no blocked signal.
    std::unique_ptr<Command> command_;
    Targets targets_;
    Signals signals_;
    Poller poller_;
    TargetWatch target_watch_;
    std::unique_ptr<Recording> recording_;
    std::optional<Descendants> descendants_;
    std::optional<Signal> stop_signal_;
    bool lets_command_finish_ = false;
};

std::unique_ptr<Session> start_session(const Options& options) {
    const ShortageWatch start_up;
    try {
        check_frequency(options.sampling.frequency_hz);
        check_destination(options.output);
        return std::make_unique<Session>(options, start_up);
    } catch (const ecap::Error& error) {
        // What could not be read for a shortage looks like a missing process, privilege or feature.
        if (!std::string_view(error.what()).ends_with(std::strerror(start_up.error_number()))) {
            start_up.check(kCannotStart);
        }
        throw;
    }
}

}  // namespace

int record(const Options& options) {
    return start_session(options)->run();
}

}  // namespace erecord
