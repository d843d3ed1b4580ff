#include "report/profile/grouping.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <utility>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/base/exit_status.h"
#include "report/profile/ages.h"
#include "report/profile/filter.h"
#include "report/profile/raw_profile.h"

namespace ereport {
namespace {

using By = Grouping::By;

// In the order of Grouping::By.
constexpr std::string_view kWords[] = {"function", "line",    "file", "module", "process",
                                       "thread",   "command", "cpu",  "age",    "cause",
                                       "lock",     "cgroup",  "host", "label"};

bool has_command_lines(const Profile& profile) {
    return std::ranges::any_of(profile.captures, &ecap::CaptureSummary::has_arguments);
}

bool has_namesakes(const Profile& profile) {
    std::map<TextId, std::set<uint32_t>> pids;
    constexpr size_t kConfusing = 5;
    return std::ranges::any_of(profile.samples(), [&](const Sample& sample) {
        const MergedProcess& process = profile.process_of(sample);
        pids[process.name].insert(process.pid);
        return pids[process.name].size() >= kConfusing;
    });
}

}  // namespace

std::string Grouping::help_for_stacks() {
    return fmt::format("Frames: {}. Roots: {}", kOfFrames, kOfSamples);
}

Grouping Grouping::parse(std::string_view text) {
    const size_t colon = text.find(':');
    const std::string_view key = colon == text.npos ? "" : text.substr(colon + 1);
    for (size_t index = 0; index < std::size(kWords); ++index) {
        const By by = static_cast<By>(index);
        if (ecap::lower_case(text.substr(0, colon)) == kWords[index] &&
            key.empty() == (by != By::kLabel)) {
            return {by, std::string(key)};
        }
    }
    throw ecap::Error(fmt::format("--by: cannot group by '{}'", text),
                      fmt::format("choose {}, {}", kOfFrames, kOfSamples), kExitUsage);
}

void Grouping::add_needs_to(Detail& detail) const {
    detail.process |= by == By::kProcess;
    detail.thread |= by == By::kThread;
    detail.process_name |= by == By::kCommand;
    detail.command_line |= by == By::kCommand;
    detail.cpu |= by == By::kCpu;
    detail.age |= by == By::kAge;
    detail.cause |= by == By::kCause;
    detail.lock |= by == By::kLock;
    detail.labels |= by == By::kLabel;
    detail.cgroup |= by == By::kCgroup;
    detail.source |= by == By::kHost;
    detail.capture_labels |= by == By::kLabel;
}

std::string Grouping::word() const {
    return std::string(kWords[static_cast<size_t>(by)]) + (by == By::kLabel ? ':' + label_key : "");
}

std::optional<Warning> Grouping::warning_about(const Profile& profile) const {
    const auto has_cpu = [&](const Sample& sample) {
        return profile.threads[sample.thread].cpu_plus_one != 0;
    };
    if (profile.samples().empty()) {
        return std::nullopt;
    }
    if (!has_command_lines(profile) &&
        (by == By::kCommand || (by == By::kProcess && has_namesakes(profile)))) {
        return Warning{"the capture has no command lines, so processes are known only by name",
                       "record with erecord --args, and report --by command"};
    }
    const auto has_label = [&](const Sample& sample) {
        return profile.label_of(profile.threads[sample.thread], label_key) != 0;
    };
    if (by == By::kLabel && std::ranges::none_of(profile.samples(), has_label)) {
        return Warning{
            fmt::format("no sample has the label '{}'", label_key),
            "erecord stores those of --label, and of --request-labels; `ereport info` lists them"};
    }
    if (by == By::kCpu && std::ranges::none_of(profile.samples(), has_cpu)) {
        return profile.event->counts_as_samples
                   ? Warning{"the capture does not tell its CPUs", "record with a newer erecord"}
                   : Warning{profile.event->report.is_estimated()
                                 ? fmt::format("the capture does not tell the CPUs of {}",
                                               profile.event->report.plural())
                                 : fmt::format("a {} is on no CPU", profile.event->report.noun),
                             "--by thread tells whose it is"};
    }
    return std::nullopt;
}

std::string Grouping::title() const {
    if (by == By::kAge) {
        return "AGE CLASS";
    }
    std::string title(by == By::kLabel ? label_key : kWords[static_cast<size_t>(by)]);
    std::ranges::transform(title, title.begin(), [](unsigned char c) { return std::toupper(c); });
    return title;
}

Groups::Groups(const Profile& profile, Grouping grouping)
    : profile_(profile),
      grouping_(std::move(grouping)),
      files_(profile),
      has_command_lines_(has_command_lines(profile)) {
    const bool of_frames = grouping_.is_of_frames();
    members_.resize(of_frames ? profile.frames.size() : profile.threads.size());
    for (uint32_t id = 0; id < members_.size(); ++id) {
        members_[id] =
            groups_.intern(of_frames ? group_of_frame(id) : group_of_thread(profile.threads[id]));
    }
    uint64_t bytes = 0;
    for (uint32_t id = 0; id < size(); ++id) {
        check_repeated_text(bytes += name(id).size() + place(id).size() +
                                     ecap::file_name_of(profile.texts[groups_[id].file]).size(),
                            profile.input_bytes);
    }
}

Group Groups::group_of_frame(uint32_t id) const {
    const NamedFrame& frame = profile_.frames[id];
    const Function& function = profile_.function_of(id);
    if (grouping_.by == By::kFile && function.file != 0) {
        return {.file = function.file};
    }
    if (grouping_.by >= By::kFile && frame.kind != FrameKind::kMarker) {
        return {profile_.modules[function.module].name, function.module};
    }
    if (grouping_.by == By::kLine) {
        return {function.name, function.module, function.file, frame.line};
    }
    // Each script may have its own `<module>`, while a native function may span several files.
    const bool is_interpreted =
        profile_.modules[function.module].recorded.kind == ecap::ModuleKind::kInterpreted;
    return {function.name, function.module, is_interpreted ? function.file : 0};
}

Group Groups::group_of_thread(const Thread& thread) const {
    const MergedProcess& process = profile_.processes[thread.process];
    const Source& source = profile_.sources[process.source];
    switch (grouping_.by) {
        case By::kProcess:
            return {.name = process.name, .number = process.pid, .process = thread.process};
        case By::kThread:
            return {.name = thread.name, .number = thread.tid, .process = thread.process};
        case By::kCommand:
            return {process.command_line != 0 ? process.command_line : process.name};
        case By::kCpu:
            return {.number = thread.cpu_plus_one};
        case By::kAge:
            return {.number = age_class_of(thread)};
        case By::kCgroup:
            return {process.cgroup};
        case By::kHost:
            return {source.host};
        case By::kCause:
            return {.number = 2 * static_cast<uint32_t>(thread.cause) + thread.is_idle};
        case By::kLock:
            return {thread.lock};
        default:
            return {profile_.label_of(thread, grouping_.label_key)};
    }
}

std::string Groups::name(uint32_t id) const {
    const Group& group = groups_[id];
    std::string name(group.name != 0 ? profile_.texts[group.name] : kNoValue);
    if (grouping_.by == By::kCause && group.number != 0) {
        return describe_cause(static_cast<Cause>(group.number / 2), group.number % 2 != 0);
    }
    if (grouping_.by == By::kProcess || grouping_.by == By::kThread) {
        return fmt::format("{} ({})", name, group.number);
    }
    if (grouping_.by == By::kAge) {
        return std::string(name_of_age_class(group.number));
    }
    if (grouping_.by == By::kFile && group.file != 0) {
        return std::string(files_.short_name(profile_.texts[group.file]));
    }
    if (grouping_.by == By::kFile && !name.starts_with('[')) {
        return fmt::format("[{}]", name);
    }
    if (group.number != 0) {
        return grouping_.by == By::kCpu
                   ? fmt::format("cpu {}", group.number - 1)
                   : fmt::format("{} {}:{}", name, files_.short_name(profile_.texts[group.file]),
                                 group.number);
    }
    return name;
}

std::string Groups::place(uint32_t id) const {
    const Group& group = groups_[id];
    const MergedModule& module = profile_.modules[group.module];
    const MergedProcess& process = profile_.processes[group.process];
    switch (grouping_.by) {
        case By::kFunction:
            return std::string(group.file != 0 ? files_.short_name(profile_.texts[group.file])
                                               : std::string_view(profile_.texts[module.name]));
        case By::kLine:
            return profile_.texts[module.name];
        case By::kFile:
        case By::kModule:
            return profile_.texts[group.file != 0 ? group.file : module.path];
        case By::kProcess:
            return profile_.texts[has_command_lines_ ? process.command_line : process.cgroup];
        case By::kThread:
            return fmt::format("{} ({})", profile_.texts[process.name], process.pid);
        default:
            return {};
    }
}

std::string_view Groups::place_title() const {
    switch (grouping_.by) {
        case By::kFunction:
        case By::kLine:
            return "MODULE";
        case By::kFile:
        case By::kModule:
            return "PATH";
        case By::kProcess:
            return has_command_lines_ ? "COMMAND" : "CGROUP";
        case By::kThread:
            return "PROCESS";
        default:
            return {};
    }
}

}  // namespace ereport
