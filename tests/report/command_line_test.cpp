#include <fmt/format.h>

#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class CommandLine : public ReportTest {
protected:
    CommandLine() { save(shop()); }
};

TEST_F(CommandLine, EveryHelpOpensWithExamples) {
    EXPECT_THAT(must("ereport --help"), StartsWith("Examples:\n  ereport"));
    EXPECT_THAT(must("ereport --version"), ::testing::MatchesRegex("ereport [0-9.]+\n"));
    const std::string openings = must(R"(
        for command in $(ereport --help | awk '/^$/ { on = 0 } on { print $1 } /^Commands/ { on = 1 }'); do
            ereport $command --help | sed -n 1p
        done | uniq -c)");
    EXPECT_THAT(openings, ::testing::MatchesRegex(" *([6-9]|[1-9][0-9]) Examples:\n"));
}

TEST_F(CommandLine, WrongUsageExitsTwoWithTheFix) {
    const std::pair<const char*, const char*> cases[] = {
        {"fodled", "neither a command nor a file"},
        {"-s . folded", "must come first"},
        {"--no-inline folded", "must come first"},
        {"--frobnicate", "--frobnicate"},
        {"--by colour", "cannot group by 'colour'"},
        {"--by label", "label:KEY"},
        {"--sort comm", "self or total"},
        {"-n many", "not a whole number"},
        {"--pid -1", "--pid"},
        {"--pid ' '", "list is empty"},
        {"--pid 99999999999", "not a whole number"},
        {"--from soon", "not a duration"},
        {"--from 1m30", "not a duration"},
        {"--from 30s1m", "not a duration"},
        {"--from '1 000'", "not a duration"},
        {"--from 1,5", "not a duration"},
        {"--ignore ''", "empty"},
        {"--comm ''", "empty"},
        {"pprof --by line", "go tool pprof -lines"},
        {"--from 2 --to 1", "not after"},
        {"--focus 'a('", "not a regular expression"},
        {"--label env", "KEY=VALUE"},
        {"pprof -o", "--output"},
        {"pprof -o ''", "empty"},
        {"pprof -o ./profile.ecap", "overwrite the capture"},
        {"- -", "only once"},
        {"diff profile.ecap", "AFTER"},
        {"diff a b --by line -o x.html", "functions only"},
    };
    for (const auto& [arguments, text] : cases) {
        EXPECT_TRUE(fails(std::string("ereport ") + arguments, 2, text)) << arguments;
    }
}

TEST_F(CommandLine, InfoShowsTheBooksTheMapsAndTheContainers) {
    SyntheticCapture capture = shop().lose("ring_full", 4, "raise --map-size ring=8M");
    ecap::pb::Health& health = *capture.chunk().mutable_health();
    health.set_recorder_cpu_ns(50'000'000);
    ecap::pb::MapUse& map = *health.add_maps();
    map.set_name("pids");
    map.set_capacity(1024);
    map.set_peak(256);
    map.set_memory_bytes(2048);
    capture.chunk().add_warnings("kernel addresses are hidden");
    save(capture);
    EXPECT_THAT(words("ereport info"),
                ::testing::AllOf(HasSubstr("104 taken = 100 reported + 4 lost (ring_full 4)"),
                                 HasSubstr("raise --map-size ring=8M"),
                                 HasSubstr("\npids 1,024 256 25.0% 2.0 KiB\n"),
                                 HasSubstr("\n15 20 client c0ffee /docker/c0ffee\n"),
                                 HasSubstr("Warning kernel addresses are hidden")));
    EXPECT_EQ(info("[.format_version, .clean_end, .duration_s, .frequency_hz, .taken, .samples, "
                   ".lost, .unwound]"),
              R"([1,true,3,100,104,100,{"total":4,"ring_full":4},{"kernel":0,"recorder":100}])");
    EXPECT_EQ(info("[.recorder.cpu_s, .recorder.bpf_map_bytes, .maps[0].peak_entries, "
                   ".processes[1].container_id]"),
              R"([0.05,2048,256,"c0ffee"])");
    EXPECT_THAT(run("ereport").err,
                HasSubstr("lost 4 of 104 samples (3.8%): ring_full\n  hint: raise"));
}

