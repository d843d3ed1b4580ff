#include <fmt/format.h>

#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class Filters : public ReportTest {
protected:
    Filters() {
        save(shop());
        // Starts two seconds after the first.
        SyntheticCapture other(100, 2);
        other.origin.set_host_name("spare");
        other.origin.set_start_unix_ns(other.origin.start_unix_ns() + 2'000'000'000);
        save(other.label("env", "test").as({10, "a-very-long-nam"}).add("main;idle", 300),
             "other.ecap");
    }

    int kept(const std::string& filters) const {
        return std::stoi(info(".samples", "other.ecap profile.ecap " + filters));
    }
    std::string rows(const std::string& options) const {
        return words("ereport " + options + " | tail -n +5");
    }
};

TEST_F(Filters, EachKeepsWhatItSays) {
    const std::pair<const char*, int> cases[] = {
        {"", 400},
        {"--pid 20", 15},
        {"--pid 10,20", 400},
        {"--pid '20 10'", 400},
        {"--pid 10 --host box", 85},
        {"--tid 11 --tid 20", 40},
        {"--comm server", 85},
        {"--comm worker,client", 40},
        {"--comm a-very-long-name-indeed", 300},
        {"--comm serv", 0},
        {"--label env=prod", 100},
        {"--label env=prod --label env=test", 400},
        {"--label env=prod --label zone=a", 0},
        {"--label $'env = prod\\r'", 100},
        {"--comm $'worker\\r\\nclient'", 40},
        {"--to 1", 40},
        {"--from 1s --to 2000MS", 45},
        {"--from 2s", 315},
        {"--from '0 min 1 s' --to 1s1000ms", 45},
        {"--to '2 Seconds'", 85},
        {"--host spare --to 1s", 300},
        {"--focus parse", 55},
        {"--focus '^pe' --focus '[w]alk'", 35},
        {"--focus '[wx]'", 45},
        {"--focus parse --ignore serve", 15},
        {"--ignore 'sys_|idle'", 80},
    };
    for (const auto& [filters, samples] : cases) {
        EXPECT_EQ(kept(filters), samples) << filters;
    }
}

TEST_F(Filters, AreTheSameInEveryCommand) {
    const std::string options = "--pid 10 --to 2s --focus serve --ignore 'peek|^server'";
    EXPECT_EQ(must(fmt::format(R"(
        ereport top {0} | sed -n 's/ of 100 samples.*//p'
        ereport folded {0} | awk '{{ n += $NF }} END {{ print n }}'
        ereport info {0} --json | jq '.samples, .filtered_out'
        ereport sqlite {0} -o x.db && sqlite3 x.db 'SELECT sum(count) FROM samples'
        ereport diff {0} profile.ecap profile.ecap | sed -n 's/^after.*: \(.*\) of 100 samples.*/\1/p'
        ereport html {0} | grep -oP '100 taken = \K\d+'
        ereport pprof {0} -o x.pb.gz
        go tool pprof -top -sample_index=samples x.pb.gz | sed -n 's/.* of \(.*\) total/\1/p')",
                               options)),
              "50\n50\n50\n50\n50\n50\n50\n50\n");
}

TEST_F(Filters, OnesThatLeaveNothingGetAWarning) {
    const Outcome outcome = run("ereport folded --pid 99");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr("the filters leave no samples"));
}

TEST_F(Filters, ANameCopiedFromAReportMatchesItself) {
    SyntheticCapture capture;
    capture.add("main;0x1a0", 1).add("main;Set[int].add", 2).add("main;less::operator()", 4);
    save(capture.add("main;less::operator==", 8).add("deep", 16, ecap::pb::TRUNCATED));
    const std::pair<const char*, const char*> cases[] = {
        {"--focus app+0x1a0", "1"},        {"--focus 'Set[int].add'", "2"},
        {"--focus 'operator()'", "4"},     {"--ignore '[truncated]'", "15"},
        {"--ignore '[incomplete]'", "31"}, {"--focus '\\[truncated\\]|int'", "18"},
    };
    for (const auto& [filter, samples] : cases) {
        EXPECT_EQ(info(".samples", filter), samples) << filter;
    }
}

TEST_F(Filters, AWholeNameIsNeverTakenAsAnExpression) {
    const std::string names[] = {"Table::operator[]", "Table::operator++", "Table::operator|",
                                 "Table::operator*",  "parse<char**>",     "operator|<Set>",
                                 "operator new[]",    "main.(*T).Get",     "RegExp:(a|b\\"};
    SyntheticCapture capture;
    const uint32_t module = capture.module(capture.program);
    for (uint32_t i = 0; i < std::size(names); ++i) {
        capture.sample(capture.node(0, capture.frame(module, i + 1, {{names[i]}})), 0, 1 << i);
    }
    save(capture);
    for (uint32_t i = 0; i < std::size(names); ++i) {
        EXPECT_EQ(info(".samples", "--focus '" + names[i] + "'"), std::to_string(1 << i))
            << names[i];
    }
    EXPECT_EQ(info(".samples", "--ignore 'char**'"), "495");
    EXPECT_EQ(info(".samples", "other.ecap --ignore 'Table::operator|'"), "300");
    EXPECT_THAT(words("ereport diff other.ecap profile.ecap --focus 'parse<char**>'"),
                HasSubstr("0 ms 160 ms grew parse<char**>"));
    EXPECT_TRUE(fails("ereport diff other.ecap profile.ecap --focus 'int**'", 2,
                      "not a regular expression"));
}

