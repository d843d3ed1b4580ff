#include "report/cli/filter_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "format/base/text.h"
#include "format/base/units.h"
#include "report/base/exit_status.h"

namespace ereport {
namespace {

// The pieces between separators, without blanks around them.
std::vector<std::string> split(const std::vector<std::string>& lists, std::string_view separators) {
    std::vector<std::string> pieces;
    for (std::string_view rest : lists) {
        while (!rest.empty()) {
            std::string_view piece = rest.substr(0, rest.find_first_of(separators));
            rest.remove_prefix(std::min(piece.size() + 1, rest.size()));
            piece = ecap::trimmed(piece);
            if (!piece.empty()) {
                pieces.emplace_back(piece);
            }
        }
    }
    return pieces;
}

// Also as pidof and pgrep print them.
std::vector<uint32_t> parse_ids(const std::vector<std::string>& lists, std::string_view option) {
    std::vector<uint32_t> ids;
    for (const std::string& piece : split(lists, ", \t\n")) {
        ids.push_back(parse_number(piece, option));
    }
    if (ids.empty() && !lists.empty()) {
        throw ecap::Error(fmt::format("{}: the list is empty", option),
                          fmt::format("write {} 12,13", option), kExitUsage);
    }
    return ids;
}

// A name may itself hold a comma, so the whole counts as well as its pieces.
std::vector<std::string> parse_names(std::vector<std::string> lists) {
    const std::vector<std::string> pieces = split(lists, ",\n");
    lists.insert(lists.end(), pieces.begin(), pieces.end());
    return lists;
}

ecap::Labels::value_type parse_label(std::string_view text, std::string_view option) {
    const size_t equals = text.find('=');
    if (equals == text.npos) {
        throw ecap::Error(fmt::format("{}: '{}' has no value", option, text),
                          fmt::format("write {} KEY=VALUE", option), kExitUsage);
    }
    return {std::string(ecap::trimmed(text.substr(0, equals))),
            std::string(ecap::trimmed(text.substr(equals + 1)))};
}

std::optional<uint64_t> parse_length(std::string_view text, std::string_view option) {
    try {
        return text.empty() ? std::nullopt
                            : std::optional<uint64_t>(
                                  ecap::parse_duration(ecap::trimmed(text), option).count());
    } catch (const ecap::Error& error) {
        throw ecap::Error(error.what(), error.hint(), kExitUsage);
    }
}

TimeRange parse_span(std::string_view text, std::string_view option) {
    const size_t dots = text.find("..");
    if (dots == text.npos) {
        throw ecap::Error(
            fmt::format("{}: '{}' is neither KEY=VALUE nor a span of time", option, text),
            fmt::format("write {0} version=1.2, {0} 14:00..14:05 or {0} ..30s", option),
            kExitUsage);
    }
    TimeRange span = TimeRange::parse(ecap::trimmed(text.substr(0, dots)), option,
                                      ecap::trimmed(text.substr(dots + 2)), option);
    // "14:00..14:05 UTC" has one zone.
    if (span.from.clock && span.to.clock) {
        std::string& from = span.from.clock->zone;
        std::string& to = span.to.clock->zone;
        from = from.empty() ? to : from;
        to = to.empty() ? from : to;
    }
    return span;
}

}  // namespace

void FilterOptions::declare(CommandLine& line) {
    line.heading("Filters");
    line.option("--pid", "PID[,PID...]", pids_, "Only these processes");
    line.option("--tid", "TID[,TID...]", tids_, "Only these threads");
    line.option("--comm", "NAME[,NAME...]", comms_, "Only processes or threads of this name");
    line.option("--host", "NAME[,NAME...]", hosts_, "Only captures from this host");
    line.option("--label", "KEY=VALUE", labels_,
                "Only captures or requests with this label; repeatable");
    line.option("--from", "T", from_, "Only from 14:03, 'yesterday 14:03', or 30s after the start");
    line.option("--to", "T", to_, "Only until such a time, or +1m after --from");
    line.option("--min-age", "T", min_age_, "Only blocks that have been held at least this long");
    line.option("--max-age", "T", max_age_, "Only blocks that have been held less long");
    line.option("--cause", "NAME[,NAME...]", causes_, "Only such waits: lock, disk, network, ...");
    line.option("--min-wait", "T", min_wait_, "Only waits that lasted at least this long");
    line.flag("--no-idle", no_idle_, "No waits of threads that have nothing to do");
    line.option("--focus", "REGEX", focus_, "Only stacks with a matching function; repeatable");
    line.option("--ignore", "REGEX", ignore_, "No stacks with a matching function; repeatable");
    line.option("--file", "GLOB", files_, "Only stacks through such a source file; repeatable");
}

void FilterOptions::apply_to(LoadOptions& options) const {
    Filter& filter = options.filter;
    filter.pids = parse_ids(pids_, "--pid");
    filter.tids = parse_ids(tids_, "--tid");
    filter.comms = parse_names(comms_);
    filter.hosts = parse_names(hosts_);
    for (const std::string& label : labels_) {
        filter.labels.push_back(parse_label(label, "--label"));
    }
    options.times = TimeRange::parse(from_, "--from", to_, "--to");
    filter.min_age_ns = parse_length(min_age_, "--min-age");
    filter.max_age_ns = parse_length(max_age_, "--max-age");
    if (filter.max_age_ns && *filter.max_age_ns <= filter.min_age_ns.value_or(0)) {
        throw ecap::Error("--max-age leaves no age to keep", "make it longer than --min-age",
                          kExitUsage);
    }
    for (const std::string& cause : split(causes_, ",\n")) {
        filter.causes.push_back(parse_cause(cause));
    }
    filter.min_wait_ns = parse_length(min_wait_, "--min-wait");
    filter.drops_idle = no_idle_;
    for (const std::string& expression : focus_) {
        filter.focus.emplace_back(expression, "--focus");
    }
    for (const std::string& expression : ignore_) {
        filter.ignore.emplace_back(expression, "--ignore");
    }
    filter.files = files_;
}

LoadOptions narrowed(LoadOptions options, const std::vector<std::string>& parts,
                     std::string_view option) {
    std::map<std::string, std::vector<std::string>> values;
    for (const std::string& part : parts) {
        if (part.find('=') == part.npos) {
            if (!options.times.is_open()) {
                throw ecap::Error(
                    fmt::format("{} {}: this side already has a span of time", option, part),
                    "give each side one span, and leave out --from and --to", kExitUsage);
            }
            options.times = parse_span(part, option);
        } else {
            auto [key, value] = parse_label(part, option);
            values[key].push_back(std::move(value));
        }
    }
    Filter& filter = options.filter;
    for (const auto& [key, list] : values) {
        if (key == "pid" || key == "tid") {
            (key == "pid" ? filter.pids : filter.tids) = parse_ids(list, option);
        } else if (key == "comm" || key == "host") {
            (key == "comm" ? filter.comms : filter.hosts) = parse_names(list);
        } else {
            const std::string label = key.substr(key.starts_with("label:") ? key.find(':') + 1 : 0);
            std::erase_if(filter.labels, [&](const auto& other) { return other.first == label; });
            for (const std::string& value : list) {
                filter.labels.emplace_back(label, value);
            }
        }
    }
    return options;
}

uint32_t parse_number(std::string_view text, std::string_view option) {
    text = ecap::trimmed(text);
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size()) {
        throw ecap::Error(fmt::format("{}: '{}' is not a whole number", option, text),
                          fmt::format("write {} 12", option), kExitUsage);
    }
    return number;
}

double parse_share(std::string_view text, std::string_view option, double most) {
    const std::optional<double> percent = ecap::to_percent(text);
    if (!percent || *percent > most) {
        throw ecap::Error(
            fmt::format("{}: '{}' is not a percentage from 0 to {}", option, text, most),
            "write it as 5, 0.5 or 0.5%, with a point before decimals", kExitUsage);
    }
    return *percent;
}

}  // namespace ereport
