#include "report/cli/report_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "format/base/text.h"
#include "record/model/counter.h"
#include "report/base/exit_status.h"
#include "report/cli/commands.h"
#include "report/cli/progress.h"
#include "report/fleet/read/fleet_load.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

// "cpu, alloc or live".
std::string list_names(const std::vector<const EventType*>& types, std::string_view last = {}) {
    std::string text;
    for (const EventType* type : types) {
        text += text.empty() ? "" : type == types.back() && last.empty() ? " or " : ", ";
        text += type->name;
    }
    return last.empty() ? text : fmt::format("{} or {}", text, last);
}

std::string list_all_events() {
    std::vector<const EventType*> types;
    types.reserve(kEventTypes.size());
    for (const EventType& type : kEventTypes) {
        types.push_back(&type);
    }
    return list_names(types, "a counter");
}

}  // namespace

void ReportOptions::take_captures() {
    line_.positional("CAPTURE", captures_,
                     "Files or folders, which merge; default profile.ecap; - is standard input");
}

void ReportOptions::take_grouping(const std::string& help, std::string usual) {
    by_ = std::move(usual);
    line_.option("--by", "WHAT", by_, help);
}

void ReportOptions::take_json() {
    line_.flag("--json", as_json_, "For scripts; also where -o ends in .json");
}

bool ReportOptions::wants_json() const {
    return as_json_ || ecap::lower_case(output_path_).ends_with(".json");
}

void ReportOptions::take_table_options() {
    take_grouping(fmt::format("{}, {}", Grouping::kOfFrames, Grouping::kOfSamples));
    take_json();
    line_.option("--sort", "self|total", sort_, "What to sort by; default self");
    line_.option("-n,--limit", "N", limit_,
                 "Rows to show, 0 for all; default what fits a terminal");
}

void ReportOptions::take_event(std::string_view help) {
    line_.option("-e,--event", "NAME", event_,
                 fmt::format("{}; default {}, or else the capture's first", list_all_events(),
                             kDefaultEvent.name));
    for (const EventType& type : kEventTypes) {
        if (const EventReport& report = type.report; !report.flag.empty()) {
            line_.flag(std::string(report.flag), event_flags_[series_of(type)],
                       fmt::format(fmt::runtime(help), fmt::arg("description", report.description),
                                   fmt::arg("steps", report.steps)));
        }
    }
}

const EventType& ReportOptions::event(const Profile& profile) const {
    return asked_event_ ? *asked_event_ : *profile.event;
}

const EventType* ReportOptions::find_event(const std::string& name) const {
    if (const EventType* known = load_.events->find(
            name == "cpu-clock" || name == "task-clock" ? kDefaultEvent.name : name)) {
        return known;
    }
    const std::optional<erecord::Counter> counter = erecord::Counter::parse(name);
    return counter ? &load_.events->counter(counter->name) : nullptr;
}

// What only waits have asks for them, unless another event is named.
void ReportOptions::check_waits_are_wanted() {
    const Filter& filter = load_.filter;
    if (!filter.needs_causes() && !filter.min_wait_ns && !table_.grouping.is_of_waits()) {
        return;
    }
    asked_event_ = asked_event_ ? asked_event_ : &kWaitEvent;
    if (!asked_event_->has_causes && !load_.with_all_events) {
        throw line_.usage_error(
            fmt::format("{} have no causes, locks or lengths", asked_event_->report.description),
            fmt::format("use -e {} or -e {}", kWaitEvent.name, kWakerEvent.name));
    }
}

void ReportOptions::parse_event() {
    if (!event_.empty()) {
        asked_event_ = find_event(ecap::lower_case(ecap::trimmed(event_)));
        if (!asked_event_) {
            throw line_.usage_error(fmt::format("--event: there is no event '{}'", event_),
                                    "choose " + list_all_events());
        }
    }
    for (const EventType& type : kEventTypes) {
        if (event_flags_[series_of(type)]) {
            if (asked_event_ && asked_event_ != &type) {
                throw line_.usage_error(fmt::format("{} and --event {} ask for different events",
                                                    type.report.flag, asked_event_->name),
                                        "leave one out");
            }
            asked_event_ = &type;
        }
    }
    check_waits_are_wanted();
    load_.event = fixed_event_.value_or(asked_event_);
    const bool asks_for_ages = load_.filter.min_age_ns || load_.filter.max_age_ns ||
                               table_.grouping.by == Grouping::By::kAge;
    if (asks_for_ages && !load_.with_all_events && load_.event != &kHeldEvent) {
        throw line_.usage_error(fmt::format("only {} have ages", kHeldEvent.report.description),
                                fmt::format("add -e {}", kHeldEvent.name));
    }
}

void ReportOptions::check_event(const Profile& profile) const {
    const EventType& type = event(profile);
    // A fixed event may be absent, as its output has others to show.
    if (profile.has(type) || (!asked_event_ && load_.with_all_events)) {
        return;
    }
    throw ecap::Error(
        fmt::format("{} holds no {}",
                    has_database() ? "what is chosen of the fleet" : profile.first_capture().name,
                    type.report.description),
        fmt::format("record with erecord {}, or report -e {}", flag_of(type),
                    list_names(profile.recorded_events())));
}

