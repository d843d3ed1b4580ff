#include <re2/re2.h>

#include <iostream>

#include "tests/perl/perl_support.h"

namespace test {
namespace {

// Makes it likelier that equal programs get equal addresses.
const std::string kSameHeaps =
    "PERL_HASH_SEED=0 GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0 ";

// One frame of each stack stands at a line N of four digits, and every name or file with a number
// must have that N. Nearly all must be named, which takes the memory that samples bring along.
void expect_own_numbers(const Backtraces& backtraces, double at_least) {
    double named = 0;
    double all = 0;
    for (const auto& [backtrace, count] : backtraces) {
        int own = 0;
        if (backtrace.find(";main::spin|") == std::string::npos ||
            !RE2::PartialMatch(backtrace, R"(\|(\d{4})(?:;|$))", &own)) {
            continue;
        }
        re2::StringPiece rest = backtrace;
        int numbers = 0;
        for (int other = 0; RE2::FindAndConsume(&rest, R"((?:caller|[bB]rief)_(\d+))", &other);) {
            EXPECT_EQ(other, own) << count << " " << backtrace;
            ++numbers;
        }
        all += count;
        named += numbers == 2 ? count : 0;
    }
    std::cout << named << " of " << all << " samples have their own number\n";
    EXPECT_GE(all, at_least);
    EXPECT_GE(named, 0.95 * all);
}

using PerlReuse = PerlTest;
FOR_PERLS(PerlReuse);

TEST_P(PerlReuse, NeverGivesCodeTheNameOfWhatHadItsAddress) {
    record("erecord -F 999 --unwind kernel -- " + perl("reuse.pl 200 & await_exit $!"));
    expect_own_numbers(backtraces(), 400);
}

TEST_P(PerlReuse, KeepsForkedSiblingsApart) {
    record("erecord -F 999 -- " + perl("siblings.pl processes"));
    expect_own_numbers(backtraces(), 50);
}

TEST_P(PerlReuse, KeepsThreadsApartThatFollowEachOther) {
    if (run(GetParam().program + " -MConfig -e 'exit !$Config{useithreads}'").status != 0) {
        GTEST_SKIP() << "SKIPPED: this build has no threads";
    }
    record(kSameHeaps + "erecord -F 999 -- " + perl("siblings.pl threads"));
    expect_own_numbers(backtraces(), 50);
}

using EmbeddedPerl = RuntimeTest;

TEST_F(EmbeddedPerl, KeepsInterpretersApartThatFollowEachOther) {
    REQUIRE(run("cc -shared -o empty.so -lperl").status == 0, "libperl-dev");
    record(build_host("restarts_perl.c") + kSameHeaps + "erecord -F 999 -- ./host");
    expect_own_numbers(backtraces(), 150);
}

}  // namespace
}  // namespace test
