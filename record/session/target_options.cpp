#include "record/session/target_options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "format/base/error.h"
#include "format/base/text.h"
#include "record/system/files.h"

namespace erecord {
namespace {

// So that "$(pidof x)" and "$(pgrep x)" both work.
constexpr const char* kSeparators = ", \t\r\n";

std::vector<std::string_view> split(std::string_view list) {
    std::vector<std::string_view> items;
    for (size_t start = list.find_first_not_of(kSeparators); start != std::string_view::npos;) {
        const size_t end = list.find_first_of(kSeparators, start);
        items.push_back(list.substr(start, end - start));
        start = list.find_first_not_of(kSeparators, end);
    }
    return items;
}

uint32_t parse_pid(std::string_view word) {
    int32_t pid = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), pid);
    if (error == std::errc() && end == word.end() && pid > 0) {
        return pid;
    }
    // An empty $(pgrep x) has left -p to take the next option.
    if (word.starts_with('-') && !is_pid_list(word.substr(1))) {
        refuse_missing_pid();
    }
    throw ecap::Error(fmt::format("-p: '{}' is not a pid", word),
                      std::isalpha(static_cast<unsigned char>(word.front()))
                          ? fmt::format("to record by name, write --name {}", word)
                          : "write whole numbers from 1 up, as in -p 1234,5678");
}

// Empty where the option was not given.
std::string only_one(const std::vector<std::string>& words, std::string_view option,
                     std::string_view example) {
    std::vector<std::string_view> items;
    for (const std::string& word : words) {
        std::ranges::copy(split(word), std::back_inserter(items));
    }
    if (!words.empty() && items.empty()) {
        throw ecap::Error(fmt::format("{}: nothing given", option),
                          fmt::format("is it running? Write {} {}", option, example));
    }
    if (items.size() > 1) {
        throw ecap::Error(fmt::format("{} takes one, and got {}", option, fmt::join(items, ", ")),
                          "run an erecord for each, or name a cgroup above them with --cgroup");
    }
    return items.empty() ? "" : std::string(items.front());
}

// Each line of each is an alternative, as for grep.
std::string join_patterns(const std::vector<std::string>& patterns) {
    std::vector<std::string_view> lines;
    for (const std::string& pattern : patterns) {
        if (ecap::trimmed(pattern).empty()) {
            throw ecap::Error("--name: no pattern given",
                              "write --name nginx, or -a for the whole machine");
        }
        for (std::string_view rest = pattern; !rest.empty();) {
            if (const std::string_view line = ecap::trimmed(take_until(rest, '\n'));
                !line.empty()) {
                lines.push_back(line);
            }
        }
    }
    return fmt::format("{}", fmt::join(lines, "|"));
}

}  // namespace

bool is_pid_list(std::string_view word) {
    return word.find_first_not_of(std::string("0123456789") + kSeparators) ==
           std::string_view::npos;
}

void refuse_missing_pid() {
    throw ecap::Error("-p: no pid given",
                      "is the process running? Write -p PID[,PID...], or wait for it with --name "
                      "REGEX");
}

void interpret_targets(const TargetWords& words, Options& options) {
    for (const std::string& list : words.pids) {
        if (split(list).empty()) {
            refuse_missing_pid();
        }
        std::ranges::transform(split(list), std::back_inserter(options.pids), parse_pid);
    }
    if (words.cgroup && (options.cgroup = *words.cgroup).empty()) {
        throw ecap::Error("--cgroup: no path given", "write --cgroup /system.slice/NAME.service");
    }
    if (!words.names.empty()) {
        options.name.emplace(join_patterns(words.names));
    }
    options.unit = only_one(words.units, "--unit", "nginx.service");
    options.container = only_one(words.containers, "--container", "3f2a9c1b");
    if (const auto flags = options.target_flags(); flags.size() > 1) {
        throw ecap::Error(fmt::format("{} exclude each other", fmt::join(flags, " and ")),
                          "give one of them");
    }
}

}  // namespace erecord
