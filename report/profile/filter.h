#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/capture/segment.h"
#include "report/symbols/symbolizer.h"
#include "report/waits/cause.h"

namespace re2 {
class RE2;
}

namespace ereport {

struct Profile;

// A regular expression that may match anywhere in a function's name. A name that was copied from a
// report matches itself, whatever it would mean as an expression.
class Pattern {
public:
    Pattern(const std::string& expression, std::string_view option);

    const std::string& text() const { return text_; }
    // Whether a name of the profile matches. It refers to this Pattern.
    std::function<bool(const std::string&)> test_for(const Profile& profile) const;
    // As it stands, and not as an expression.
    bool is_in(const std::string& name) const { return name.find(text_) != name.npos; }
    // Throws a usage Error where it is neither an expression nor part of a name in `profiles`.
    void check(std::span<const Profile* const> profiles) const;
    Warning warning_about_no_match() const;

private:
    std::string text_;
    std::string option_;
    std::shared_ptr<const re2::RE2> compiled_;
};

// The name of the group that lacks what is grouped by.
inline constexpr std::string_view kNoValue = "[none]";

// The kernel keeps so much of a name, and users type all of it.
inline constexpr size_t kCommBytes = 15;

// Which samples to keep. A sample must pass every kind of test, and one entry of each list.
struct Filter {
    std::vector<uint32_t> pids;
    std::vector<uint32_t> tids;
    std::vector<std::string> comms;
    std::vector<std::string> hosts;
    ecap::Labels labels;
    // From Coverage.start_unix_ns. load_profile() works them out from LoadOptions.times.
    std::optional<uint64_t> from_ns;
    std::optional<uint64_t> to_ns;
    // `to_ns`, unless that is past the end of all captures.
    std::optional<uint64_t> moment_ns;
    // Of held blocks.
    std::optional<uint64_t> min_age_ns;
    std::optional<uint64_t> max_age_ns;
    // Of the events that have causes.
    std::vector<Cause> causes;
    bool drops_idle = false;
    std::optional<uint64_t> min_wait_ns;
    std::vector<Pattern> focus;
    std::vector<Pattern> ignore;
    // Globs of source files.
    std::vector<std::string> files;

    bool keeps_origin(const ecap::Origin& origin) const;
    bool keeps_thread(const ecap::Origin& origin, const ecap::Segment::Process& process,
                      const ecap::Segment::Thread& thread) const;
    bool keeps_time(uint64_t time_ns) const;
    bool keeps_age(uint64_t age_ns) const;
    bool needs_causes() const { return !causes.empty() || drops_idle; }
};

// Applies --focus, --ignore, --file, --cause and --no-idle, which need the frames' names.
void filter_by_function(const Filter& filter, Profile& profile);

}  // namespace ereport
