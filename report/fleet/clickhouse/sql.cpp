#include "report/fleet/clickhouse/sql.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace ereport::fleet {

std::string literal_of(std::string_view text) {
    std::string literal = "'";
    for (const unsigned char byte : text) {
        const bool is_plain = byte >= ' ' && byte <= '~' && byte != '\'' && byte != '\\';
        literal +=
            is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
    }
    return literal + "'";
}

std::string literals_of(const std::vector<std::string>& texts) {
    std::vector<std::string> literals(texts.size());
    std::ranges::transform(texts, literals.begin(), literal_of);
    return fmt::format("({})", fmt::join(literals, ", "));
}

std::string all_of(const std::vector<std::string>& conditions) {
    return conditions.empty() ? "1" : fmt::format("({})", fmt::join(conditions, ") AND ("));
}

std::string any_of(const std::vector<std::string>& conditions) {
    return conditions.empty() ? "0" : fmt::format("({})", fmt::join(conditions, ") OR ("));
}

}  // namespace ereport::fleet
