#include "report/annotate/listing_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "format/base/text.h"
#include "report/annotate/bare_name.h"

namespace ereport {
namespace {

using Kind = ListingRow::Kind;

constexpr size_t kMostCallees = 4;
constexpr size_t kMnemonicColumns = 7;

// "mix, hash.h:12". A doubt about the file goes wherever its text does.
std::string describe_place(const SourceLine& line, bool with_function) {
    std::string text = with_function ? without_arguments(line.function) : "";
    if (line.file) {
        text += with_function ? ", " : "";
        text += ecap::file_name_of(line.file->recorded_path);
        text += line.number != 0 ? fmt::format(":{}", line.number) : "";
        text += line.file->is_doubtful() ? " (may be wrong)" : "";
    }
    return text;
}

ListingRow row_of_place(Kind kind, const SourceLine& line, size_t indentation, bool is_inlined) {
    const std::string code(ecap::trimmed(line.text()));
    const std::string place = describe_place(line, is_inlined);
    return {.kind = kind,
            .text = std::string(indentation, ' ') + (is_inlined ? "↳ " : "") +
                    (code.empty() ? place : code),
            .note = code.empty() ? "" : place};
}

void add_listing(const SourceListing& listing, std::vector<ListingRow>& rows) {
    const SourceFile* file = listing.file;
    const bool is_flagged = file && file->is_flagged();
    rows.push_back({.kind = Kind::kHeading,
                    .text = file ? file->shown_path() : "[no file]",
                    .note = file && !is_flagged ? file->verdict : ""});
    if (is_flagged) {
        rows.push_back({.kind = Kind::kFlag, .text = "This file " + file->verdict});
    }
    uint32_t last = 0;
    size_t indentation = 0;
    for (const auto& [line, depth, key] : listing.rows) {
        if (depth > 0) {
            rows.push_back(
                row_of_place(Kind::kInlined, line, indentation + size_t{2} * depth, true));
            rows.back().key = key;
            continue;
        }
        if (last != 0 && line.number != last + 1 && file && !file->path.empty()) {
            rows.emplace_back();
        }
        last = line.number;
        rows.push_back({.kind = Kind::kLine,
                        .label = last != 0 ? std::to_string(last) : "",
                        .text = line.text(),
                        .note = last != 0 ? "" : "code that has no line",
                        .key = key});
        indentation = std::min(rows.back().text.find_first_not_of(' '), rows.back().text.size());
    }
}

std::string text_of(const InstructionRow& row) {
    const size_t blank = row.text.find(' ');
    return blank == row.text.npos ? row.text
                                  : fmt::format("{:<{}}{}", row.text.substr(0, blank),
                                                kMnemonicColumns, row.text.substr(blank));
}

std::string note_of(const InstructionRow& row, const CodeListing& listing) {
    std::string note;
    if (row.target) {
        const bool is_inside = *row.target >= listing.rows.front().address &&
                               *row.target <= listing.rows.back().address;
        const bool is_told = row.text.ends_with(fmt::format(" {:#x}", *row.target));
        note = !is_inside ? "" : *row.target > row.address ? "↓ " : "↑ ";
        note += !row.target_name.empty() ? fmt::format("<{}>", row.target_name)
                : is_told                ? ""
                                         : fmt::format("{:#x}", *row.target);
    }
    if (const size_t count = row.callees.size(); count > 0) {
        note += fmt::format(
            "{}sampled: {}", note.empty() ? "" : " ",
            fmt::join(std::span(row.callees).first(std::min(count, kMostCallees)), ", "));
        note += count > kMostCallees ? fmt::format(" and {} more", count - kMostCallees) : "";
    }
    return note;
}

void add_listing(const CodeListing& listing, std::vector<ListingRow>& rows) {
    rows.push_back(
        {.kind = Kind::kHeading,
         .text = (listing.is_inlined ? "Inlined into " : "Instructions of ") + listing.symbol});
    const InstructionRow* last = nullptr;
    for (const InstructionRow& row : listing.rows) {
        if (last && last->address + last->size != row.address) {
            rows.emplace_back();
        }
        auto line = last ? std::ranges::mismatch(row.lines, last->lines).in1 : row.lines.begin();
        // Back from inlined code, the line that called it is told again.
        if (line == row.lines.end() && !row.lines.empty() && last && last->lines != row.lines) {
            --line;
        }
        for (; line != row.lines.end(); ++line) {
            const size_t depth = line - row.lines.begin();
            if (line->file || depth > 0) {
                rows.push_back(row_of_place(Kind::kPlace, *line, 2 * depth, depth > 0));
            }
        }
        rows.push_back({Kind::kInstruction, fmt::format("{:x}", row.address), text_of(row),
                        note_of(row, listing), row.key, row.is_jumped_to});
        last = &row;
    }
}

}  // namespace

std::vector<ListingRow> source_rows(const Annotation& annotation) {
    std::vector<ListingRow> rows;
    for (const SourceListing& listing : annotation.sources) {
        add_listing(listing, rows);
    }
    return rows;
}

std::vector<ListingRow> instruction_rows(const Annotation& annotation) {
    std::vector<ListingRow> rows;
    for (const CodeListing& listing : annotation.code) {
        add_listing(listing, rows);
    }
    return rows;
}

}  // namespace ereport
