#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/php/php_support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class PhpBuilds : public PhpTest {
protected:
    static std::string counting() { return " -n " + kPhpPrograms + "lines.php 300"; }
};

TEST_F(PhpBuilds, IsFoundUnderAnotherName) {
    const Recording recording = record(
        "cp " + kDebianPhp + " shop && erecord -F 999 -- ./shop" + counting(), "--no-native");
    EXPECT_GT(recording.count(R"(^shop;\{main\};count_up$)"), 50) << recording.show();
}

TEST_F(PhpBuilds, SaysWhichItCannotRead) {
    for (const auto& [flags, words] : std::map<std::string, std::string>{
             {R"(-DVERSION='"7.3.33"' -DBUILD='"NTS"')", "PHP 7.3.33"},
             {R"(-DVERSION='"8.20.1"' -DBUILD='"NTS"')", "PHP 8.20.1"},
             {"", "a PHP of unknown version"},
             {R"(-DVERSION='"8.2.1"' -DBUILD='"TS"' -DTHREAD_SAFE)", "a thread-safe PHP 8.2.1"},
             {R"(-DVERSION='"8.2.1"' -DBUILD='"NTS,debug"')", "a debug build of PHP 8.2.1"}}) {
        const Outcome outcome = run(fmt::format(
            "gcc -rdynamic {} {}other_php.c -o other && erecord -- ./other", flags, kPhpPrograms));
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("is " + words + ", so its stacks have only native"));
        EXPECT_THAT(outcome.err, HasSubstr("PHP 7.4 to 8.5"));
    }
}

// The frames are in a global variable, which every thread sees.
TEST_F(PhpBuilds, GivesNoFramesToAThreadThatRunsNone) {
    must("gcc -shared -fPIC " + kPhpPrograms + "side_thread.c -o side.so");
    for (const char* depth : {"2048", "2"}) {
        const Recording recording =
            record(fmt::format("erecord -F 999 --max-depth {} -- env LD_PRELOAD=./side.so {}{}",
                               depth, kDebianPhp, counting()));
        EXPECT_GT(recording.count(";count_up"), 10);
        EXPECT_GT(recording.count(";spin_aside"), 10);
        EXPECT_EQ(recording.count(R"((\{main\}|count_up).*;spin_aside)"), 0) << recording.show();
    }
}

TEST_F(PhpBuilds, KeepsTheInnermostFramesOfACutStack) {
    const Recording recording = record("erecord -F 999 --max-depth 4 -- " + kDebianPhp + " -n " +
                                           kPhpPrograms + "backtraces.php >/dev/null",
                                       "--no-native");
    EXPECT_TRUE(recording.all(";Shop.dive;Shop.spin$",
                              R"(^[^;]+;\[truncated\];(Shop.dive;){3}Shop.spin$)", 3));
    // The generators in between are not known, so the outer ones must not take their place.
    EXPECT_TRUE(recording.all(";Shop.inner;Shop.spin$",
                              R"((\[truncated\]|Shop.middle);Shop.inner;Shop.spin$)", 3));
}

}  // namespace
}  // namespace test
