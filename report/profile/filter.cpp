#include "report/profile/filter.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <climits>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/base/exit_status.h"
#include "report/profile/profile.h"

namespace ereport {
namespace {

template <typename Wanted, typename Test>
bool passes(const std::vector<Wanted>& wanted, Test test) {
    return wanted.empty() || std::ranges::any_of(wanted, test);
}

// Values of one key are alternatives; different keys must all be there.
template <typename Has>
bool has_labels(const ecap::Labels& labels, Has has) {
    return std::ranges::all_of(labels, [&](const auto& label) {
        return passes(
            labels, [&](const auto& wanted) { return wanted.first == label.first && has(wanted); });
    });
}

bool holds(const ecap::Labels& labels, const ecap::Labels::value_type& wanted) {
    return std::ranges::any_of(labels, [&](const auto& label) {
        const std::string_view value = ecap::trimmed(label.second);
        return ecap::trimmed(label.first) == wanted.first &&
               (value == wanted.second || ecap::printable(value) == wanted.second);
    });
}

bool is_comm(std::string_view wanted, const std::string& name) {
    return wanted == name || wanted.substr(0, kCommBytes) == name ||
           wanted == ecap::printable(name);
}

// As expressions, `[truncated]` and `operator|` would match nearly every name, also in a profile
// that lacks them, and `operator()` every operator.
bool is_plain_name(std::string_view text) {
    constexpr std::string_view kOwnNames[] = {
        "[truncated]", "[incomplete]", "[no stack]", "[unknown", "[kernel]", "[vdso]", "[jit:"};
    static const re2::RE2 ends_in_operator(R"([^|\\]*operator(\(\)|\[\]|\+\+|\|[|=]?))");
    return re2::RE2::FullMatch(std::string(text), ends_in_operator) ||
           (text.find_first_of("|\\") == text.npos &&
            std::ranges::any_of(kOwnNames, [&](auto name) { return text.starts_with(name); }));
}

template <typename Test>
bool any_function_name(const Profile& profile, Test test) {
    for (uint32_t id = 1; id < profile.functions.size(); ++id) {
        if (test(profile.texts[profile.functions[id].name])) {
            return true;
        }
    }
    return false;
}

// Marks each stack that has a function whose `field` passes the test. False where none has.
template <typename Test>
bool mark_stacks(const Profile& profile, TextId Function::*field, const Test& test,
                 std::vector<bool>& marks) {
    std::vector<std::optional<bool>> verdicts(profile.texts.size());
    bool has_match = profile.nodes.size() == 1;
    for (uint32_t id = 1; id < profile.nodes.size(); ++id) {
        const Node& node = profile.nodes[id];
        if (profile.frames[node.frame].kind == FrameKind::kProcess) {
            continue;
        }
        const TextId text = profile.function_of(node.frame).*field;
        std::optional<bool>& verdict = verdicts[text];
        if (!verdict) {
            verdict = test(profile.texts[text]);
        }
        has_match |= *verdict;
        marks[id] = marks[id] || *verdict || marks[node.parent];
    }
    return has_match;
}

std::vector<bool> matching_stacks(Profile& profile, const std::vector<Pattern>& patterns) {
    std::vector<bool> matches(profile.nodes.size());
    for (const Pattern& pattern : patterns) {
        if (!mark_stacks(profile, &Function::name, pattern.test_for(profile), matches)) {
            profile.request_warnings.push_back(pattern.warning_about_no_match());
        }
    }
    return matches;
}

// Users know a path from their project's root, and a capture has it from the builder's. So a glob
// may match from any folder on, and a folder stands for all below it.
bool matches_glob(const std::string& glob, const std::string& path) {
    for (size_t at = 0; at < path.size(); at = std::min(path.find('/', at), path.size()) + 1) {
        if (glob == path.c_str() + at ||
            ::fnmatch(glob.c_str(), path.c_str() + at, FNM_LEADING_DIR) == 0) {
            return true;
        }
    }
    return false;
}

std::vector<bool> stacks_in_files(Profile& profile, const std::vector<std::string>& globs) {
    std::vector<bool> matches(profile.nodes.size());
    for (const std::string& typed : globs) {
        std::string glob(ecap::trimmed(typed));
        glob.erase(0, glob.starts_with("./") ? 2 : 0);
        glob.resize(glob.size() - (glob.ends_with('/') ? 1 : 0));
        const auto test = [&](const std::string& path) {
            return matches_glob(glob,
                                path.substr(path.size() - std::min<size_t>(path.size(), PATH_MAX)));
        };
        if (!mark_stacks(profile, &Function::file, test, matches)) {
            profile.request_warnings.push_back(
                {fmt::format("--file '{}' matches no source file", typed),
                 "`ereport top --by file` has those that are known; native code needs its DWARF"});
        }
    }
    return matches;
}

}  // namespace

Pattern::Pattern(const std::string& expression, std::string_view option)
    : text_(expression),
      option_(option),
      compiled_(std::make_shared<re2::RE2>(
          is_plain_name(expression) ? re2::RE2::QuoteMeta(expression) : expression,
          re2::RE2::Quiet)) {}

std::function<bool(const std::string&)> Pattern::test_for(const Profile& profile) const {
    const bool is_literal =
        !compiled_->ok() ||
        any_function_name(profile, [&](const std::string& name) { return name == text_; });
    return [this, is_literal](const std::string& name) {
        return is_literal ? is_in(name) : re2::RE2::PartialMatch(name, *compiled_);
    };
}

void Pattern::check(std::span<const Profile* const> profiles) const {
    const auto has_it = [&](const Profile* profile) {
        return any_function_name(*profile, [&](const std::string& name) { return is_in(name); });
    };
    if (!compiled_->ok() && std::ranges::none_of(profiles, has_it)) {
        throw ecap::Error(
            fmt::format("{}: '{}' is in no function's name, and is not a regular expression: {}",
                        option_, text_, compiled_->error()),
            fmt::format("to match it as it stands, write '\\Q{}'", text_), kExitUsage);
    }
}

Warning Pattern::warning_about_no_match() const {
    return {fmt::format("{} '{}' matches no function", option_, text_),
            "it is a regular expression, in which case matters; `ereport top -n 0` has the names"};
}

bool Filter::keeps_origin(const ecap::Origin& origin) const {
    return passes(hosts, [&](const std::string& host) { return host == origin.host_name; }) &&
           has_labels(labels, [&](const auto& wanted) {
               return std::ranges::count(origin.request_label_keys, wanted.first) != 0 ||
                      holds(origin.labels, wanted);
           });
}

bool Filter::keeps_thread(const ecap::Origin& origin, const ecap::Segment::Process& process,
                          const ecap::Segment::Thread& thread) const {
    // A request's label goes before the capture's.
    const auto has_label = [&](const auto& wanted) {
        const auto has_key = [&](const ecap::Labels& all) {
            return std::ranges::count(all, wanted.first, &ecap::Labels::value_type::first) != 0;
        };
        return holds(has_key(thread.labels) ? thread.labels : origin.labels, wanted) ||
               (wanted.second == kNoValue && !has_key(thread.labels) && !has_key(origin.labels));
    };
    return has_labels(labels, has_label) &&
           passes(pids, [&](uint32_t pid) { return pid == process.pid; }) &&
           passes(tids, [&](uint32_t tid) { return tid == thread.tid; }) &&
           passes(comms, [&](const std::string& comm) {
               return is_comm(comm, process.name) || is_comm(comm, thread.name);
           });
}

bool Filter::keeps_time(uint64_t time_ns) const {
    return time_ns >= from_ns.value_or(0) && time_ns < to_ns.value_or(UINT64_MAX);
}

bool Filter::keeps_age(uint64_t age_ns) const {
    return age_ns >= min_age_ns.value_or(0) && age_ns < max_age_ns.value_or(UINT64_MAX);
}

void filter_by_function(const Filter& filter, Profile& profile) {
    const std::vector<bool> focused = matching_stacks(profile, filter.focus);
    const std::vector<bool> ignored = matching_stacks(profile, filter.ignore);
    const std::vector<bool> in_files = stacks_in_files(profile, filter.files);
    const auto is_unwanted = [&](const auto& sample) {
        const Thread& thread = profile.threads[sample.thread];
        if (thread.cause != Cause::kNone &&
            ((filter.drops_idle && thread.is_idle) ||
             !passes(filter.causes, [&](Cause cause) { return cause == thread.cause; }))) {
            return true;
        }
        return ignored[sample.stack] || (!filter.focus.empty() && !focused[sample.stack]) ||
               (!filter.files.empty() && !in_files[sample.stack]);
    };
    for (auto& [series, rows] : profile.series) {
        std::erase_if(rows, is_unwanted);
    }
    std::erase_if(profile.ended_waits, is_unwanted);
}

}  // namespace ereport
