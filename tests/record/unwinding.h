#pragma once

#include "tests/support/recording.h"

namespace test {

// The parameter is a value of --unwind, or "perf" for that backend.
class WalkTest : public UnwindModeTest {
protected:
    static std::string way() {
        return GetParam() == "perf" ? " --backend perf " : " --unwind " + GetParam() + " ";
    }

    // A capture says how many samples went each way, but not which. Those that match `asserted`
    // must thus outnumber all that the recorder walked, by a quarter of themselves.
    static void expect_way(const Recording& recording, const std::string& asserted) {
        if (GetParam() == "kernel") {
            EXPECT_LT(recording.number("/unwound/recorder"), 0.75 * recording.count(asserted))
                << "the kernel may have walked none of " << asserted;
        } else {
            EXPECT_EQ(recording.number("/unwound/kernel"), 0);
        }
    }

    // Also checks that the stacks which the test is about were walked in the way that it asks for.
    Recording walk(const std::string& command, const std::string& asserted = kInSpin) const {
        Recording recording = walk_either_way(command);
        expect_way(recording, asserted);
        return recording;
    }

    // For frames that the kernel's walk may leave to the recorder.
    Recording walk_either_way(const std::string& command) const {
        return record("erecord -F 999" + way() + command);
    }

    // BPF knows from the first sample what kind of program this is. `command` takes milliseconds.
    Recording attach(const std::string& command, int cpu_ms = 600) const {
        return record("rm -f profile.ecap; " + command +
                      " 60000 & await has_spun $! 20; record_for_cpu_ms " + std::to_string(cpu_ms) +
                      " $! -F 999" + way());
    }
};

// Of the turns in a stack of `recursion`.
inline int count_rights(const std::string& stack) {
    int rights = 0;
    for (size_t at = 0; (at = stack.find(";right;", at)) != std::string::npos; at++) {
        rights++;
    }
    return rights;
}

// Workloads spin for 300 ms at 999 Hz. Where only part of that is in one place, fewer are asked.
inline constexpr double kMostSamples = 200;
// Matches the start of a stack that says it is incomplete.
inline const std::string kCut = R"(^[^;]+;\[incomplete\];)";
inline const std::string kAnyFrames = "([^;]+;)*";

}  // namespace test
