#include "tests/report/report_test.h"

namespace test {
namespace {

using Frozen = ReportTest;

// The captures in frozen/ are erecord's own, packed and redacted. They are never written again: a
// later release adds its own beside them.
TEST_F(Frozen, CapturesOfEveryReleaseGiveTheReportsThatTheyGaveThen) {
    EXPECT_GE(std::stoi(must(R"(
        for capture in "$SRC"/tests/report/frozen/*.ecap; do
            "$SRC/tests/report/frozen/report.sh" "$capture" | diff "${capture%.ecap}.txt" - >&2
            echo
        done | wc -l)")),
              2);
}

}  // namespace
}  // namespace test
