#include <fmt/format.h>

#include "tests/symbols/made_capture.h"

namespace test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Shortage : public WithCapture {
protected:
    Outcome limited(const std::string& limit, const std::string& arguments) const {
        return run(fmt::format("(ulimit {}; exec ereport {})", limit, arguments));
    }

    // From the first limit that lets the program start, to the first that lets it do all.
    void sweep(const std::string& option, int first, int step, const std::string& expected,
               const std::string& options = "-s build") const {
        int flawed = 0;
        for (int limit = first; limit < first + 1000 * step; limit += step) {
            const std::string setting = fmt::format("{} {}", option, limit);
            if (flawed == 0 && limited(setting, "--version").status != 0) {
                continue;
            }
            const Outcome outcome = limited(setting, "folded " + options);
            if (outcome.out == expected) {
                EXPECT_GT(flawed, 0) << "no limit was met";
                return;
            }
            ++flawed;
            ASSERT_LE(outcome.status, 1) << setting << outcome;
            ASSERT_THAT(outcome.err, HasSubstr("(ulimit " + option + " is ")) << setting;
            ASSERT_THAT(outcome.err, Not(ContainsRegex("no symbols|damaged|absent|symbols add")))
                << setting;
        }
        FAIL() << "no limit was high enough";
    }
};

TEST_F(Shortage, AFileTooLargeToMapIsNotCalledMissing) {
    prepare();
    must("truncate -s 2G build/app && ln build/app app");
    for (const std::string command :
         {"top", "top -s build", "info", "symbols missing", "pack -o x"}) {
        const Outcome outcome = limited("-v 1000000", command);
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.out + outcome.err,
                    ::testing::AllOf(HasSubstr("app: Cannot allocate memory"),
                                     HasSubstr("ulimit -v is 1000000"),
                                     Not(ContainsRegex("no symbols|symbols add"))))
            << command;
    }
    EXPECT_THAT(limited("-v 1000000", "info --json").out, HasSubstr("\"unread\""));
    EXPECT_EQ(limited("-v 1000000", "folded --strict").status, 3);
    for (const std::string command : {"symbolize -e app 1", "symbols add build"}) {
        const Outcome outcome = limited("-v 1000000", command);
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.err, HasSubstr("ulimit -v"));
    }
    EXPECT_EQ(must("rm app && ereport folded -s build"), kFolded);
}

TEST_F(Shortage, WhatFitsIsStillUsed) {
    prepare();
    must("strip -g build/app -o app && cp build/app small && truncate -s 2G build/app");
    const Outcome outcome = limited("-v 1000000", "folded -s build");
    EXPECT_EQ(outcome.out, "app;physical 5\n");
    EXPECT_THAT(outcome.err, HasSubstr("build/app: Cannot allocate memory"));
    EXPECT_EQ(limited("-v 1000000", "folded -s build -s small").out, kFolded);
}

TEST_F(Shortage, OfAddressSpaceIsNamedWhereverItStrikes) {
    prepare();
    // Its strings unpack to 8 MiB.
    must(R"(objcopy --dump-section .debug_str=strings build/app && truncate -s 8M strings
            head -c 100k /dev/urandom | dd of=strings bs=1k seek=64 conv=notrunc status=none
            objcopy --update-section .debug_str=strings build/app
            objcopy --compress-debug-sections build/app)");
    sweep("-v", 8000, 200, kFolded);
}

// libdw allocates a hash table for each of the C library's thousands of units.
TEST_F(Shortage, DoesNotCrashTheReadingOfLargeDwarf) {
    const std::string libc = "/lib/x86_64-linux-gnu/libc.so.6";
    MadeCapture capture;
    capture.add(sample(module_of(libc),
                       std::stoull(must("nm -D " + libc + " | grep ' malloc@@'"), nullptr, 16)),
                1);
    sandbox_.write("profile.ecap", capture.bytes());
    const std::string expected = must("ereport folded --by line");
    ASSERT_THAT(expected, HasSubstr("malloc malloc.c:"));
    sweep("-v", 8000, 700, expected, "--by line");
}

TEST_F(Shortage, OfDescriptorsIsNamedWhereverItStrikes) {
    prepare("-gsplit-dwarf");
    must("objcopy --only-keep-debug build/app build/debug && strip build/app");
    sweep("-n", 3, 1, kFolded);
}

TEST_F(Shortage, ModulesMakeWayForEachOther) {
    must("for n in {1..8}; do gcc -g -O2 -DEXIT_BASE=1$n $P/chain.c -o $n; done");
    MadeCapture capture;
    for (int number = 1; number <= 8; ++number) {
        capture.add(sample(std::to_string(number), "mark_inner"), 1);
    }
    sandbox_.write("profile.ecap", capture.bytes());
    const int inherited = std::stoi(must("ls /proc/self/fd | wc -l"));
    const Outcome outcome = limited(fmt::format("-n {}", inherited + 4), "pack --strict -o packed");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(must("rm [1-8] && ereport folded packed"), "app;physical;outer;middle;inner 8\n");
}

}  // namespace
}  // namespace test