TEST_F(CommandLine, InfoListsWhatCouldIdentifyAMachine) {
    SyntheticCapture capture = shop();
    capture.chunk().mutable_processes(0)->add_arguments("--password=x");
    capture.chunk().add_mappings()->set_start(0x7f0000000000);
    save(capture);
    EXPECT_THAT(must("ereport info"),
                HasSubstr("host name, start time, labels, process names, arguments, cgroups, "
                          "directories, load addresses, function names\n"));
    SyntheticCapture bare;
    bare.origin.clear_host_name();
    bare.program.path = "app";
    save(bare.add("0x10"));
    EXPECT_EQ(info(".identifying_data"), R"(["start_time","process_names"])");
    save(SyntheticCapture().wait("0x10", 1, 1000, 0));
    EXPECT_THAT(info(".identifying_data"), HasSubstr("process_names"));
}

TEST_F(CommandLine, DamageIsAWarningExceptToCheckAndStrict) {
    EXPECT_EQ(must("ereport check; ereport folded --strict >/dev/null"),
              "profile.ecap: ok: 3 good chunks, 100 samples, 3.00 s\n");
    must("head -c -5 profile.ecap > cut.ecap");
    const Outcome report = run("ereport folded cut.ecap");
    EXPECT_EQ(report.status, 0);
    EXPECT_THAT(report.err,
                ::testing::ContainsRegex("cut.ecap is damaged: it ends inside .* 85 samples"));
    const Outcome strict = run("ereport folded --strict cut.ecap");
    EXPECT_EQ(strict.status, 3);
    EXPECT_EQ(strict.out, report.out);
    const Outcome check = run("ereport check cut.ecap profile.ecap");
    EXPECT_EQ(check.status, 3);
    EXPECT_THAT(check.out,
                ::testing::AllOf(StartsWith("cut.ecap: damaged"), HasSubstr("profile.ecap: ok")));
    EXPECT_EQ(run("ereport check nothing.ecap profile.ecap").status, 1);
}

TEST_F(CommandLine, ALostRateIsSaidAndDamageIsNotBlamedOnAnIdleProgram) {
    Chunks chunks = SyntheticCapture().next_second().add("a").chunks();
    chunks.erase(chunks.begin());
    write("profile.ecap", encode(chunks));
    EXPECT_THAT(run("ereport").err, HasSubstr("CPU time is a guess"));
    EXPECT_THAT(run("head -c 30 profile.ecap | ereport -").err,
                ::testing::EndsWith("there are no samples\n"));
}

using AsSent = CommandLine;

TEST_F(AsSent, RenamedPipedOrGzippedItReadsTheSame) {
    must(R"(ereport folded > expected; grep -qx 'client;main;parse 15' expected
        cp profile.ecap 'my capture.txt'; gzip -k profile.ecap; gzip < profile.ecap.gz > twice
        for file in 'my capture.txt' profile.ecap.gz twice; do
            ereport folded --strict "$file" | cmp - expected
            cat "$file" | ereport folded --strict - | cmp - expected
        done
        ereport folded --strict <(dd if=profile.ecap bs=1 status=none) | cmp - expected)");
}

TEST_F(AsSent, JoinedItReadsAsTwo) {
    save(SyntheticCapture(100, 2).add("other", 7), "b");
    must(R"(cp profile.ecap a; gzip -k a b; ereport folded a b > expected
        grep -qx 'client;main;parse 15' expected; grep -qx 'app;other 7' expected
        for files in 'a b' 'b a' 'a.gz b.gz' 'a.gz b' 'a b.gz'; do
            cat $files | ereport folded --strict - | cmp - expected
        done)");
}

TEST_F(AsSent, ACutGzipStreamIsDamage) {
    const Outcome outcome = run("gzip < profile.ecap | head -c -4 | ereport check -");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.out, ::testing::ContainsRegex("100 samples.*gzip stream"));
}

