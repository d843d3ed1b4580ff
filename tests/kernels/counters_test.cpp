#include <gmock/gmock.h>

#include "tests/kernels/guest.h"

namespace test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Counted : public BackendTest {
protected:
    double count(const std::string& event, const std::string& pattern) const {
        return Recording(sandbox_, "profile.ecap", "--no-inline -e " + event).count(pattern);
    }
};

TEST_P(Counted, FaultsAndATracepointKeepTheirStacks) {
    must("erecord --backend " + GetParam() +
         " --max-overhead 100 -c 50 -e faults,syscalls:sys_enter_getppid -- counted 4000 0 4000");
    EXPECT_NEAR(count("page-faults", ";main;most;touch$"), 3000, 100);
    EXPECT_NEAR(count("syscalls:sys_enter_getppid", ";main;most;call;"), 3000, 100);
}

FOR_EACH(Counted, "bpf", "perf");

// Only arm64's QEMU has a PMU. Under the guests' clock, an instruction takes four cycles.
class EmulatedPmu : public Counted {
protected:
    static constexpr const char* kLoop = ";main;(most|rest);compute$";
    // 400 million rounds of three. In fewer, the recorder's start would skew the turns of counters.
    static constexpr double kInstructions = 1200e6;

    std::string record_loop(const std::string& options) const {
        return must("erecord --backend " + GetParam() + " --max-overhead 100 " + options +
                    " -- counted 0 0 0 400 2>&1");
    }
};

TEST_P(EmulatedPmu, GivesCyclesInstructionsAndTheirQuotient) {
    record_loop("-e cycles,instructions");
    EXPECT_NEAR(count("instructions", kLoop), kInstructions, kInstructions * 0.05);
    EXPECT_NEAR(count("cycles", kLoop), 4 * kInstructions, 4 * kInstructions * 0.05);
    EXPECT_THAT(must("ereport top --no-inline"), ContainsRegex(" 0\\.2[4-6] +compute "));
}

TEST_P(EmulatedPmu, ScalesCountersThatTakeTurns) {
    // It has six counters besides that of cycles. r8 is instructions and r11 is cycles.
    const std::string said =
        record_loop("-c 5000000 -e instructions,instructions:u,r8,r8:u,cycles,cycles:u,r11,r11:u");
    EXPECT_THAT(said, HasSubstr("took turns with other counters"));
    for (const char* event : {"instructions", "instructions:u", "r8", "r8:u"}) {
        EXPECT_NEAR(count(event, kLoop), kInstructions, kInstructions * 0.05) << event;
    }
}

FOR_EACH(EmulatedPmu, "bpf", "perf");

}  // namespace
}  // namespace test
