#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/cli/command_line.h"
#include "report/cli/filter_options.h"
#include "report/output/output_file.h"
#include "report/output/top.h"
#include "report/profile/load.h"

namespace ereport {

namespace fleet {
class Fleet;
}

// Files, or else a fleet's database.
struct Inputs {
    std::optional<CaptureFiles> files;
    std::shared_ptr<fleet::Fleet> fleet;
};

// What the commands that report on a profile have in common: captures, output, symbols, filters
// and --strict. A command declares its own options first, and then calls parse().
class ReportOptions {
public:
    explicit ReportOptions(CommandLine& line) : line_(line) {}

    // Declares CAPTURE...
    void take_captures();
    void take_grouping(const std::string& help, std::string usual = "");
    void take_json();
    // --by, --json, --sort and --limit.
    void take_table_options();
    // Declares --event, and each event's flag. `help` may hold its {description} and its {steps}.
    void take_event(std::string_view help);
    // For outputs that hold all events side by side.
    void keep_all_events() { load_.with_all_events = true; }
    // For sums that mean the same whatever was asked for. Null is as in LoadOptions.
    void always_weigh_by(const EventType* type) { fixed_event_ = type; }
    // For a table that shows the quotient of two counters.
    void keep_ratio() { load_.with_ratio = true; }
    void parse();

    const std::string& output_path() const { return output_path_; }
    // The one that was asked for, or else the one that the profile weighs by.
    const EventType& event(const Profile& profile) const;
    const TableOptions& table() const { return table_; }
    bool wants_json() const;
    const LoadOptions& load_options() const { return load_; }

    OutputFile open_output() const { return OutputFile(output_path_); }
    // Refuses a terminal. `example` is a file name to suggest.
    OutputFile open_file_output(const std::string& example) const;
    // With what --by needs added to `detail`.
    Profile load(Detail detail) const;
    // For a command that loads several, and then calls check_patterns() with them all.
    Profile load(Inputs& inputs, LoadOptions options, Detail detail) const;
    // What `paths` or --db name. Throws a usage Error for both.
    Inputs open_inputs(const std::vector<std::string>& paths) const;
    Inputs open_inputs() const { return open_inputs(captures_); }
    bool has_database() const { return !databases_.empty(); }
    void check_patterns(const std::vector<const Profile*>& profiles) const;
    // What --strict makes of the profile, with a message where that is not success.
    int exit_status(const Profile& profile) const;
    // Calls write_output(), prints the profile's warnings, and returns exit_status().
    int report(const Profile& profile, OutputFile& output,
               const std::function<void()>& write) const;

private:
    void parse_event();
    const EventType* find_event(const std::string& name) const;
    void check_waits_are_wanted();
    void check_event(const Profile& profile) const;

    CommandLine& line_;
    std::vector<std::string> captures_;
    std::vector<std::string> databases_;
    std::string output_path_;
    LoadOptions load_;
    TableOptions table_;
    bool no_inline_ = false;
    bool no_native_ = false;
    std::array<bool, ecap::kSeriesCount> event_flags_{};
    const EventType* asked_event_ = nullptr;
    std::optional<const EventType*> fixed_event_;
    bool strict_ = false;
    bool as_json_ = false;

    // As typed.
    std::string by_, sort_, limit_, event_;
    FilterOptions filters_;
};

// Calls `write` and commits. False where the reader of a pipe left early, which must not hide a
// loss or change the exit status.
bool write_output(OutputFile& output, const std::function<void()>& write);

void print_warnings(const std::vector<Warning>& warnings);

// About how many lines of a terminal print_warnings() would fill.
size_t lines_taken_by(const std::vector<Warning>& warnings);

// profile.ecap where there are none. Throws a usage Error for a misplaced command among them.
std::vector<std::string> captures_or_default(std::vector<std::string> paths);

}  // namespace ereport