TEST_F(Filters, OnesThatCannotDoWhatWasMeantGetAWarning) {
    for (const std::string command : {"folded", "info"}) {
        EXPECT_THAT(
            run("ereport " + command + " --ignore parse --ignore Walk").err,
            ::testing::MatchesRegex("ereport: --ignore 'Walk' matches no function\n[^\n]*\n"));
        EXPECT_THAT(run("ereport " + command + " --to 600ms").err, HasSubstr("--timeline"));
        EXPECT_EQ(run("ereport " + command + " --to 1s").err, "");
    }
}

TEST_F(Filters, WhatTheyLeaveOutSetsNeitherRateNorDuration) {
    SyntheticCapture fast(1000, 3);
    fast.origin.set_host_name("fast");
    save(fast.add("main", 50), "fast.ecap");
    EXPECT_EQ(must("ereport folded fast.ecap profile.ecap --host box --pid 20 2>&1"),
              "client;main;parse 15\n");
    EXPECT_EQ(must("ereport *.ecap --host box --from 1 | sed -n 1p"),
              "command app on box, 2.00 s of 3.00 s at 100 Hz\n");
    EXPECT_EQ(info("[.duration_s, .frequency_hz]", "*.ecap --host box --from 1"), "[2,100]");
    EXPECT_THAT(must("ereport pprof *.ecap --from 2 -o x.pb.gz; go tool pprof -top x.pb.gz"),
                HasSubstr("Duration: 2s,"));
}

TEST_F(Filters, TimeCountsFromTheEarliestCaptureInAPipeToo) {
    EXPECT_EQ(must(R"(ereport folded other.ecap profile.ecap --from 2 | tee expected
        cat other.ecap profile.ecap | gzip | ereport folded - --from 2 | cmp - expected
        ereport folded <(cat other.ecap) - --from 2 < profile.ecap | cmp - expected)"),
              "a-very-long-nam;main;idle 300\nclient;main;parse 15\n");
}

TEST_F(Filters, ATimelineGivesExactTimes) {
    SyntheticCapture capture;
    capture.origin.set_has_timeline(true);
    capture.add("early").add("late");
    capture.chunk().mutable_samples()->add_time_ns_delta(100'000'000);
    capture.chunk().mutable_samples()->add_time_ns_delta(200'000'000);
    save(capture);
    EXPECT_EQ(must("ereport folded --from 101ms --to 301ms"), "app;late 1\n");
    EXPECT_EQ(must("ereport sqlite -o x.db; sqlite3 x.db 'SELECT time_ns FROM samples ORDER BY 1'"),
              "100000000\n300000000\n");
}

using Groupings = Filters;

TEST_F(Groupings, TopCountsARecursiveFunctionOncePerSample) {
    EXPECT_EQ(words("ereport -n 5"),
              "command app on box, 3.00 s at 100 Hz\n"
              "100 samples, 1.00 s of CPU, 100.0% of stacks complete\n\n"
              "SELF TOTAL SAMPLES FUNCTION MODULE\n"
              "45.0% 55.0% 45 parse app\n"
              "25.0% 25.0% 25 walk app\n"
              "20.0% 20.0% 20 sys_write [kernel]\n"
              "10.0% 10.0% 10 peek app\n"
              "0.0% 75.0% 0 main app\n"
              "(3 more; -n 0 shows all)\n");
    EXPECT_THAT(rows("--sort 'Total ' -n ' 9'"),
                ::testing::StartsWith("0.0% 75.0% 0 main app\n0.0% 60.0% 0 serve app\n"));
}

TEST_F(Groupings, TopHasOneRowPerGroup) {
    EXPECT_THAT(rows("--by line"), ::testing::StartsWith("45.0% 45.0% 45 parse app.c:20 app\n"));
    EXPECT_EQ(rows("--by module"),
              "80.0% 100.0% 80 app /nonexistent/app\n20.0% 20.0% 20 [kernel] [kernel]\n");
    EXPECT_EQ(rows("--by process"),
              "85.0% 85.0% 85 server (10)\n15.0% 15.0% 15 client (20) /docker/c0ffee\n");
    EXPECT_THAT(rows("--by Thread"), HasSubstr("25.0% 25.0% 25 worker (11) server (10)\n"));
    EXPECT_EQ(rows("--by cgroup"), "85.0% 85.0% 85 [none]\n15.0% 15.0% 15 /docker/c0ffee\n");
    EXPECT_EQ(rows("*.ecap --by host"), "75.0% 75.0% 300 spare\n25.0% 25.0% 100 box\n");
    EXPECT_EQ(rows("*.ecap --by label:env"), "75.0% 75.0% 300 test\n25.0% 25.0% 100 prod\n");
}

TEST_F(Groupings, ProgramsThatHadOnePidInTurnAreTwoProcesses) {
    save(SyntheticCapture().add("a", 3).as({.serial = 2}).add("a", 1));
    EXPECT_EQ(rows("--by process"), "75.0% 75.0% 3 app (100)\n25.0% 25.0% 1 app (100)\n");
}

TEST_F(Groupings, FoldedRenamesItsFramesOrAddsARoot) {
    EXPECT_EQ(must("ereport folded --by module"),
              "client;app 15\nserver;app 65\nserver;app;[kernel] 20\n");
    EXPECT_EQ(must("ereport folded --by process --pid 20"), "client (20);main;parse 15\n");
    EXPECT_EQ(must("ereport folded --by thread --tid 11"),
              "server;worker (11);start;walk;walk;walk 25\n");
    EXPECT_EQ(must("ereport folded --by host --pid 20"), "box;client;main;parse 15\n");
}

}  // namespace
}  // namespace test
