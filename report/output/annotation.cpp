#include "report/output/annotation.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/units.h"
#include "report/annotate/listing_rows.h"
#include "report/output/top.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

using Kind = ListingRow::Kind;

constexpr size_t kShareColumns = 6;
// What stays at each end of a run of rows that is folded.
constexpr size_t kContextRows = 6;

std::vector<SelfAndTotal> weigh(const Profile& profile, const RowKeys& keys) {
    std::vector<uint32_t> key_of_frame(profile.frames.size());
    for (const auto& [frame, key] : keys.of_frames) {
        key_of_frame[frame] = key;
    }
    std::vector<SelfAndTotal> totals = sum_by_frame(profile, key_of_frame, keys.count);
    totals.front() = {};
    return totals;
}

class ListingWriter {
public:
    ListingWriter(const std::vector<SelfAndTotal>& weights, Weight whole, const Screen& screen,
                  OutputFile& output)
        : weights_(weights), whole_(whole), screen_(screen), output_(output) {}

    // Returns how many rows it has left out.
    size_t write(std::vector<ListingRow> rows, bool folds) {
        const size_t count = rows.size();
        if (folds) {
            std::erase_if(rows, [&](const ListingRow& row) {
                return row.kind == Kind::kInlined &&
                       weights_[row.key].total.amount < whole_.amount / 100;
            });
        }
        for (const ListingRow& row : rows) {
            label_columns_ = std::max(label_columns_, row.label.size());
        }
        size_t written = 0;
        for (size_t first = 0; first < rows.size(); ++first) {
            const size_t cold = folds ? cold_rows_from(rows, first) : 0;
            const size_t end = first + cold;
            for (size_t i = first; i <= end && i < rows.size(); ++i) {
                if (cold > 3 * kContextRows && i == first + kContextRows) {
                    write_row(
                        {.note = fmt::format("{} rows without samples", cold - 2 * kContextRows)});
                    i = end - kContextRows;
                }
                write_row(rows[i]);
                ++written;
            }
            first = end;
        }
        return count - written;
    }

private:
    size_t cold_rows_from(const std::vector<ListingRow>& rows, size_t first) const {
        size_t end = first;
        while (end < rows.size() && rows[end].kind > Kind::kFlag &&
               weights_[rows[end].key].total.empty()) {
            ++end;
        }
        return end - first;
    }

    std::string share(const Weight& part) const {
        const TextTable::Cell cell = share_cell(part, whole_, true);
        return part.empty()
                   ? std::string(kShareColumns, ' ')
                   : styled(fmt::format("{:>{}}", cell.text, kShareColumns), cell.style, screen_);
    }

    std::string note_of(const ListingRow& row) const {
        return row.note.empty() ? "" : "  " + styled(row.note, Style::kDim, screen_);
    }

    void write_row(const ListingRow& row) {
        std::string line;
        if (row.kind == Kind::kHeading) {
            line = fmt::format("\n{}{}",
                               styled(fmt::format("{1:>{0}}  {2:>{0}}  {3}", kShareColumns, "TOTAL",
                                                  "SELF", row.text),
                                      Style::kBold, screen_),
                               note_of(row));
        } else if (row.kind == Kind::kFlag) {
            line = styled("WARNING: " + row.text, Style::kRed, screen_);
        } else {
            const bool is_aside = row.kind == Kind::kPlace || row.kind == Kind::kInlined;
            const std::string text = row.kind == Kind::kGap           ? "…"
                                     : row.kind == Kind::kInstruction ? "    " + row.text
                                                                      : row.text;
            line = fmt::format(
                "{}  {} {}{}  {}{}", share(weights_[row.key].total), share(weights_[row.key].self),
                row.is_jumped_to ? '>' : ' ',
                styled(fmt::format("{:>{}}", row.label, label_columns_), Style::kDim, screen_),
                styled(text, is_aside ? Style::kBlue : Style::kPlain, screen_), note_of(row));
        }
        line.erase(line.find_last_not_of(' ') + 1);
        output_.write(line + '\n');
    }

    const std::vector<SelfAndTotal>& weights_;
    Weight whole_;
    const Screen& screen_;
    OutputFile& output_;
    size_t label_columns_ = 0;
};

void write_title(const Profile& profile, const Groups& functions, const WeighedAnnotation& weighed,
                 const Screen& screen, OutputFile& output) {
    const EventReport& report = profile.event->report;
    const auto& [self, total] = weighed.totals;
    const uint32_t group = weighed.annotation.group;
    output.write(fmt::format("{}  {}\n", styled(functions.name(group), Style::kBold, screen),
                             functions.place(group)));
    output.write(fmt::format("total {}, self {}. Shares below are of its {} {} ({}).\n",
                             format_share(total.amount, profile.total.amount),
                             format_share(self.amount, profile.total.amount),
                             ecap::format_count(total.count),
                             total.count == 1 ? std::string(report.noun) : report.plural(),
                             report.unit.format(total.amount)));
}

}  // namespace

WeighedAnnotation::WeighedAnnotation(const Profile& profile, Annotation unweighed,
                                     const SelfAndTotal& of_function)
    : annotation(std::move(unweighed)),
      totals(of_function),
      lines(weigh(profile, annotation.line_keys)),
      instructions(weigh(profile, annotation.instruction_keys)) {}

void write_annotations(const Profile& profile, const Groups& functions,
                       const std::vector<WeighedAnnotation>& annotations, bool in_full,
                       OutputFile& output) {
    const Screen screen = Screen::of(output.fd());
    const bool folds = screen.columns > 0 && !in_full;
    write_heading(profile, output, screen);
    size_t left_out = 0;
    for (const WeighedAnnotation& weighed : annotations) {
        const auto& [annotation, totals, lines, instructions] = weighed;
        output.write(&weighed == &annotations.front() ? "" : "\n");
        write_title(profile, functions, weighed, screen, output);
        // A light namesake would push the heaviest off the screen.
        const bool is_light = totals.total.amount < annotations.front().totals.total.amount / 10;
        const auto write = [&](const std::vector<SelfAndTotal>& weights,
                               std::vector<ListingRow> rows) {
            left_out += folds && is_light
                            ? rows.size()
                            : ListingWriter(weights, weighed.totals.total, screen, output)
                                  .write(std::move(rows), folds);
        };
        write(lines, source_rows(annotation));
        write(instructions, instruction_rows(annotation));
    }
    if (left_out > 0) {
        const std::string text =
            fmt::format("({} more rows with few samples or none; --full shows all)",
                        ecap::format_count(left_out));
        output.write(styled(text, Style::kDim, screen) + '\n');
    }
}

}  // namespace ereport
