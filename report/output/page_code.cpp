#include "report/output/page_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "format/base/text.h"
#include "format/base/units.h"
#include "report/annotate/source_warnings.h"

namespace ereport {
namespace {

constexpr size_t kMostFunctions = 1000;
constexpr size_t kMostBytes = size_t{16} << 20;

// By its greatest share of any event. A deep stack has many callers, so self counts for more.
std::vector<uint32_t> heaviest_first(const Profile& profile, const Groups& functions) {
    constexpr double kSelfFactor = 10;
    std::vector<double> scores(functions.size());
    for (const EventType* type : profile.recorded_events()) {
        const std::vector<SelfAndTotal> totals =
            sum_part(profile, profile.rows_of(*type), true, functions.members(), functions.size());
        double whole = 1;
        for (const SelfAndTotal& of_function : totals) {
            whole += static_cast<double>(of_function.self.amount);
        }
        for (uint32_t id = 1; id < totals.size(); ++id) {
            const double weight = kSelfFactor * static_cast<double>(totals[id].self.amount) +
                                  static_cast<double>(totals[id].total.amount);
            scores[id] = std::max(scores[id], weight / whole);
        }
    }
    std::vector<uint32_t> ids = ids_between(1, functions.size());
    std::erase_if(ids, [&](uint32_t id) { return scores[id] == 0 || functions[id].module == 0; });
    std::ranges::stable_sort(ids, std::greater(), [&](uint32_t id) { return scores[id]; });
    return ids;
}

size_t bytes_of(const std::vector<ListingRow>& rows) {
    constexpr size_t kAroundTexts = 16;
    size_t bytes = 0;
    for (const ListingRow& row : rows) {
        bytes += kAroundTexts + row.label.size() + row.text.size() + row.note.size();
    }
    return bytes;
}

}  // namespace

PageCode::PageCode(const Profile& profile, const AnnotateOptions& options) {
    Annotator annotator(profile, options);
    const std::vector<uint32_t> groups = heaviest_first(profile, annotator.functions());
    SourceWarnings warnings;
    size_t bytes = 0;
    for (const uint32_t group : groups) {
        if (entries_.size() == kMostFunctions || bytes >= kMostBytes) {
            warnings.add({Warning{
                fmt::format("the page holds the code of the heaviest {} of {} functions",
                            ecap::format_count(entries_.size()), ecap::format_count(groups.size())),
                "`ereport annotate` shows any other"}});
            break;
        }
        Annotation annotation = annotator.annotate(group);
        Entry& entry =
            entries_.emplace_back(Entry{.group = group, .warnings = annotation.warnings});
        if (options.with_source) {
            warnings.add(annotation.files());
            entry.source = {source_rows(annotation), annotation.line_keys};
        }
        entry.instructions = {instruction_rows(annotation), annotation.instruction_keys};
        bytes += bytes_of(entry.source.rows) + bytes_of(entry.instructions.rows);
    }
    warnings.add(annotator.warnings());
    warnings.append_to(warnings_);
}

void PageCode::write(JsonWriter::Key key, const Listing& listing, const PageStacks& stacks,
                     JsonWriter& json) {
    const auto& rows = listing.rows;
    const auto& frames = listing.keys.of_frames;
    if (rows.empty()) {
        return;
    }
    json.object(key, [&] {
        json.column("kind", rows, [](const ListingRow& row) { return static_cast<int>(row.kind); });
        json.column("label", rows, std::mem_fn(&ListingRow::label));
        json.column("text", rows, std::mem_fn(&ListingRow::text));
        json.column("note", rows, std::mem_fn(&ListingRow::note));
        json.column("key", rows, std::mem_fn(&ListingRow::key));
        std::vector<uint32_t> targets = ids_between(0, rows.size());
        std::erase_if(targets, [&](uint32_t id) { return !rows[id].is_jumped_to; });
        json.column("jumpedTo", targets, std::identity());
        json.put("keyCount", listing.keys.count);
        json.column("lines", frames,
                    [&](const auto& frame) { return stacks.line_of(frame.first); });
        json.column("keysOfLines", frames, [](const auto& frame) { return frame.second; });
    });
}

void PageCode::write(const PageStacks& stacks, JsonWriter& json) const {
    json.object("code", [&] {
        for (const Entry& entry : entries_) {
            json.object(std::to_string(entry.group), [&] {
                write("source", entry.source, stacks, json);
                write("instructions", entry.instructions, stacks, json);
                json.column("lacks", entry.warnings, [](const Warning& warning) {
                    return ecap::printable(warning.message +
                                           (warning.hint.empty() ? "" : "; " + warning.hint));
                });
            });
        }
    });
}

}  // namespace ereport