void ReportOptions::parse() {
    line_.option("--db", "URL", databases_, "Read a fleet's ClickHouse instead of captures");
    line_.option("-o,--output", "FILE", output_path_, "Default standard output");
    line_.option("-s,--symbols", "PATH", load_.symbols.paths,
                 "A file, tree or archive to search by build-id, or a perf map; repeatable");
    line_.flag("--no-inline", no_inline_, "Physical frames only");
    line_.flag("--no-native", no_native_, "In a runtime's stacks, only its language's frames");
    line_.flag("--signatures", load_.with_signatures, "Keep parameter lists, so overloads differ");
    line_.flag("--strict", strict_, "Exit 3 for a damaged capture or a module without symbols");
    filters_.declare(line_);
    line_.parse();

    filters_.apply_to(load_);
    load_.with_inlined = !no_inline_;
    load_.with_native = !no_native_;
    table_.grouping = by_.empty() ? Grouping() : Grouping::parse(ecap::trimmed(by_));
    parse_event();
    sort_ = ecap::lower_case(ecap::trimmed(sort_));
    table_.sort_by_total = sort_.empty() ? std::nullopt : std::optional(sort_ == "total");
    if (!sort_.empty() && sort_ != "self" && sort_ != "total") {
        throw line_.usage_error(fmt::format("--sort: cannot sort by '{}'", sort_),
                                "choose self or total; --by chooses what the rows are");
    }
    if (!limit_.empty()) {
        table_.limit = parse_number(limit_, "--limit");
    }
    if (!captures_.empty()) {
        captures_ = captures_or_default(captures_);
    }
}

Inputs ReportOptions::open_inputs(const std::vector<std::string>& paths) const {
    if (!has_database()) {
        return {.files = CaptureFiles(captures_or_default(paths))};
    }
    if (!paths.empty()) {
        throw line_.usage_error("--db stands in for the captures, so name none",
                                "`ereport fleet push` adds files to it");
    }
    return {.fleet = std::make_shared<fleet::Fleet>(databases_)};
}

OutputFile ReportOptions::open_file_output(const std::string& example) const {
    OutputFile output = open_output();
    if (output.is_terminal()) {
        throw line_.usage_error("this output is not for a terminal", "name a file: -o " + example);
    }
    return output;
}

Profile ReportOptions::load(Inputs& inputs, LoadOptions options, Detail detail) const {
    Progress progress("reading");
    options.detail = detail;
    table_.grouping.add_needs_to(options.detail);
    options.on_progress = [&](std::string_view activity) { progress.set(activity); };
    options.symbols.on_progress = options.on_progress;
    Profile profile = inputs.fleet ? load_profile(*inputs.fleet, std::move(options))
                                   : load_profile(*inputs.files, std::move(options));
    if (const std::optional<Warning> warning = table_.grouping.warning_about(profile)) {
        profile.request_warnings.push_back(*warning);
    }
    check_event(profile);
    return profile;
}

// Only the names can tell a mistyped expression from a name such as `parse<char**>`.
void ReportOptions::check_patterns(const std::vector<const Profile*>& profiles) const {
    for (const std::vector<Pattern>* patterns : {&load_.filter.focus, &load_.filter.ignore}) {
        for (const Pattern& pattern : *patterns) {
            pattern.check(profiles);
        }
    }
}

Profile ReportOptions::load(Detail detail) const {
    Inputs inputs = open_inputs();
    Profile profile = load(inputs, load_, detail);
    check_patterns({&profile});
    return profile;
}

int ReportOptions::exit_status(const Profile& profile) const {
    if (!strict_ || (!has_damage(profile) && !lacks_symbols(profile))) {
        return kExitSuccess;
    }
    ecap::print_message("ereport", has_damage(profile)
                                       ? "--strict: a capture is damaged"
                                       : "--strict: a sampled module has no symbols");
    return kExitFlawed;
}

int ReportOptions::report(const Profile& profile, OutputFile& output,
                          const std::function<void()>& write) const {
    const bool was_read = write_output(output, write);
    print_warnings(was_read ? warnings_about(profile) : warnings_about_losses(profile));
    return exit_status(profile);
}

bool write_output(OutputFile& output, const std::function<void()>& write) {
    // Any other output may itself end up on the terminal.
    std::optional<Progress> progress;
    if (output.temporary()) {
        progress.emplace("writing " + output.name());
    }
    try {
        write();
        output.commit();
        return true;
    } catch (const ClosedPipe&) {
        return false;
    }
}

void print_warnings(const std::vector<Warning>& warnings) {
    for (const Warning& warning : warnings) {
        ecap::print_message("ereport", warning.message, warning.hint);
    }
}

size_t lines_taken_by(const std::vector<Warning>& warnings) {
    constexpr size_t kPrefixColumns = 9;
    const size_t columns = Screen::of(STDERR_FILENO).columns;
    size_t lines = 0;
    for (const Warning& warning : warnings) {
        for (const size_t size : {warning.message.size(), warning.hint.size()}) {
            lines += columns > 0 && size > 0 ? (kPrefixColumns + size + columns - 1) / columns : 0;
        }
    }
    return lines;
}

std::vector<std::string> captures_or_default(std::vector<std::string> paths) {
    std::ranges::for_each(paths, reject_misplaced_command);
    if (std::ranges::count(paths, "-") > 1) {
        throw ecap::Error("standard input can be read only once", "name `-` once", kExitUsage);
    }
    if (paths.empty()) {
        paths.emplace_back("profile.ecap");
    }
    return paths;
}

}  // namespace ereport
