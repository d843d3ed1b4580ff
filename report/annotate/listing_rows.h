#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/annotate/annotation.h"

namespace ereport {

// A row as the terminal and the page show it.
struct ListingRow {
    // kPlace is the source of the instructions that follow it.
    enum class Kind : uint8_t { kHeading, kFlag, kGap, kLine, kInlined, kPlace, kInstruction };

    Kind kind = Kind::kGap;
    // A line's number, or an address.
    std::string label;
    std::string text;
    // What follows the text, and says less.
    std::string note;
    uint32_t key = 0;
    bool is_jumped_to = false;
};

// Their keys are of `line_keys`.
std::vector<ListingRow> source_rows(const Annotation& annotation);
// Their keys are of `instruction_keys`.
std::vector<ListingRow> instruction_rows(const Annotation& annotation);

}  // namespace ereport
