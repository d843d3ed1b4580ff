#include <fmt/format.h>

#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class SharedSamples : public ReportTest {
protected:
    // Six segments of two seconds. Each second has 10 samples of its own, a loss and a wait.
    SharedSamples() {
        SyntheticCapture capture;
        for (int second = 0; second < 12; ++second) {
            if (second > 0) {
                second % 2 == 0 ? capture.next_segment() : capture.next_second();
            }
            capture.add(fmt::format("s{}", second), 10).lose("ring_full", 1).wait("w", 1, 1000, 0);
        }
        chunks_ = capture.chunks();
    }

    void dump(const std::string& name, int first, int end, bool is_closed = true) const {
        Chunks part(chunks_.begin() + first, chunks_.begin() + end);
        part.back().set_last(is_closed);
        write(name, encode(part));
    }

    std::string totals(const std::string& captures) const {
        return info("[.samples, .taken, .lost.total, .waits.count, .duration_s]", captures);
    }

    Chunks chunks_;
};

TEST_F(SharedSamples, OverlappingDumpsCountEachSecondOnceInAnyOrder) {
    dump("a", 0, 6);
    dump("b", 2, 8);
    dump("c", 4, 12);
    dump("inner", 4, 6);
    dump("whole", 0, 12);
    for (const char* captures : {"a b c", "c b a", "inner c a", "inner whole", "whole inner whole",
                                 "<(cat b c a)", "whole <(gzip < whole)"}) {
        EXPECT_EQ(totals(captures), "[120,132,12,12,12]") << captures;
        must(fmt::format("cmp <(ereport folded --strict {}) <(ereport folded whole)", captures));
    }
    EXPECT_EQ(totals("a b c --from 3s --to 7s"), "[40,132,12,4,4]");
    EXPECT_THAT(must("ereport a b c"), StartsWith("3 captures of command app on box, 12.0 s at"));
    EXPECT_EQ(info("[.captures[].shared_chunks]", "a b c"), "[0,4,4]");
    EXPECT_EQ(must("ereport sqlite a b c -o db; sqlite3 db 'SELECT sum(samples) FROM captures'"),
              "120\n");
}

TEST_F(SharedSamples, ACopyMadeWhileTheFileGrewAddsNothing) {
    dump("early", 0, 3, false);
    dump("whole", 0, 12);
    EXPECT_EQ(totals("early whole"), "[120,132,12,12,12]");
    EXPECT_EQ(totals("whole early"), "[120,132,12,12,12]");
}

TEST_F(SharedSamples, APackedOrRedactedCopyAddsNothing) {
    dump("whole", 0, 12);
    must("ereport pack --redact whole -o redacted 2>/dev/null");
    EXPECT_EQ(totals("whole redacted"), "[120,132,12,12,12]");
    EXPECT_EQ(info(".samples", "redacted whole --host box"), "120");
}

TEST_F(SharedSamples, ClonesThatWentOnWithOneRecordingsIdAreNotTheSame) {
    save(SyntheticCapture(100, 7).add("a", 2), "one");
    save(SyntheticCapture(100, 7).add("b", 3), "other");
    EXPECT_EQ(must("ereport folded one other"), "app;a 2\napp;b 3\n");
}

TEST_F(SharedSamples, TheSidesOfADiffEachKeepThem) {
    dump("whole", 0, 12);
    EXPECT_THAT(must("ereport diff whole whole"), HasSubstr("CPU time +0.0%"));
}

}  // namespace
}  // namespace test
