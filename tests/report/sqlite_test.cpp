#include <fmt/format.h>

#include "tests/report/report_test.h"

namespace test {
namespace {

class Sqlite : public ReportTest {
protected:
    Sqlite() {
        save(shop().lose("ring_full", 4));
        must("ereport sqlite -o x.db");
    }

    std::string query(const std::string& sql) const {
        write("query.sql", sql + ";\n");
        return must("sqlite3 -bail x.db < query.sql");
    }
};

TEST_F(Sqlite, TheFileIsSoundAndMarkedAsOurs) {
    EXPECT_EQ(query("PRAGMA integrity_check; PRAGMA foreign_key_check; PRAGMA user_version;"
                    "SELECT printf('%x', application_id) FROM pragma_application_id"),
              "ok\n1\n45524550\n");
}

TEST_F(Sqlite, EveryViewAddsUpToTheSamples) {
    EXPECT_EQ(query("SELECT sum(count), sum(cpu_ns) FROM samples;"
                    "SELECT sum(self), sum(self_ns) FROM function_totals;"
                    "SELECT sum(self), sum(self_ns) FROM line_totals;"
                    "SELECT sum(samples), sum(cpu_ns) FROM timeline;"
                    "SELECT sum(count), sum(cpu_ns) FROM samples JOIN stack_frames USING (stack_id)"
                    "  WHERE depth = 0"),
              fmt::format("{0}{0}{0}{0}{0}", "100|1000000000\n"));
    EXPECT_EQ(
        query("SELECT taken, samples, lost FROM captures; SELECT reason, samples FROM losses"),
        "104|100|4\nring_full|4\n");
}

TEST_F(Sqlite, DepthZeroIsTheLeaf) {
    EXPECT_EQ(
        query("SELECT depth, function, file, line, module, kind FROM stack_frames WHERE "
              "stack_id = (SELECT stack_id FROM stack_frames WHERE function = 'peek') ORDER BY 1"),
        "0|peek|/src/app.c|40|app|inlined\n1|parse|/src/app.c|21|app|native\n"
        "2|serve|/src/app.c|10|app|native\n3|main|/src/app.c|3|app|native\n");
}

TEST_F(Sqlite, RecursionCountsOncePerSample) {
    EXPECT_EQ(query("SELECT self, total FROM function_totals WHERE function = 'walk';"
                    "SELECT line, self, total FROM line_totals WHERE function = 'walk' ORDER BY 1;"
                    "SELECT caller, samples FROM callers WHERE function = 'walk' ORDER BY 1"),
              "25|25\n50|0|25\n51|25|25\nstart|25\nwalk|25\n");
}

TEST_F(Sqlite, ProcessesCarryTheirCgroupAndContainer) {
    EXPECT_EQ(query("SELECT DISTINCT pid, tid, comm, thread, cgroup, container_id, host FROM "
                    "samples ORDER BY 2"),
              "10|10|server|server|||box\n10|11|server|worker|||box\n"
              "20|20|client|client|/docker/c0ffee|c0ffee|box\n");
}

TEST_F(Sqlite, LookingUpAFunctionsStacksScansNoLargeTable) {
    SyntheticCapture capture;
    for (int i = 0; i < 500; ++i) {
        capture.add(fmt::format("main;f{};g{}", i % 50, i));
    }
    save(capture);
    must("ereport sqlite -o x.db");
    EXPECT_THAT(
        query("EXPLAIN QUERY PLAN SELECT sum(count) FROM sample_rows WHERE stack_id IN "
              "(SELECT stack_id FROM stack_frames WHERE function = 'g7')"),
        ::testing::AllOf(::testing::ContainsRegex("SEARCH sample_rows USING [A-Z ]*INDEX"),
                         ::testing::Not(::testing::ContainsRegex(
                             "SCAN (sample_rows|stack_entries|frames|functions)|AUTOMATIC"))));
}

TEST_F(Sqlite, APipeGetsTheSameDatabase) {
    must("mkdir tmp; TMPDIR=tmp ereport sqlite | cmp - x.db; rmdir tmp");
}

TEST_F(Sqlite, TheDocumentedQueriesGiveTheseAnswers) {
    const std::string answers[] = {
        "parse|app|45.0|55.0 walk|app|25.0|25.0 sys_write|[kernel]|20.0|20.0 peek|app|10.0|10.0",
        "serve|40 main|15",
        "parse|40 reply|20",
        "/src/app.c|20|45|45 /src/app.c|21|0|10",
        "0|40 1|0 2|15",
        "server|10|server|0.6 server|11|worker|0.25 client|20|client|0.15",
        "reply|20",
        "box|c0ffee|0.15",
        "prod|1.0",
        std::string("30|main;serve;parse 25|start;walk;walk;walk 20|main;serve;reply;sys_write ") +
            "15|main;parse 10|main;serve;parse;peek",
    };
    must(R"(awk '/^```/ { file = /sql/ ? "documented" n++ : ""; next } file { print > file }' \
            "$SRC/docs/sqlite.md")");
    EXPECT_EQ(must("ls documented* | wc -l"), "10\n");
    for (size_t i = 0; i < std::size(answers); ++i) {
        const std::string sql = read(fmt::format("documented{}", i));
        std::string rows = query(sql);
        std::ranges::replace(rows, '\n', ' ');
        EXPECT_EQ(rows, answers[i] + " ") << sql;
    }
}

}  // namespace
}  // namespace test
