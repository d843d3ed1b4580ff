#include "report/profile/profile_warnings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "format/base/units.h"
#include "format/capture/imported.h"
#include "report/profile/overview.h"
#include "report/symbols/runtime_table.h"

namespace ereport {
namespace {

void append_some(std::vector<Warning>& all, std::vector<Warning> more, std::string_view subject,
                 std::string_view command) {
    constexpr size_t kMostOfOneKind = 5;
    if (more.size() > kMostOfOneKind + 1) {
        const size_t others = more.size() - kMostOfOneKind;
        const bool are_minor =
            std::ranges::all_of(std::span(more).last(others), &Warning::is_minor);
        more.resize(kMostOfOneKind);
        more.push_back(
            {fmt::format("{} more warnings about {}", ecap::format_count(others), subject),
             fmt::format("`ereport {}` lists them all", command), are_minor});
    }
    all.insert(all.end(), more.begin(), more.end());
}

// `parts` are the captures that one file holds, and `flawed` is one of them.
Warning describe_damage(const ecap::CaptureSummary& flawed,
                        std::span<const ecap::CaptureSummary> parts) {
    uint64_t samples = 0;
    uint64_t chunks = 0;
    uint64_t duration_ns = 0;
    bool lacks_rate = false;
    for (const ecap::CaptureSummary& part : parts) {
        samples += samples_read_from(part);
        chunks += part.chunks;
        duration_ns += part.end_ns - part.start_ns;
        lacks_rate |= part.chunks > 0 && !part.origin.known;
    }
    const std::string rest =
        fmt::format("using {} from {} ({})", count_of(samples, "sample"), count_of(chunks, "chunk"),
                    ecap::format_duration(duration_ns));
    if (flawed.damage.empty() && is_imported(flawed.origin)) {
        return {fmt::format("{} holds only part of what perf recorded; using {} ({})", flawed.name,
                            count_of(samples, "sample"), ecap::format_duration(duration_ns)),
                "perf is still running or was killed, or a file was cut short or damaged"};
    }
    if (flawed.damage.empty()) {
        return {fmt::format("{}{} ends early, without its closing chunk; {}",
                            parts.size() > 1 ? "a capture in " : "", flawed.name, rest),
                "the recorder is still running or was killed, or the file was cut short"};
    }
    return {fmt::format("{} is damaged: {}; {}{}", flawed.name, flawed.damage.front(), rest,
                        lacks_rate ? ", whose CPU time is a guess, as their rate is lost" : ""),
            fmt::format("`ereport check {}` has details",
                        flawed.name == "standard input" ? "-" : flawed.name)};
}

// Those whose books bear on the report.
std::vector<const EventType*> events_behind(const Profile& profile) {
    std::vector<const EventType*> types = profile.recorded_events();
    std::erase_if(types, [&](const EventType* type) {
        return !profile.has_all_events && type != profile.event &&
               type != &source_of(*profile.event) &&
               (type != &kWakerEvent || profile.ended_waits.empty());
    });
    return types;
}

std::vector<Warning> about_losses(const Profile& profile) {
    std::vector<Warning> warnings;
    warnings.reserve(profile.sample_totals.lost.size());
    for (const auto& [reason, lost] : profile.sample_totals.lost) {
        warnings.push_back(
            {fmt::format("lost {} of {} ({}): {}", ecap::format_count(lost.samples),
                         count_of(profile.sample_totals.taken, "sample"),
                         format_share(lost.samples, profile.sample_totals.taken), reason),
             lost.cure});
    }
    for (const EventType* type : events_behind(profile)) {
        for (const auto& [reason, lost] : profile.own_books_of(*type).lost) {
            warnings.push_back({fmt::format("lost {} of {}: {}", count_of(lost.samples, "sample"),
                                            type->report.description, reason),
                                lost.cure});
        }
    }
    return warnings;
}

std::vector<Warning> about_recording(const Profile& profile) {
    std::vector<Warning> warnings;
    std::set<std::string_view> seen;
    for (const size_t id : profile.coverage.captures) {
        for (const std::string& warning : profile.captures[id].recorder_warnings) {
            if (!is_imported(profile.captures[id].origin) && seen.insert(warning).second) {
                warnings.push_back({"erecord: " + warning});
            }
        }
    }
    return warnings;
}

std::string why_no_samples(const Profile& profile) {
    const ecap::CaptureSummary& capture = profile.first_capture();
    if (is_imported(capture.origin)) {
        return "perf took none; record for longer, or raise the rate with -F";
    }
    if (!capture.recorder_warnings.empty()) {
        return "erecord warned: " + capture.recorder_warnings.front();
    }
    return capture.origin.target.starts_with("command")
               ? "only a program that is using the CPU gets any; record for longer, or raise the "
                 "rate with -F"
               : "its targets used next to no CPU; record them while they are at work";
}

std::string plural_of(const EventType& type) {
    return is_counter(type) ? std::string(type.name) : type.report.plural();
}

std::string name_other_events(const Profile& profile) {
    std::vector<std::string> names;
    for (const EventType* type : profile.events->all()) {
        if (type != profile.event && !profile.rows_of(*type).empty()) {
            names.push_back(plural_of(*type));
        }
    }
    return fmt::format("{}", fmt::join(names, " or "));
}

std::string describe_extent(const Profile& profile, const SelfAndTotal& totals) {
    if (totals.total.empty()) {
        const std::string others = name_other_events(profile);
        return "is only in the stacks of " + (others.empty() ? plural_of(kWakerEvent) : others);
    }
    const EventReport& report = profile.event->report;
    const auto amount = [&](const Weight& weight) {
        return fmt::format("{} ({})",
                           report.is_periodic() ? count_of(weight.count, report.noun)
                                                : report.unit.format(weight.amount) + " of " +
                                                      plural_of(*profile.event),
                           format_share(weight.amount, profile.total.amount));
    };
    const std::string held = "holds " + amount(totals.self);
    const std::string passed = "is in the stacks of " + amount(totals.total);
    return totals.self.empty()                         ? passed
           : totals.self.amount == totals.total.amount ? held
                                                       : fmt::format("{} and {}", held, passed);
}

std::vector<Warning> about_symbols(const Profile& profile) {
    std::vector<Warning> warnings;
    std::vector<Warning> minor;
    std::vector<std::string_view> minor_names;
    for (const SampledModule& sampled : sampled_modules(profile)) {
        const auto& [module, totals, unnamed] = sampled;
        for (const Warning& warning : module->warnings) {
            // One hint is enough where the next message has the same.
            const bool repeats = !module->has_names() && warning.hint == module->fix;
            warnings.push_back(
                {warning.message, repeats ? "" : warning.hint, sampled.is_minor(profile)});
        }
        const std::string& path = profile.texts[module->path];
        if (module->has_names()) {
            if (sampled.lacks_many_names(profile)) {
                warnings.push_back({fmt::format("only some symbols for {}, whose unnamed code {}",
                                                path, describe_extent(profile, unnamed)),
                                    module->fix});
            }
            continue;
        }
        const Warning warning{fmt::format("{}, which {}", describe_lack(module->symbols, path),
                                          describe_extent(profile, totals)),
                              module->fix, sampled.is_minor(profile)};
        if (sampled.is_minor(profile) && module->symbols != SymbolSource::kUnread) {
            minor.push_back(warning);
            minor_names.emplace_back(profile.texts[module->name]);
        } else {
            warnings.push_back(warning);
        }
    }
    if (minor.size() > 1) {
        constexpr size_t kMostNames = 4;
        minor_names.resize(std::min(minor.size(), kMostNames));
        const size_t others = minor.size() - minor_names.size();
        minor = {{fmt::format("no symbols for {}{}, each in under 1% of the stacks",
                              fmt::join(minor_names, ", "),
                              others > 0 ? fmt::format(" and {} more", others) : ""),
                  "`ereport info` has the fix for each", true}};
    }
    warnings.insert(warnings.end(), minor.begin(), minor.end());
    return warnings;
}

}  // namespace

uint64_t samples_read_from(const ecap::CaptureSummary& capture) {
    const std::string_view first = first_event_of(capture.origin);
    const auto books = capture.event_books.find(first);
    return first == kDefaultEvent.name || books == capture.event_books.end()
               ? capture.sample_totals.samples
               : books->second.samples;
}

std::vector<Warning> warnings_about_damage(std::span<const ecap::CaptureSummary> captures) {
    std::vector<Warning> warnings;
    for (auto first = captures.begin(); first != captures.end();) {
        const auto end = std::find_if(first, captures.end(),
                                      [&](const auto& other) { return other.name != first->name; });
        auto flawed =
            std::find_if(first, end, [](const auto& part) { return !part.damage.empty(); });
        if (flawed == end) {
            flawed = std::ranges::find_if_not(first, end, &ecap::CaptureSummary::intact);
        }
        if (flawed != end) {
            warnings.push_back(describe_damage(*flawed, {first, end}));
        }
        first = end;
    }
    return warnings;
}

std::vector<Warning> warnings_about_import(const ecap::CaptureSummary& capture) {
    std::vector<Warning> warnings;
    for (const std::string& warning : capture.recorder_warnings) {
        if (is_imported(capture.origin) && warning != ecap::kGuessedStart) {
            warnings.push_back({fmt::format("{}: {}", capture.name, warning)});
        }
    }
    return warnings;
}

std::vector<Warning> warnings_about_input(const Profile& profile) {
    std::vector<Warning> warnings;
    append_some(warnings, warnings_about_damage(profile.captures), "damaged captures", "check");
    // No one has seen these yet, as they have a recorder's.
    std::vector<Warning> of_imports;
    for (const ecap::CaptureSummary& capture : profile.captures) {
        std::ranges::move(warnings_about_import(capture), std::back_inserter(of_imports));
    }
    append_some(warnings, std::move(of_imports), "what perf recorded", "info --json");
    warnings.insert(warnings.end(), profile.request_warnings.begin(),
                    profile.request_warnings.end());
    std::ranges::copy(profile.symbol_path_warnings, std::back_inserter(warnings));
    return warnings;
}

std::vector<Warning> warnings_about_losses(const Profile& profile) {
    std::vector<Warning> warnings = warnings_about_input(profile);
    append_some(warnings, about_losses(profile), "lost samples", "info");
    return warnings;
}

std::vector<Warning> warnings_about_events(const Profile& profile) {
    std::vector<Warning> remarks;
    bool is_probed = false;
    for (const EventType* type : events_behind(profile)) {
        is_probed |= type->is_probed;
        for (const std::string& remark : profile.own_books_of(*type).remarks) {
            remarks.push_back({remark});
        }
    }
    std::vector<Warning> warnings;
    append_some(warnings, std::move(remarks), "events", "info");
    for (const std::string& runtime : profile.allocating_runtimes) {
        if (const auto warning = is_probed ? warning_about_heap(runtime) : std::nullopt) {
            warnings.push_back(*warning);
        }
    }
    return warnings;
}

std::vector<Warning> warnings_about(const Profile& profile) {
    std::vector<Warning> warnings = warnings_about_losses(profile);
    std::ranges::copy(warnings_about_events(profile), std::back_inserter(warnings));
    append_some(warnings, about_symbols(profile), "symbols", "info");
    if (!std::ranges::all_of(profile.series,
                             [](const auto& series) { return series.second.empty(); })) {
        return warnings;
    }
    const EventType* first = profile.events->find(first_event_of(profile.first_capture().origin));
    const EventType& type = profile.has(*profile.event) || !first ? *profile.event : *first;
    if (!type.counts_as_samples) {
        warnings.push_back(
            {fmt::format("there are no {}, or the filters leave none", plural_of(type))});
    } else if (profile.sample_totals.samples == 0) {
        const bool is_explained = has_damage(profile) || profile.sample_totals.taken > 0;
        warnings.push_back({"there are no samples", is_explained ? "" : why_no_samples(profile)});
    } else {
        warnings.push_back({"the filters leave no samples",
                            "`ereport info` and `ereport top --by thread` show what there is"});
    }
    return warnings;
}

std::vector<Warning> notices_about(const Profile& profile) {
    std::vector<Warning> notices = warnings_about(profile);
    append_some(notices, about_recording(profile), "the recording", "info --json");
    return notices;
}

bool has_damage(const Profile& profile) {
    return profile.has_lost_files ||
           !std::ranges::all_of(profile.captures, &ecap::CaptureSummary::intact);
}

bool lacks_symbols(const Profile& profile) {
    return std::ranges::any_of(sampled_modules(profile), [](const SampledModule& sampled) {
        return !sampled.module->has_names();
    });
}

}  // namespace ereport
