#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ereport::fleet {

// A literal that stays text, whatever its bytes are.
std::string literal_of(std::string_view text);
// "('a', 'b')". There must be one at least.
std::string literals_of(const std::vector<std::string>& texts);

// "(a) AND (b)"; "1" of none.
std::string all_of(const std::vector<std::string>& conditions);
// "(a) OR (b)"; "0" of none.
std::string any_of(const std::vector<std::string>& conditions);

}  // namespace ereport::fleet
