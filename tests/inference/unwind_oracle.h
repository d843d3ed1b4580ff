#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace test {

// How the rules inferred from a file's code compare with those that its compiler wrote down.
struct Comparison {
    uint64_t asked = 0;
    std::vector<uint64_t> unanswered;
    // By what differs.
    std::map<std::string, std::vector<uint64_t>> differing;
    // Of those answered: with every preserved register, and with the function's true start.
    uint64_t whole = 0;
    uint64_t with_true_start = 0;
    // They differ, in a function that pushes while its table has one row for all of it.
    uint64_t under_false_table = 0;

    uint64_t answered() const { return asked - unanswered.size(); }
    uint64_t differ() const;
};

// At every instruction of `.text` that can run and has a caller, in a random order.
Comparison compare_with_eh_frame(const std::string& path);

}  // namespace test
