#include "tests/annotate/annotate_test.h"

namespace test {
namespace {

using ::testing::ContainsRegex;

class AnnotatePerfData : public Annotate, public ::testing::WithParamInterface<std::string> {};

INSTANTIATE_TEST_SUITE_P(, AnnotatePerfData, ::testing::Values("flat", "dwarf"),
                         [](const auto& kind) { return kind.param; });

TEST_P(AnnotatePerfData, CountsEqualThoseOfPerfAnnotate) {
    REQUIRE(has_program("perf") && has_program("objdump"), "perf and objdump");
    REQUIRE(run("perf record -qN -e cpu-clock -o probe.data true").status == 0, "perf events");
    must("gcc -O2 -g src/hot.c -o hot && perf record -qN -e cpu-clock -F 2000 " +
         std::string(GetParam() == "dwarf" ? "--call-graph dwarf,1024" : "") + " ./hot");
    for (const std::string function : {"work", "helper"}) {
        const std::string theirs =
            must("perf annotate --stdio --show-nr-samples -s " + function +
                 R"( </dev/null | sed -nE 's/^ +([1-9][0-9]*) +: +([0-9a-f]+):.*/0x\2 \1/p')");
        EXPECT_THAT(theirs, ContainsRegex(" [0-9]{2,}\n"));
        EXPECT_EQ(must("ereport annotate --asm --json " + function + R"jq( perf.data |
            jq -r '.functions[0].instructions[] | select(.self > 0) | "\(.address) \(.self)"')jq"),
                  theirs);
    }
}

}  // namespace
}  // namespace test
