#include "tests/kernel_modules/module_fixture.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class ModuleReports : public ModuleTest {};

TEST_F(ModuleReports, HaveLinesWithoutPacking) {
    build();
    const auto places = places_in({"disk_read", "queue_fail"});
    capture(places);
    EXPECT_EQ(stacks("-s disk.ko"), linked_stacks(places));
    EXPECT_THAT(stacks(""), ::testing::Each(::testing::AnyOf("disk_read", "queue_fail")));
    EXPECT_THAT(sandbox_.must("ereport info -s disk.ko"),
                ::testing::ContainsRegex("dwarf.*\\[disk]"));
    EXPECT_THAT(sandbox_.must("ereport info"), ::testing::ContainsRegex("embedded.*\\[disk]"));
}

TEST_F(ModuleReports, KeepTheKernelsNameForTwoFunctionsOfOneName) {
    build();
    capture({{"reset", 0}, {"reset", 4}});
    EXPECT_THAT(stacks("-s disk.ko"), ::testing::ElementsAre("reset", "reset"));
}

TEST_F(ModuleReports, TellOfAnotherBuild) {
    build();
    capture({{"queue_push", 0}});
    build("gcc -g", 2);
    const Outcome outcome = sandbox_.run("ereport folded --by line -s disk.ko");
    EXPECT_EQ(outcome.out, "p1000;queue_push 1\n");
    EXPECT_THAT(outcome.err, HasSubstr("disk.ko is not the build that was recorded"));
}

TEST_F(ModuleReports, AskForTheFileOfAModuleWithoutNames) {
    build();
    capture({{"", 0}});
    EXPECT_THAT(sandbox_.run("ereport folded").err, HasSubstr("the module's .ko file"));
    EXPECT_THAT(sandbox_.must("ereport symbols missing"), HasSubstr("[disk]"));
}

}  // namespace
}  // namespace test
