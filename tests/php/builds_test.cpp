#include <fmt/format.h>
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

TEST_F(PhpBuilds, IsReadInAProgramThatHoldsItsVariables) {
    REQUIRE(std::filesystem::exists("/usr/lib/libphp" + debian_php_version() + ".so"),
            "libphp-embed");
    must("gcc -o host " + kPhpPrograms + "embeds_php.c -lphp" + debian_php_version());
    ASSERT_THAT(must("readelf -rW host"), ::testing::ContainsRegex("_COPY[^\n]*executor_globals"));
    const Recording recording = record(R"(erecord -F 999 -- ./host '
        function total() { for ($n = 0; $n < 50000000; $n++); }
        usleep(300000);
        total();')");
    EXPECT_GT(recording.count(R"(;main;.*;execute_ex;\{main\};total)"), 20) << recording.show();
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

// The callback's loop has no frames, but no count of loops shows that.
TEST_F(PhpBuilds, GivesACallbacksLoopNoFramesOfItsCallersInACutStack) {
    const Recording recording = record("erecord -F 999 --max-depth 7 -- " + kDebianPhp + " -n " +
                                       kPhpPrograms + "clean_ups.php 200");
    EXPECT_GT(recording.count(";unfinished;spin"), 20);
    const std::string shifted = R"(;zend_call_function;execute_ex;\{main\})";
    EXPECT_EQ(recording.count(shifted), 0) << recording.show(shifted);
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

TEST_F(PhpBuilds, CallsOnlyTheOutermostScriptMain) {
    sandbox_.write("cart.php", "<?php for ($n = 0; $n < 20000000; $n++);");
    sandbox_.write("shop.php", "<?php include 'cart.php';");
    sandbox_.write("loads.php", "<?php spl_autoload('cart');");
    const auto count_named = [&](const std::string& options, const std::string& script,
                                 const std::string& name) {
        record(fmt::format("erecord -F 999 {} -- {} -n {}", options, kDebianPhp, script));
        uint64_t named = 0;
        for (const auto& [backtrace, count] : backtraces()) {
            if (const std::string leaf = split(backtrace, ';').back();
                leaf.find("cart.php") != std::string::npos) {
                EXPECT_THAT(leaf, ::testing::StartsWith(name + "|"));
                named += count;
            }
        }
        return named;
    };
    EXPECT_GT(count_named("--max-depth 1", "cart.php", "{main}"), 5);
    EXPECT_GT(count_named("--max-depth 1", "shop.php", "{script}"), 5);
    EXPECT_GT(count_named("", "loads.php", "{script}"), 5);
}

}  // namespace
}  // namespace test
