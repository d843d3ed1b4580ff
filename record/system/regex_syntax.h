#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace erecord {

// As much of a name as the kernel keeps.
inline constexpr size_t kLongestName = 15;

// A POSIX extended regular expression, or a part of one.
struct Regex {
    enum class Kind { kByte, kStart, kEnd, kSequence, kChoice, kRepetition };
    static constexpr size_t kUnbounded = SIZE_MAX;

    Kind kind = Kind::kSequence;
    // Of kByte: it is any of these.
    std::bitset<256> bytes;
    // A repetition has one.
    std::vector<Regex> parts;
    size_t least = 0;
    size_t most = 0;
};

// Throws Error, also for an alternative that is too long for any process's name.
Regex parse_name_regex(std::string_view text);

}  // namespace erecord
