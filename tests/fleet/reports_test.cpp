#include <fmt/format.h>

#include "tests/fleet/fleet_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string kBooks =
    "info --json | jq -S '{taken, samples, filtered_out, lost, stacks, incomplete_reasons, "
    "events, cpu_s, duration_s, intact}'";

class FleetReports : public FleetTest {
protected:
    // Six hosts, one of them across the end of an hour, and one of them again on the next day.
    void push_checkout() const {
        for (uint64_t host = 1; host <= 6; ++host) {
            save(checkout_on_host(host, kMorning + (host == 6 ? kHour - 1 : 10 * host)),
                 fmt::format("box{}", host));
        }
        save(checkout_on_host(1, kMorning + kDay), "next-day");
        push();
    }
};

TEST_F(FleetReports, EqualThoseOfTheFilesForEveryFilter) {
    push_checkout();
    ASSERT_EQ(status("[.shards[].segments]"), "[6,8]");
    std::vector<std::string> reports;
    for (const char* filter : {"",
                               "--host box2",
                               "--host box2 --host box5",
                               "--label version=42",
                               "--label version=41 --label version=42 --label service=checkout",
                               "--pid 200,507",
                               "--tid 301",
                               "--comm cron",
                               "--comm worker",
                               "--focus tax",
                               "--ignore parse",
                               "--file '*.c'",
                               "--no-inline",
                               "--from 21s",
                               "--to 21s",
                               "--from 11s --to +12s",
                               "--from '2026-01-15 10:00' --to '2026-01-15 11:00'",
                               "--from '2026-01-15 11:00'",
                               "--from 2026-01-16",
                               "--from 10:00:31 --to 10:00:42",
                               "--label version=42 --from 2s",
                               "--host box3 --comm shop --focus serve --to 3s"}) {
        reports.push_back(std::string("folded ") + filter);
    }
    for (const char* by : {"line", "file", "module", "process", "thread", "command", "cpu",
                           "cgroup", "host", "label:version"}) {
        reports.push_back(std::string("folded --by ") + by);
    }
    expect_same(reports);
}

TEST_F(FleetReports, EqualThoseOfTheFilesInEveryOutput) {
    push_checkout();
    expect_same({"top --json", "tree --json", "tree --invert --json",
                 "annotate parse --json | jq -S .", "pprof -o - | zcat | wc -c",
                 "firefox -o - | zcat -f | jq -c '[.threads[].samples.weight | add] | sort'",
                 "html -o - | grep -c '<html'",
                 "sqlite -o p.db | cat && sqlite3 p.db 'SELECT count, time_ns FROM samples' | sort",
                 "diff --before version=41 --after version=42 --json | jq -S .rows",
                 "diff --before ..30s --after 30s..2h --json | jq -S .rows"});
}

TEST_F(FleetReports, AddUpTheBooks) {
    push_checkout();
    expect_same({kBooks});
    EXPECT_EQ(must("ereport info --json --db $DB | jq -cj '[.taken, .samples, .lost.ring_full, "
                   ".stacks.incomplete]'"),
              "[744,722,22,35]");
    EXPECT_EQ(status("[.hosts, .taken, .samples]"), "[6,744,722]");
    EXPECT_THAT(run("ereport --db $DB --label version=42").err,
                AllOf(HasSubstr("15"), HasSubstr("raise the ring")));
}

TEST_F(FleetReports, TakeWholeHoursFromTheirRollUps) {
    push_checkout();
    const std::string whole = must("ereport folded captures");
    must("for db in $DB $DB2; do sql $db 'TRUNCATE TABLE samples'; done");
    EXPECT_EQ(must("ereport folded --db $DB"), whole);
    EXPECT_TRUE(fails("ereport folded --db $DB --pid 100", 1, "does not have the samples"));
}

TEST_F(FleetReports, CountAFileThatComesAfterItsHourWasRolledUp) {
    push_checkout();
    save(checkout_on_host(7), "late");
    push();
    expect_same({"folded", "folded --label version=42"});
}

