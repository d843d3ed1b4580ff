#include "report/annotate/bare_name.h"

#include <algorithm>

#include "format/base/text.h"

namespace ereport {
namespace {

// The length of the "operator<<" or "operator()" that `text` starts with, whose signs are no
// brackets.
size_t operator_length(std::string_view text) {
    constexpr std::string_view kWord = "operator";
    if (!text.starts_with(kWord)) {
        return 0;
    }
    const std::string_view signs = text.substr(kWord.size());
    return kWord.size() + (signs.starts_with("()") || signs.starts_with("[]")
                               ? 2
                               : std::min(signs.find_first_not_of("<>=-"), signs.size()));
}

}  // namespace

std::string without_arguments(std::string_view name) {
    const auto is_one_of = [](char letter, std::string_view letters) {
        return letters.find(letter) != letters.npos;
    };
    std::string bare;
    size_t depth = 0;
    while (!name.empty()) {
        const std::string_view part = name.substr(0, std::max<size_t>(operator_length(name), 1));
        name.remove_prefix(part.size());
        if (is_one_of(part[0], "<[(") &&
            (depth > 0 || (!bare.empty() && !is_one_of(bare.back(), ".:")))) {
            ++depth;
        } else if (depth > 0) {
            depth -= is_one_of(part[0], ">])") ? 1 : 0;
        } else {
            bare += part;
        }
    }
    constexpr std::string_view kQualifier = " const";
    bare.resize(bare.size() - (bare.ends_with(kQualifier) ? kQualifier.size() : 0));
    return std::string(ecap::trimmed(bare));
}

}  // namespace ereport
