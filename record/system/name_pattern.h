#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace erecord {

// A regular expression for the names of processes, as a table that BPF can follow too. No regex
// library hands out its automaton, and asking the recorder at each exec would miss brief processes.
class NamePattern {
public:
    // The next state for each byte. A name ends with byte 0, which leads to one of the verdicts.
    using State = std::array<uint16_t, 256>;
    static constexpr uint16_t kFails = 0;
    static constexpr uint16_t kMatches = 1;
    static constexpr uint16_t kFirstState = 2;

    // Throws Error.
    explicit NamePattern(std::string text);

    // Anywhere in as much of the name as the kernel keeps.
    bool matches(std::string_view name) const;

    const std::string& text() const { return text_; }
    const std::vector<State>& states() const { return states_; }

private:
    std::string text_;
    std::vector<State> states_;
};

}  // namespace erecord
