#include <fmt/format.h>

#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// What tells the rows of a table apart.
class Rows : public ReportTest {
protected:
    std::string table(const std::string& options) const {
        return words("ereport " + options + " | sed 1,3d");
    }

    // A function `save` in each of three files, of which two have one name.
    static SyntheticCapture scripts(const std::string& root, uint32_t in_models) {
        SyntheticCapture capture;
        const uint32_t module = capture.module({ecap::ModuleKind::kInterpreted, "python"});
        uint64_t address = 0;
        for (const auto& [file, count] : {std::pair("/db/models/base.py", in_models),
                                          {"/core/handlers/base.py", 300},
                                          {"/core/[id].py", 100}}) {
            capture.sample(
                capture.node(0, capture.frame(module, ++address, {{"save", root + file, 7}})), 0,
                count);
        }
        return capture;
    }
};

TEST_F(Rows, FilesOfOneNameShowAsMuchOfTheirPathsAsTellsThemApart) {
    save(scripts("/srv/1", 600));
    EXPECT_EQ(table(""),
              "SELF TOTAL SAMPLES FUNCTION MODULE\n60.0% 60.0% 600 save models/base.py\n"
              "30.0% 30.0% 300 save handlers/base.py\n10.0% 10.0% 100 save [id].py\n");
    EXPECT_THAT(table("--by line"), HasSubstr("save handlers/base.py:7 python\n"));
    EXPECT_THAT(table("--by file"), HasSubstr("600 models/base.py /srv/1/db/models/base.py\n"));
}

TEST_F(Rows, ADiffKeepsSuchFilesApartAndMatchesThemAcrossCheckouts) {
    save(scripts("/srv/1", 600), "a");
    save(scripts("/home/build/2", 1200), "b");
    for (const char* by : {"function", "line", "file"}) {
        EXPECT_EQ(
            must(fmt::format("ereport diff a b --by {} --json | jq -c '[.rows[].change_ns]'", by)),
            "[6000000000,0,0]\n");
    }
}

TEST_F(Rows, CodeWithoutSourceIsItsModulesFile) {
    save(SyntheticCapture().add("main@1;parse@2;0x10", 3).add("main@1;k:read"));
    EXPECT_EQ(must("ereport folded --by file"), "app;app.c;[app] 3\napp;app.c;[kernel] 1\n");
}

TEST_F(Rows, FileKeepsTheStacksThatPassThroughSuchFiles) {
    save(scripts("/srv/1", 600));
    for (const auto& [glob, samples] : {std::pair("base.py", "900"),
                                        {"models/base.py", "600"},
                                        {"./db/models/base.py", "600"},
                                        {"'*.py'", "1000"},
                                        {"core", "400"},
                                        {"core/", "400"},
                                        {"'*/core/*'", "400"},
                                        {"'db/**/*.py'", "600"},
                                        {"'/srv/1/db/*'", "600"},
                                        {"'[id].py'", "100"},
                                        {"db --file handlers", "900"}}) {
        EXPECT_EQ(info(".samples", std::string("--file ") + glob), samples) << glob;
    }
    EXPECT_THAT(run("ereport --file ase.py").err, HasSubstr("--file 'ase.py' matches no source"));
    save(SyntheticCapture().add("main@1;0x10", 3).add("0x20"));
    EXPECT_EQ(must("ereport folded --file app.c"), "app;main;app+0x10 3\n");
}

TEST_F(Rows, CommandsTellProcessesOfOneNameApart) {
    SyntheticCapture capture;
    for (uint32_t pid = 1; pid <= 5; ++pid) {
        capture.as({pid, "postgres"}).add("work", pid);
    }
    save(capture);
    EXPECT_THAT(run("ereport --by process").err, HasSubstr("erecord --args"));
    EXPECT_THAT(run("ereport --by command").err, HasSubstr("erecord --args"));
    for (ecap::pb::Process& process : *capture.chunk().mutable_processes()) {
        process.add_arguments(process.pid() == 5 ? "postgres: walwriter " : "postgres: shop");
        process.add_arguments("");
    }
    save(capture);
    EXPECT_EQ(table("--by command"),
              "SELF TOTAL SAMPLES COMMAND\n66.7% 66.7% 10 postgres: shop\n"
              "33.3% 33.3% 5 postgres: walwriter\n");
    EXPECT_THAT(table("--by process"), HasSubstr("5 postgres (5) postgres: walwriter\n"));
    EXPECT_THAT(must("ereport pprof --by command | gunzip | strings"), HasSubstr("postgres: shop"));
    EXPECT_THAT(must("ereport pprof --by process | gunzip | strings"),
                ::testing::Not(HasSubstr("postgres: shop")));
}

TEST_F(Rows, WhereThereAreNoneTheHintFitsTheTarget) {
    SyntheticCapture capture;
    save(capture);
    EXPECT_THAT(run("ereport").err, HasSubstr("raise the rate with -F"));
    capture.origin.set_target("pid 7");
    save(capture);
    EXPECT_THAT(run("ereport").err, HasSubstr("used next to no CPU"));
    capture.chunk().add_warnings("5 children were left out");
    save(capture);
    EXPECT_THAT(run("ereport").err, HasSubstr("hint: erecord warned: 5 children were left out"));
}

TEST_F(Rows, CpusReachEveryOutput) {
    save(SyntheticCapture().add("work"));
    EXPECT_THAT(run("ereport --by cpu").err, HasSubstr("does not tell its CPUs"));
    SyntheticCapture capture;
    capture.cpu_plus_one = 1;
    capture.add("work", 1).cpu_plus_one = 13;
    save(capture.add("work", 3));
    must("ereport pack --redact -o redacted 2>/dev/null");
    EXPECT_EQ(must("ereport folded --by cpu redacted"), "cpu 0;app;work 1\ncpu 12;app;work 3\n");
    EXPECT_EQ(must("ereport --by cpu --json | jq -c '[.rows[] | [.cpu, .self]]'"),
              "[[12,3],[0,1]]\n");
    EXPECT_EQ(must("ereport sqlite -o db; sqlite3 db 'SELECT cpu, count FROM samples ORDER BY 1' "
                   "'SELECT count(*) FROM threads'"),
              "0|1\n12|3\n1\n");
    EXPECT_THAT(words("ereport pprof --by cpu -o p.gz; go tool pprof -sample_index=0 -tags p.gz"),
                AllOf(HasSubstr("cpu: Total 4"), HasSubstr("(25.00%): 0\n")));
}

TEST_F(Rows, JsonHasEveryRowWithItsFields) {
    save(shop());
    EXPECT_EQ(
        must("ereport --json -n 1 | jq -f $SRC/tests/report/by_value.jq -c"),
        R"({"event":"cpu","unit":"nanoseconds","by":"function","from":"2027-01-15T08:00:00Z",)"
        R"("to":"2027-01-15T08:00:03Z","duration_s":3,"total":100,"total_ns":1000000000,)"
        R"("rows":[{"name":"parse","module":"/nonexistent/app","file":"","self":45,)"
        R"("self_ns":450000000,"self_percent":45,"total":55,"total_ns":550000000,)"
        R"("total_percent":55}],"rows_left_out":7})"
        "\n");
    EXPECT_EQ(
        must("ereport --by thread -o t.JSON; jq -c '.rows[1] | [.name, .tid, .pid, .comm]' t.JSON"),
        "[\"worker\",11,10,\"server\"]\n");
    save(SyntheticCapture().add("quote\"\\\x01\xff"));
    EXPECT_EQ(must("ereport --json | jq -j '.rows[0].name'"), "quote\"\\\\x01\\xff");
}

}  // namespace
}  // namespace test