TEST_F(AsSent, WhatIsNoCaptureIsNamed) {
    const std::pair<const char*, const char*> cases[] = {
        {": >x", "x is empty"},
        {R"(printf 'PERFILE2h\0\0\0\0\0\0\0' >x)", "perf.data"},
        {"ereport pprof -o x", "pprof profile"},
        {"ereport pprof | gzip -d >x", "pprof profile"},
        {"ereport pprof -o y; go tool pprof -proto y >x", "pprof profile"},
        {"ereport sqlite -o x", "SQLite"},
        {R"(printf '\xef\xbb\xbf\r\n<!DOCTYPE HTML>\n<title>404</title>' >x)", "HTML page"},
        {"ereport folded >x", "x is text"},
        {"cp /bin/true x", "ELF file"},
        {"tar cf x profile.ecap", "tar archive"},
        {"zstd -qc profile.ecap >x", "zstd"},
        {"head -c 3000000 /dev/zero >x", "x is not a capture"},
        {"ln -s /dev/zero x", "x is not a capture"},
        {"mkdir x", "the folder x holds no capture"},
        {"true", "No such file"},
    };
    for (const auto& [making, text] : cases) {
        must(fmt::format("rm -rf x; {}", making));
        EXPECT_TRUE(fails("ereport top x", 1, text)) << making;
    }
}

using Output = CommandLine;

TEST_F(Output, AFailureLeavesTheOldFileAndNothingElse) {
    must("mkdir out; echo old > out/x; echo junk > junk.ecap");
    for (const std::string command : {"top", "info", "folded", "pprof", "sqlite", "html"}) {
        EXPECT_TRUE(fails("ereport " + command + " junk.ecap -o out/x", 1, "not a capture"));
        // The pipe takes the message past the limit.
        EXPECT_TRUE(
            fails("set -o pipefail; (ulimit -f 0; ereport " + command + " -o out/x) 2>&1 | cat >&2",
                  1, "cannot write out/x"))
            << command;
        EXPECT_EQ(must("ls -A out; cat out/x"), "x\nold\n") << command;
    }
    EXPECT_TRUE(fails("ereport pprof -o missing/x", 1, "cannot write missing/x"));
    EXPECT_TRUE(fails("ereport pprof -o out", 1, "Is a directory"));
    EXPECT_TRUE(fails("ereport folded >/dev/full", 1, "No space left"));
}

TEST_F(Output, AForgottenNameCostsNoCapture) {
    must("cp profile.ecap a.ecap");
    EXPECT_TRUE(fails("ereport html -o *.ecap", 2, "-o a.ecap would overwrite the capture"));
    EXPECT_TRUE(fails("ereport - -o a.ecap < a.ecap", 2, "would overwrite the capture"));
    must("cmp a.ecap profile.ecap");
}

TEST_F(Output, ASignalLeavesTheOldFileAndNothingElse) {
    EXPECT_EQ(must(R"(mkdir out; echo old > out/x; mkfifo slow
        ereport pprof slow -o out/x &
        exec 3>slow
        ls -A out | wc -l
        kill $!; wait $! || echo $?
        ls -A out; cat out/x)"),
              "2\n143\nx\nold\n");
}

TEST_F(Output, PipesDevicesAndLinksAreWrittenAndNotReplaced) {
    must(R"(ereport folded > expected; grep -qx 'client;main;parse 15' expected
        mkfifo fifo; ereport folded -o fifo & cmp fifo expected; wait $!; test -p fifo
        ereport folded -o - | cmp - expected
        ereport folded -o /dev/stdout | cmp - expected
        { echo first; ereport folded -o /dev/stdout; } > both; tail -n +2 both | cmp - expected
        ereport sqlite -o /dev/null; test -c /dev/null
        mkdir d; ln -s real d/link; ereport folded -o d/link; test -L d/link; cmp d/real expected)");
}

TEST_F(Output, AFileKeepsItsModeAndANewOneFollowsTheUmask) {
    EXPECT_EQ(
        must("umask 027; touch old; chmod 600 old; ereport pprof -o old; ereport sqlite -o new\n"
             "stat -c %a old new"),
        "600\n640\n");
}

