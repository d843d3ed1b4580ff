#include <fmt/format.h>

#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class Tree : public ReportTest {
protected:
    Tree() { save(shop()); }

    std::string rows(const std::string& options) const {
        return must("ereport tree " + options + " | sed 1,4d");
    }
};

TEST_F(Tree, ShowsCalleesHeaviestFirstAndIndentsOnlyAtAFork) {
    EXPECT_EQ(rows(""), R"( 75.0%          ├ main  app
 60.0%          │ ├ serve
 40.0%   30.0%  │ │ ├ parse
 10.0%   10.0%  │ │ │ peek
 20.0%          │ │ └ reply
 20.0%   20.0%  │ │   sys_write  [kernel]
 15.0%   15.0%  │ └ parse
 25.0%          └ start  app
 25.0%            walk
 25.0%            walk
 25.0%   25.0%    walk
)");
}

TEST_F(Tree, InvertedItShowsWhoCallsEachLeaf) {
    EXPECT_EQ(rows("--invert --min 25 --ignore walk"), R"( 60.0%   60.0%  ├ parse  app
 40.0%          │ serve
 40.0%          │ main
 26.7%   26.7%  └ sys_write  [kernel]
 26.7%            reply  app
 26.7%            serve
 26.7%            main
(2 more below 25%; --min 0 shows all)
)");
}

TEST_F(Tree, MayStartFromAnyFunctionAndCountsRecursionOnce) {
    EXPECT_EQ(rows("--root parse"), " 55.0%   45.0%  parse  app\n 10.0%   10.0%  peek\n");
    EXPECT_EQ(rows("--root parse --invert --depth 2"), R"( 55.0%   45.0%  parse  app
 40.0%          ├ serve
 15.0%          └ main
(1 more past --depth 2)
)");
    EXPECT_EQ(rows("--root walk --invert"), " 25.0%          walk  app\n 25.0%          start\n");
    EXPECT_EQ(rows("--root peek --min 50"), " 10.0%   10.0%  peek  app\n");
    EXPECT_THAT(run("ereport tree --root absent").err, HasSubstr("--root 'absent' matches no"));
}

TEST_F(Tree, GroupsAndFiltersAsEveryReportDoes) {
    EXPECT_EQ(rows("--by process --invert --root peek"), R"( 10.0%          server (10)
 10.0%   10.0%  peek  app
 10.0%          parse
 10.0%          serve
 10.0%          main
)");
    EXPECT_EQ(words("ereport tree --by module --pid 10 | sed 1,4d"),
              "100.0% 76.5% app /nonexistent/app\n23.5% 23.5% [kernel]\n");
    save(SyntheticCapture().add("run").wait("main;nap", 1, 3000, 0).wait("main;lock", 1, 1000, 0));
    EXPECT_THAT(rows("--off-cpu"), HasSubstr(" 75.0%   75.0%  ├ nap\n"));
    EXPECT_TRUE(fails("ereport tree --min 1,5", 2, "not a percentage"));
}

TEST_F(Tree, ItsJsonAddsUpAtEveryLevel) {
    for (const char* options : {"", "--by thread", "--by line"}) {
        EXPECT_EQ(must(fmt::format(R"(ereport tree --json --min 0 {} | jq -c '
            .rows as $rows | [.total, ([$rows[] | select(.parent == 0).total] | add),
            all($rows[]; .id as $id |
                .total_ns == .self_ns + ([$rows[] | select(.parent == $id).total_ns] | add))]')",
                                   options)),
                  "[100,100,true]\n");
    }
}

TEST_F(Tree, ADeepStackFitsATerminalAndAJsonReader) {
    SyntheticCapture capture;
    std::string stack = "main";
    for (int depth = 0; depth < 1500; ++depth) {
        stack += fmt::format(";level_{}", depth);
        if (depth % 30 == 0) {
            capture.add(stack + ";a_leaf_with_a_name_that_is_too_long_for_the_screen_to_hold");
        }
    }
    save(capture);
    must("script -qfec 'stty cols 60; NO_COLOR=1 ereport tree' /dev/null | tr -d '\\r' > screen");
    EXPECT_EQ(must("LC_ALL=C.UTF-8 wc -L < screen; grep -c 'level_1470$' screen"), "60\n1\n");
    EXPECT_EQ(must("ereport tree -o tree.json; jq '[.rows[].depth] | max' tree.json"), "1472\n");
}

}  // namespace
}  // namespace test
