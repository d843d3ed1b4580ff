#include "report/annotate/landmarks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "format/base/text.h"

namespace ereport {
namespace {

// A start may be that of the body, or of the first decorator.
constexpr uint32_t kLinesBefore = 4;
constexpr uint32_t kLinesAfter = 10;

// Compilers make up the others, as for closures.
bool is_written_in_source(std::string_view word) {
    const auto is_letter = [](unsigned char letter) {
        return std::isalnum(letter) || letter == '_';
    };
    return !word.empty() && std::ranges::all_of(word, is_letter) && !std::isdigit(word.back());
}

bool is_near(const SourceText& text, uint32_t start, std::string_view word) {
    const std::string wanted = ecap::lower_case(word);
    const uint32_t last = std::min(start, text.line_count()) + kLinesAfter;
    for (uint32_t number = start - std::min(start, kLinesBefore); number <= last; ++number) {
        if (ecap::lower_case(text.line(number)).find(wanted) != std::string::npos) {
            return true;
        }
    }
    return false;
}

}  // namespace

void Landmarks::add(std::string_view function, uint32_t start_line, uint32_t sampled_line) {
    last_line_ = std::max(last_line_, sampled_line);
    const std::string_view word = function.substr(function.find_last_of(":.\\#") + 1);
    if (start_line != 0 && is_written_in_source(word)) {
        starts_.emplace(start_line, word);
    }
}

// A macro may hide some of the names, so one that fits is enough.
std::string Landmarks::misfit_of(const SourceText& text) const {
    if (last_line_ > text.line_count()) {
        return fmt::format("it has {} lines, and line {} has samples", text.line_count(),
                           last_line_);
    }
    const auto fits = [&](const auto& start) { return is_near(text, start.first, start.second); };
    if (starts_.empty() || std::ranges::any_of(starts_, fits)) {
        return {};
    }
    return fmt::format("{} does not start at line {}", starts_.begin()->second,
                       starts_.begin()->first);
}

}  // namespace ereport