TEST_F(FleetReports, CompareManyHostsByLots) {
    for (uint64_t host = 1; host <= 80; ++host) {
        SyntheticCapture capture = capture_of_host(host);
        capture.origin.mutable_labels(1)->set_value(host <= 40 ? "41" : "42");
        save(capture.add("main;parse", 500 + host % 7).add("main;tax", host <= 40 ? 100 : 200),
             fmt::format("box{}", host));
    }
    push();
    const std::string diff = "ereport diff --db $DB --fail-above 5 ";
    const Outcome slower = run(diff + "--before version=41 --after version=42");
    EXPECT_EQ(slower.status, 4) << slower;
    EXPECT_THAT(slower.err, HasSubstr("tax"));
    EXPECT_EQ(run(diff + "--before version=42 --after version=41").status, 0);
}

TEST_F(FleetReports, CompareOnlyTheHostsThatRanWhatIsAskedFor) {
    for (uint64_t host = 1; host <= 44; ++host) {
        save(capture_of_host(host)
                 .as({.comm = host % 22 < 3 ? "shop" : "other"})
                 .add("main;parse", 100),
             fmt::format("box{}", host));
    }
    push();
    expect_same({"diff --before version=41 --after version=42 --comm shop --json | jq -S .rows"});
}

TEST_F(FleetReports, HaveAHostThatBootedWithoutAClock) {
    save(checkout_on_host(1, 30), "box1");
    save(checkout_on_host(2), "box2");
    push();
    expect_same({"folded", "folded --by thread"});
}

TEST_F(FleetReports, KeepLabelsAndNamesAsText) {
    const std::string text = R"(it's "\'); DROP TABLE samples; -- {0} % é)";
    SyntheticCapture odd = capture_of_host(1);
    odd.origin.set_host_name(text);
    save(odd.label(text, text).as({.comm = "a'b\\"}).add("main;o'clock\\", 3), "it's");
    save(capture_of_host(2).as({.comm = "\xff\n"}).add("main;\x01", 4), "bytes");
    sandbox_.write("text", text);
    push();
    expect_same({"folded", "folded --by host", "folded --host \"$(<text)\"",
                 "folded --label \"$(<text)=$(<text)\"", R"(folded --comm "a'b\\")",
                 R"(folded --comm '\xff\x0a')", R"(folded --comm $'\xff\n')"});
}

TEST_F(FleetReports, SayWhyTheyAreEmpty) {
    EXPECT_TRUE(fails("ereport --db $DB", 1, "holds no capture"));
    push_checkout();
    EXPECT_TRUE(fails("ereport --db $DB --from 2026-03-01", 1, "2026-01-16"));
    EXPECT_TRUE(fails("ereport --db $DB -e alloc", 1, "holds no"));
    EXPECT_TRUE(fails("ereport --db $DB --from 10:00:01", 2, "2026-01-16"));
    EXPECT_TRUE(fails("ereport --db $DB captures", 2, "name none"));
    for (const char* filter : {"--label version=43", "--host box9", "--comm nobody"}) {
        const Outcome files = run(std::string("ereport folded captures ") + filter);
        const Outcome fleet = run(std::string("ereport folded --db $DB ") + filter);
        EXPECT_EQ(fleet.status, files.status) << fleet;
        EXPECT_EQ(fleet.out, "");
        EXPECT_THAT(fleet.err, HasSubstr("the filters leave no samples")) << files;
    }
    EXPECT_THAT(run("ereport --db $DB --host box9").err, ::testing::Not(HasSubstr("lost")));
}

TEST_F(FleetReports, OfEarlierReleasesCapturesAreTheSame) {
    must("cp $SRC/tests/report/frozen/*.ecap captures");
    push();
    expect_same({"folded", "folded --by thread", kBooks});
}

// Each block of SQL there, on each shard.
TEST_F(FleetReports, TheManualsQueriesRun) {
    push_checkout();
    EXPECT_EQ(must("count 'SELECT sum(occurrences) FROM counted_samples'"), "722\n");
    const std::string rows = must(R"sh(
        awk '/^```sql/ { file = "query" ++count ".sql"; next } /^```/ { file = "" }
             file { print >file }' $SRC/docs/fleet-schema.md
        for query in query*.sql; do sql $DB "$(<$query)" | wc -l; done)sh");
    EXPECT_THAT(split(rows, '\n'),
                AllOf(::testing::SizeIs(::testing::Ge(3)), ::testing::Each(::testing::Ne("0"))));
}

}  // namespace
}  // namespace test
