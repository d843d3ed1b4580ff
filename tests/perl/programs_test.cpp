#include <gmock/gmock.h>

#include <iostream>

#include "tests/perl/perl_support.h"

namespace test {
namespace {

using PerlPrograms = RuntimeTest;

TEST_F(PerlPrograms, MojoliciousUnderLoadIsWholeAndNamed) {
    REQUIRE(run("/usr/bin/perl -MMojolicious -e1").status == 0, "libmojolicious-perl");
    const Recording recording = record("/usr/bin/perl " + kPerlPrograms + R"(shop.pl \
            daemon -m production -l http://127.0.0.1 >log 2>&1 & server=$!
        await grep -Eq 'available at.*127.0.0.1:[1-9]' log
        port=$(sed -n 's/.*available at.*://p' log)
        load="/usr/bin/python3 $SRC/tests/runtimes/programs/load.py $port"
        $load 3
        $load &
        record_for_cpu_ms 2000 $server -F 999)");
    const std::string whole =
        "^[^;]+;_start;.*;perl_run;Perl_runops_standard;<main>;Mojolicious::start;";
    const double named = recording.count(whole) - recording.count(whole + R"(.*\[unknown Perl)");
    std::cout << named << " of " << recording.samples() << " samples are whole and named\n";
    EXPECT_GE(named, 0.99 * recording.samples()) << recording.show("incomplete|unknown Perl");
    EXPECT_GT(recording.count(";Mojolicious::Controller::render;"), 0.3 * recording.samples());
}

TEST_F(PerlPrograms, AStrippedPerlIsFoundUnderAnyName) {
    const Recording recording = record(
        "strip -o oyster /usr/bin/perl; erecord -F 999 -- ./oyster -e '"
        "sub work { 1 until (times)[0] > 0.3 } select undef, undef, undef, 0.3; work()'");
    EXPECT_GT(recording.count(";Perl_runops_standard;<main>;main::work"), 100);
}

TEST_F(PerlPrograms, AnEmbeddedPerlShowsOnlyOnTheThreadThatRunsIt) {
    REQUIRE(run("cc -shared -o empty.so -lperl").status == 0, "libperl-dev");
    const Recording recording = record(build_host("embeds_perl.c") + "erecord -F 999 -- ./host");
    const std::string called = ";main;(.*;)?Perl_call_sv;Perl_runops_standard;";
    EXPECT_GT(recording.count(called + "main::work"), 80);
    EXPECT_GT(recording.count(called + R"(\(eval\);main::work)"), 80);
    EXPECT_GT(recording.count(";bystander"), 200);
    EXPECT_TRUE(recording.all(";main::work", called, 160));
    const Recording cut = record("erecord -F 999 --max-depth 2 -- ./host");
    EXPECT_GT(cut.count(";main::work"), 80);
    EXPECT_GT(cut.count(";bystander"), 200);
    EXPECT_EQ(cut.count(R"(;(main::work|\(eval\));.*bystander)"), 0) << cut.show("bystander");
}

TEST_F(PerlPrograms, OneThatCannotBeReadGetsItsNativeStackAndAWarning) {
    const Recording recording =
        record("build() { cc -O2 -rdynamic -I$SRC -o $1 -DMINOR=$2 -DOPTIONS=\"\\\"$3\\\"\" " +
               kPerlPrograms +
               R"(other_perl.c; }
        build old 30 USE_ITHREADS
        build wide 36 'USE_ITHREADS USE_QUADMATH'
        build bare 36 MULTIPLICITY
        erecord -F 999 -- sh -c './old; ./wide; ./bare' 2>errors)");
    EXPECT_TRUE(recording.all(";Perl_runops_standard", kToMain, 150));
    for (const std::string warning :
         {"old is Perl 5.30.1, so", "wide is Perl 5.36.1 with USE_QUADMATH, so",
          "bare is Perl 5.36.1 without its usual variables, so", "Perl 5.32 to 5.44"}) {
        EXPECT_THAT(sandbox_.read("errors"), ::testing::HasSubstr(warning));
    }
}

}  // namespace
}  // namespace test
