#include "record/stack/perf_map/perf_maps.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "record/model/mapping.h"
#include "record/process/binary.h"

namespace erecord {
namespace {

// Of all perf maps together; an entry takes 16 bytes.
constexpr size_t kMostJitEntries = 500'000;

bool is_released(const Process& process) {
    return process.ended_ns != kForever && !process.root;
}

}  // namespace

JitNames& PerfMaps::names_of(const Process& process) {
    return by_process_.try_emplace(process.serial, process, host_, names_).first->second;
}

void PerfMaps::on_jit_code(const Process& process) {
    if (!is_released(process)) {
        names_of(process);
    }
}

void PerfMaps::on_end(const Process& process) {
    if (!by_process_.contains(process.serial)) {
        return;
    }
    name_frames(process, JitNames::Occasion::kProcessEnd);
    if (!names_of(process).has_more_to_read()) {
        by_process_.erase(process.serial);
        std::erase_if(processes_, [&](const auto& other) { return other.get() == &process; });
    }
}

void PerfMaps::note_frames(const std::shared_ptr<Process>& process, std::span<const Frame> native) {
    JitNames* jit = nullptr;
    for (const Frame& frame : native) {
        if (frame.module == process->anonymous.get()) {
            if (!jit) {
                jit = &names_of(*process);
                processes_.insert(process);
            }
            jit->note(frame.address);
        }
    }
}

void PerfMaps::name_frames(const Process& process, JitNames::Occasion occasion) {
    JitNames& jit = names_of(process);
    if (!jit.has_samples()) {
        return;
    }
    size_t room = kMostJitEntries + jit.entries();
    for (const std::shared_ptr<Process>& other : processes_) {
        room -= std::min(room, names_of(*other).entries());
    }
    jit.limit_entries(std::max(room, kMostJitEntries / std::max<size_t>(processes_.size(), 1)));
    jit.update(occasion);
    is_catching_up_ |= jit.has_more_to_read();
    warn_of_trouble(process);
}

void PerfMaps::warn_of_trouble(const Process& process) {
    if (const std::string trouble = names_of(process).take_trouble(); !trouble.empty()) {
        warnings_.add(fmt::format("the perf map of pid {} {}", process.pid, trouble));
    }
}

void PerfMaps::catch_up() {
    if (!std::exchange(is_catching_up_, false)) {
        return;
    }
    for (const std::shared_ptr<Process>& process : processes_) {
        if (JitNames& jit = names_of(*process); jit.has_more_to_read()) {
            jit.read_on();
            is_catching_up_ |= jit.has_more_to_read();
            warn_of_trouble(*process);
        }
    }
}

void PerfMaps::end_period(bool ends_segment) {
    using enum JitNames::Occasion;
    const auto occasion = has_sampling_stopped_ ? kRecordingEnd
                          : ends_segment        ? kSegmentEnd
                                                : kPeriodEnd;
    for (const std::shared_ptr<Process>& process : processes_) {
        name_frames(*process, occasion);
        if (ends_segment) {
            names_of(*process).end_segment();
        }
    }
    // One that was released stays while its map is read, and a late sample may bring one back.
    std::erase_if(processes_, [this](const auto& process) {
        const JitNames& jit = names_of(*process);
        const bool is_over =
            is_released(*process) && !(jit.has_samples() && jit.has_more_to_read());
        if (is_over) {
            by_process_.erase(process->serial);
        }
        return is_over;
    });
}

}  // namespace erecord
