#include <fmt/format.h>

#include "tests/runtimes/support.h"

namespace test {
namespace {

class Ruby : public InstallationTest {
protected:
    // A shift by one would put the script under its block's loop, or the block under the script's.
    static void expect_call_order(const Recording& recording) {
        const std::string shifted =
            ";(rb_ary_each|rb_yield\\w*);.*<main>;Object#work|block in Object#work;.*rb_ary_each";
        EXPECT_EQ(recording.count(shifted), 0) << recording.show(shifted);
    }

    void expect_woven(const Recording& recording) const {
        EXPECT_GT(recording.count(";Object#work;Array#each;.+;block in Object#work" + kEnd), 100);
        expect_call_order(recording);
        EXPECT_TRUE(
            recording.all(";Object#work" + kEnd, ";ruby_run_node;.*;<main>;Object#work", 1000));
        EXPECT_TRUE(recording.all(";rb_ary_each;.*;block in Object#work",
                                  ";Array#each;.*rb_ary_each;.*;block in Object#work", 100));
    }
};
FOR_INSTALLATIONS(Ruby, "ruby");

TEST_P(Ruby, StacksEqualItsOwnBacktracesAndMethodsHaveTheirClass) {
    expect_own_backtraces(running("backtraces.rb"));
    const Recording recording(sandbox_, "profile.ecap", kOnlyInterpreted);
    // From 4.0 on, the caller of `new` calls `initialize` itself.
    const char* made = GetParam().label.find("4_0") == std::string::npos
                           ? "Class#new;Shop::Cart#initialize"
                           : "Shop::Cart#initialize";
    for (const std::string chain :
         {"Shop::Cart\\.open", made, "Shop::Priced#price", "Shop::Cart#after_a_match", "nameless",
          "block in <class:Cart>",
          "Shop::Cart#total;Array#each;block in Shop::Cart#total;.*levels. in Shop::Cart#total"}) {
        EXPECT_GT(recording.count(";<main>;" + chain + ";Object#spin"), 0) << chain;
    }
}

TEST_P(Ruby, HoldsEveryFrameOfAChainOf1500ThroughCIterators) {
    const Recording recording =
        record("erecord -F 499 " + running("deep.rb 500 500"), kOnlyInterpreted);
    const double whole = count_holding(
        recording, ";<main>;" + times(500, "Middleware#call;Array#each;block in Middleware#call;") +
                       "App#call");
    EXPECT_GT(whole, 150);
    EXPECT_GE(whole, 0.99 * recording.count(";App#call")) << recording.show(";App#call");
}

TEST_P(Ruby, WeavesEachFrameUnderItsOwnLoop) {
    expect_woven(record("erecord -F 3999 " + running("callbacks.rb")));
}

TEST_P(Ruby, KeepsTheCallOrderUnderACutNativeStack) {
    const Recording recording = record("erecord -F 3999 --max-depth 10 " + running("callbacks.rb"));
    expect_call_order(recording);
    EXPECT_GT(recording.count(R"(;\[truncated\];.*;Array#each;.*rb_ary_each;)"), 400);
    EXPECT_TRUE(recording.all(";Object#work", ";<main>;Object#work", 1000));
}

TEST_P(Ruby, AWaitHasItsOwnBacktrace) {
    expect_own_backtrace_in_waits(running("naps.rb"));
}

TEST_P(Ruby, IsWalkedAndWovenWhenStripped) {
    const Recording recording = record("ruby=" + GetParam().program + R"(
        library=$(ldd $ruby | awk '/libruby/ { print $3 }')
        strip -o stripped "${library:-$ruby}"
        if [[ $library ]]; then command=(env LD_PRELOAD=$PWD/stripped $ruby); else command=(./stripped); fi
        erecord -F 3999 -- "${command[@]}" )" +
                                       kPrograms + "callbacks.rb");
    expect_woven(recording);
}

// The thread's Ruby frames take a megabyte of its native stack, far more than is ever copied.
TEST_P(Ruby, ReachesTheStartOfAThreadFromACopy) {
    sandbox_.write("thread.rb", "Thread.new { left = 20_000_000; left -= 1 while left > 0 }.join");
    const Recording recording =
        record("erecord -F 999 --unwind recorder -- " + GetParam().program + " thread.rb");
    EXPECT_TRUE(recording.all(";block in <main>", "^[^;]+;[^;]*(clone|libc)", 30));
}

TEST_P(Ruby, NeverGivesCodeTheNameOfWhatHadItsAddress) {
    const Recording recording =
        record("erecord -F 999 --unwind kernel " + running("reuse.rb 100 3 50 & await_exit $!"),
               kOnlyInterpreted);
    expect_own_names(recording, 100);
    EXPECT_GT(recording.count(R"((brief_\d+|\[unknown Ruby code\]);Object#spin)"), 600);
}

TEST_P(Ruby, NeverGivesAMethodTheClassThatASiblingHasAtItsAddress) {
    const Recording recording =
        record("erecord -F 999 " + running("siblings.rb"), kOnlyInterpreted);
    std::string own = "_0;Job0#";
    for (int n = 1; n < 8; ++n) {
        own += fmt::format("|_{0};Job{0}#", n);
    }
    EXPECT_TRUE(recording.all(R"(caller_\d;Job)", own, 150));
    for (int n = 0; n < 8; ++n) {
        EXPECT_GT(recording.count(fmt::format(";Job{}#run", n)), 0) << n;
    }
}

TEST_P(Ruby, NamesCodeThatLives100Ms) {
    const Recording recording = record("erecord " + running("reuse.rb 10 100"), kOnlyInterpreted);
    EXPECT_TRUE(recording.all(";Object#spin", R"(#caller_\d+;Object#brief_\d+;Object#spin)", 70));
    expect_own_names(recording, 10);
}

}  // namespace
}  // namespace test
