#include "report/profile/filter.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "format/error.h"
#include "format/text.h"
#include "report/exit_status.h"
#include "report/profile/profile.h"

namespace ereport {
namespace {

template <typename Wanted, typename Test>
bool passes(const std::vector<Wanted>& wanted, Test test) {
    return wanted.empty() || std::ranges::any_of(wanted, test);
}

// The kernel keeps 15 bytes of a name, and users type all of it.
bool is_comm(std::string_view wanted, const std::string& name) {
    constexpr size_t kCommBytes = 15;
    return wanted == name || wanted.substr(0, kCommBytes) == name ||
           wanted == ecap::printable(name);
}

// By stack: whether any of its functions matches any of the patterns.
std::vector<bool> matching_stacks(const Profile& profile, const std::vector<Pattern>& patterns) {
    std::vector<std::optional<bool>> name_matches(profile.texts.size());
    std::vector<bool> matches(profile.nodes.size());
    for (uint32_t id = 1; id < profile.nodes.size() && !patterns.empty(); ++id) {
        if (profile.frames[profile.nodes[id].frame].kind == FrameKind::kProcess) {
            continue;
        }
        const TextId name = profile.function_of(profile.nodes[id].frame).name;
        std::optional<bool>& verdict = name_matches[name];
        if (!verdict) {
            verdict = passes(patterns, [&](const Pattern& pattern) {
                return pattern.matches(profile.texts[name]);
            });
        }
        matches[id] = *verdict || matches[profile.nodes[id].parent];
    }
    return matches;
}

}  // namespace

Pattern::Pattern(const std::string& expression, std::string_view option)
    : compiled_(std::make_shared<re2::RE2>(expression, re2::RE2::Quiet)) {
    if (!compiled_->ok()) {
        throw ecap::Error(fmt::format("{}: '{}' is not a regular expression: {}", option,
                                      expression, compiled_->error()),
                          fmt::format("to match it as it stands, write '\\Q{}'", expression),
                          kExitUsage);
    }
}

bool Pattern::matches(const std::string& name) const {
    return re2::RE2::PartialMatch(name, *compiled_);
}

bool Filter::keeps_origin(const ecap::Origin& origin) const {
    // Values of one key are alternatives; different keys must all be there.
    const auto has_key_of = [&](const auto& label) {
        return passes(labels, [&](const auto& wanted) {
            return wanted.first == label.first && std::ranges::count(origin.labels, wanted) > 0;
        });
    };
    return passes(hosts, [&](const std::string& host) { return host == origin.host_name; }) &&
           std::ranges::all_of(labels, has_key_of);
}

bool Filter::keeps_thread(const ecap::Segment::Process& process,
                          const ecap::Segment::Thread& thread) const {
    return passes(pids, [&](uint32_t pid) { return pid == process.pid; }) &&
           passes(tids, [&](uint32_t tid) { return tid == thread.tid; }) &&
           passes(comms, [&](const std::string& comm) {
               return is_comm(comm, process.name) || is_comm(comm, thread.name);
           });
}

bool Filter::keeps_time(uint64_t time_ns) const {
    return time_ns >= from_ns.value_or(0) && time_ns < to_ns.value_or(UINT64_MAX);
}

void filter_by_function(const Filter& filter, Profile& profile) {
    const std::vector<bool> focused = matching_stacks(profile, filter.focus);
    const std::vector<bool> ignored = matching_stacks(profile, filter.ignore);
    const auto is_unwanted = [&](const Sample& sample) {
        return ignored[sample.stack] || (!filter.focus.empty() && !focused[sample.stack]);
    };
    std::erase_if(profile.samples, is_unwanted);
    std::erase_if(profile.waits, is_unwanted);
}

}  // namespace ereport
