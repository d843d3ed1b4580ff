#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "report/annotate/source_text.h"

namespace ereport {

// What a profile tells of a source file. Without a checksum, only this can give away another file.
class Landmarks {
public:
    void add(std::string_view function, uint32_t start_line, uint32_t sampled_line);

    // Why it is not that file. Empty where it may be.
    std::string misfit_of(const SourceText& text) const;

private:
    uint32_t last_line_ = 0;
    // Where each function starts, and the last word of its name.
    std::set<std::pair<uint32_t, std::string_view>> starts_;
};

}  // namespace ereport
