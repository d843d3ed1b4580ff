#include "report/cli/report_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "format/base/text.h"
#include "report/base/exit_status.h"
#include "report/cli/commands.h"
#include "report/cli/progress.h"
#include "report/profile/profile_warnings.h"

namespace ereport {

void ReportOptions::take_captures() {
    line_.positional("CAPTURE", captures_,
                     "Files or folders, which merge; default profile.ecap; - is standard input");
}

void ReportOptions::take_grouping(const std::string& help) {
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
    line_.option("--sort", "self|total", sort_, "The time to sort by; default self");
    line_.option("-n,--limit", "N", limit_,
                 "Rows to show, 0 for all; default what fits a terminal");
}

void ReportOptions::take_event(std::string_view help) {
    for (const EventType& type : kEventTypes) {
        if (const EventReport& report = type.report; !report.flag.empty()) {
            line_.flag(std::string(report.flag), event_flags_[series_of(type)],
                       fmt::format(fmt::runtime(help), fmt::arg("description", report.description),
                                   fmt::arg("steps", report.steps)));
        }
    }
}

const EventType& ReportOptions::event() const {
    const auto* asked = std::ranges::find(event_flags_, true);
    return asked != event_flags_.end() ? kEventTypes[asked - event_flags_.begin()] : kDefaultEvent;
}

void ReportOptions::parse() {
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
    load_.event = load_.with_all_events ? &kDefaultEvent : &event();
    table_.grouping = by_.empty() ? Grouping() : Grouping::parse(ecap::trimmed(by_));
    sort_ = ecap::lower_case(ecap::trimmed(sort_));
    table_.sort_by_total = sort_.empty() ? std::nullopt : std::optional(sort_ == "total");
    if (!sort_.empty() && sort_ != "self" && sort_ != "total") {
        throw line_.usage_error(fmt::format("--sort: cannot sort by '{}'", sort_),
                                "choose self or total; --by chooses what the rows are");
    }
    if (!limit_.empty()) {
        table_.limit = parse_number(limit_, "--limit");
    }
    captures_ = captures_or_default(captures_);
}

OutputFile ReportOptions::open_file_output(const std::string& example) const {
    OutputFile output = open_output();
    if (output.is_terminal()) {
        throw line_.usage_error("this output is not for a terminal", "name a file: -o " + example);
    }
    return output;
}

Profile ReportOptions::load(CaptureFiles& files, LoadOptions options, Detail detail) const {
    Progress progress("reading");
    options.detail = detail;
    table_.grouping.add_needs_to(options.detail);
    options.on_progress = [&](std::string_view activity) { progress.set(activity); };
    options.symbols.on_progress = options.on_progress;
    Profile profile = load_profile(files, std::move(options));
    if (const std::optional<Warning> warning = table_.grouping.warning_about(profile)) {
        profile.request_warnings.push_back(*warning);
    }
    if (const EventType& type = event(); !profile.has(type)) {
        throw ecap::Error(
            fmt::format("{} holds no {}", profile.first_capture().name, type.report.description),
            fmt::format("record with erecord {}", type.report.flag));
    }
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
    CaptureFiles files(captures_);
    Profile profile = load(files, load_, detail);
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
