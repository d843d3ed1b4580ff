#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/annotate/source_finder.h"

// One function's lines and instructions. It has no weights, so that it serves any event and any
// choice of samples. All its text is printable, and lasts as long as the Annotator.
namespace ereport {

// Rows that take a share have keys from 1.
struct RowKeys {
    // A frame of the profile, and the key of the row that it counts for.
    std::vector<std::pair<uint32_t, uint32_t>> of_frames;
    uint32_t count = 1;
};

struct SourceLine {
    std::string_view function;
    const SourceFile* file = nullptr;  // null where the code has none
    uint32_t number = 0;

    std::string text() const { return file ? file->text.line(number) : ""; }
    bool operator==(const SourceLine&) const = default;
};

struct LineRow {
    SourceLine line;
    // Above 0, it is a line of a function that is inlined into the nearest row of less depth.
    uint32_t depth = 0;
    uint32_t key = 0;  // 0 without samples
};

// The function's lines in one file.
struct SourceListing {
    const SourceFile* file = nullptr;
    std::vector<LineRow> rows;
};

struct InstructionRow {
    uint64_t address = 0;
    uint32_t size = 0;
    std::string text;
    // Of a jump or a call, or the data that it refers to.
    std::optional<uint64_t> target;
    std::string target_name;
    // Of a call through a pointer: the functions that were sampled under it.
    std::vector<std::string_view> callees;
    bool is_jumped_to = false;
    // From the annotated function to the innermost one that is inlined into it.
    std::vector<SourceLine> lines;
    uint32_t key = 0;
};

// The function, a part or a clone of it, or its share of one that it is inlined into.
struct CodeListing {
    std::string symbol;
    bool is_inlined = false;
    std::vector<InstructionRow> rows;
};

struct Annotation {
    uint32_t group = 0;  // by function
    std::vector<SourceListing> sources;
    RowKeys line_keys;
    std::vector<CodeListing> code;
    RowKeys instruction_keys;
    // Why lines or instructions are missing.
    std::vector<Warning> warnings;

    // Each once, in the order of their first rows.
    std::vector<const SourceFile*> files() const;
};

}  // namespace ereport