class Terminal : public ReportTest {
protected:
    Terminal() {
        SyntheticCapture capture;
        for (int i = 0; i < 3000; ++i) {
            capture.add(fmt::format("main;function_{}_{}_end", i, std::string(i % 150, 'x')),
                        1 + i % 150);
        }
        save(capture.add("main;漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字",
                         50000));
    }

    // What a terminal of 60 columns and 20 rows receives.
    std::string on_terminal(const std::string& command) const {
        write("inside.sh", "stty cols 60 rows 20; unset NO_COLOR; export TERM=xterm\n" + command);
        return must("script -qfec 'bash inside.sh' typescript | tr -d '\\r' | tee screen");
    }
};

TEST_F(Terminal, TopFitsItAndKeepsBothEndsOfAName) {
    EXPECT_THAT(on_terminal("NO_COLOR=1 ereport"),
                ::testing::ContainsRegex("function_1[0-9]+_x*\\.\\.x*_end"));
    EXPECT_EQ(must("wc -l < screen; LC_ALL=C.UTF-8 wc -L < screen"), "19\n60\n");
    EXPECT_EQ(must("ereport | wc -l"), "3006\n");
}

TEST_F(Terminal, ColourIsOnlyForATerminalThatWantsIt) {
    EXPECT_THAT(on_terminal("ereport"), HasSubstr("\033[31m"));
    EXPECT_THAT(
        on_terminal("NO_COLOR=1 ereport; TERM=dumb ereport; ereport | cat"),
        ::testing::AllOf(Not(HasSubstr("\033")), ::testing::ContainsRegex("SELF.*SELF.*SELF")));
}

TEST_F(Terminal, GetsNoBinaryOutput) {
    EXPECT_THAT(on_terminal("ereport pprof; echo $?"),
                ::testing::EndsWith("-o profile.pb.gz\n2\n"));
}

TEST_F(Terminal, LongWorkShowsProgressThereAndNowhereElse) {
    EXPECT_THAT(on_terminal(R"(
        { for _ in {1..600}; do grep -qs reading typescript && break; sleep 0.1; done
          cat profile.ecap; } | ereport folded - >/dev/null)"),
                HasSubstr("ereport: reading"));
    EXPECT_EQ(run("(sleep 1.5; cat profile.ecap) | ereport folded - >/dev/null").err, "");
}

TEST_F(Terminal, AClosedPipeEndsQuietly) {
    const Outcome outcome = run("set -o pipefail; ereport | head -1 && ereport folded | head -c 1");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "command app on box, 1.00 s at 100 Hz\na");
    EXPECT_EQ(outcome.err, "");
}

TEST_F(Terminal, AClosedPipeHidesNeitherDamageNorTheExitStatus) {
    save(SyntheticCapture().add("a"), "whole.ecap");
    must("head -c -5 whole.ecap > cut.ecap; mkfifo closed");
    // Descriptor 4 is a pipe whose reader has left.
    const std::string ereport = "exec 3<>closed 4>closed 3<&-; ereport >&4 ";
    for (const std::string command : {"top", "folded", "info", "html", "pprof", "sqlite", "diff"}) {
        const Outcome outcome = run(ereport + command + " --strict profile.ecap cut.ecap");
        EXPECT_EQ(outcome.status, 3) << command;
        EXPECT_THAT(outcome.err, HasSubstr("cut.ecap is damaged")) << command;
    }
    EXPECT_EQ(run(ereport + "check profile.ecap cut.ecap").status, 3);
}

TEST_F(Terminal, AClosedStreamPutsNoMessageIntoAFile) {
    save(SyntheticCapture().add("a"), "whole.ecap");
    must("head -c -5 whole.ecap > cut.ecap");
    for (const std::string closed : {"2>&-", ">&- 2>&-", "<&- >&- 2>&-"}) {
        must("ereport sqlite profile.ecap cut.ecap -o p.db " + closed);
        EXPECT_EQ(must("sqlite3 p.db 'PRAGMA integrity_check'; grep -c damaged: p.db || true"),
                  "ok\n0\n")
            << closed;
    }
    EXPECT_NE(run("ereport folded >&-").status, 0);
}

}  // namespace
}  // namespace test
