#include <fmt/format.h>
#include <unistd.h>

#include <ctime>

#include "tests/fleet/fleet_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class FleetUpkeep : public FleetTest {
protected:
    // Two hosts each, 40 days and 10 days and two hours ago.
    void push_three_ages() const {
        const uint64_t now = std::time(nullptr) / kHour * kHour;
        for (const auto& [name, age] :
             {std::pair("old", 40 * kDay), {"past", 10 * kDay}, {"new", 2 * kHour}}) {
            for (const uint64_t host : {3, 4}) {
                save(checkout_on_host(host, now - age), fmt::format("{}{}", name, host));
            }
        }
        push();
    }
};

TEST_F(FleetUpkeep, InitCanBeRepeatedButChangesNoFleet) {
    EXPECT_THAT(run("ereport fleet init --db $DB --db $DB2/").err, HasSubstr("already is"));
    EXPECT_TRUE(fails("ereport fleet init --db $DB", 1, "already is shard 1"));
    EXPECT_TRUE(fails("ereport fleet init --db $DB2 --db $DB", 1, "already is shard 2"));
    EXPECT_TRUE(fails("ereport fleet init --db $DB --db $DB", 2, "twice"));
    EXPECT_TRUE(fails("ereport --db $DB?database=other", 1, "fleet init"));
    must("ereport fleet init --db $DB?database=other");
    EXPECT_TRUE(fails("ereport --db $DB?database=other --db $DB2", 1, "does not belong"));
}

TEST_F(FleetUpkeep, OneServerIsAFleet) {
    save(checkout_on_host(1), "box1");
    save(checkout_on_host(2), "box2");
    must(R"(alone=$DB2?database=alone
        ereport fleet init --db $alone; ereport fleet push captures --db $alone
        cmp <(ereport folded captures) <(ereport folded --db $alone))");
    EXPECT_EQ(status(".segments"), "0");
}

TEST_F(FleetUpkeep, ALaterSchemaIsRefused) {
    must(
        "sql $DB2 'INSERT INTO shards (version, number, urls) SELECT 2, number, urls FROM shards'");
    EXPECT_TRUE(fails("ereport fleet push captures --db $DB", 1, "version 2 of the schema"));
}

// The dump is of a fleet of one shard, to which the frozen captures were pushed.
TEST_F(FleetUpkeep, ADatabaseOfSchema1OpensWhole) {
    const Outcome outcome = run(R"sh(
        curl -sSf $DB --data-binary 'CREATE DATABASE frozen'
        frozen=$DB?database=frozen
        gzip -dc $SRC/tests/fleet/frozen/schema-1.sql.gz | while read -r statement; do
            curl -sSf $frozen --data-binary @- <<<$statement
        done
        cp $SRC/tests/report/frozen/*.ecap captures
        for report in folded 'folded --by thread' 'folded --off-cpu'; do
            cmp <(ereport $report captures) <(ereport $report --db $frozen)
        done
        ereport fleet push captures --db $frozen)sh");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("pushed 0 new segments"));
}

TEST_F(FleetUpkeep, StacksAreStoredOnce) {
    for (uint64_t host = 1; host <= 8; ++host) {
        save(checkout_on_host(host), fmt::format("box{}", host));
        push();
    }
    EXPECT_EQ(must("sql $DB 'SELECT count() FROM stacks FINAL'"), "6\n");
}

TEST_F(FleetUpkeep, PruneRemovesOldDays) {
    push_three_ages();
    EXPECT_THAT(run("ereport fleet prune --keep 30d --dry-run --db $DB").err,
                HasSubstr("would remove"));
    expect_same({"folded --by thread"});
    must("ereport fleet prune --keep 30d --db $DB; mkdir gone; mv captures/old* gone");
    expect_same({"folded", "folded --by thread", "info --json | jq .taken"});
    EXPECT_EQ(must("count 'SELECT sum(occurrences) FROM samples'"), "414\n");

    const Outcome late = run("ereport fleet push --delete gone --db $DB");
    EXPECT_THAT(late.err, HasSubstr("4 segments left out"));
    EXPECT_EQ(must("ls gone"), "old3.ecap\nold4.ecap\n");
    expect_same({"folded"});
}

TEST_F(FleetUpkeep, PruneLeavesRollUpsOfTheDetail) {
    push_three_ages();
    must("ereport fleet prune --keep-detail 7d --db $DB");
    EXPECT_EQ(must("count 'SELECT sum(occurrences) FROM samples'"), "207\n");
    expect_same({"folded", "folded --label version=42", "folded --comm cron --by line",
                 "info --json | jq .taken", "folded --from yesterday --by thread"});
    EXPECT_TRUE(fails("ereport --db $DB --pid 300", 1, "only hourly roll-ups"));
    const Outcome hosts = run("ereport folded --db $DB --by host");
    EXPECT_THAT(hosts.out, AllOf(HasSubstr("[rolled up];"), HasSubstr("box3;")));
    EXPECT_THAT(hosts.err, HasSubstr("only hourly roll-ups"));
    EXPECT_TRUE(fails("ereport diff --db $DB --before version=41 --after version=42 --comm shop", 1,
                      "only hourly roll-ups"));
    EXPECT_EQ(must("ereport fleet push --delete captures --db $DB; ls captures"),
              "old3.ecap\nold4.ecap\npast3.ecap\npast4.ecap\n");
}

// With a copy that replaces another, and a new file. The last two inserts are the roll-up's.
TEST_F(FleetUpkeep, PruneInTheMiddleOfAPushBreaksNothing) {
    const uint64_t past = std::time(nullptr) / kHour * kHour - 10 * kDay;
    save(checkout_on_host(6, past), "first");
    save(checkout_on_host(4, past), "second");
    must(R"sh(
        for step in 6 7 9; do
            export db=$DB?database=step$step
            ereport fleet init --db $db
            ereport fleet push captures/first.ecap --db $db
            rm -rf spool; cp -r captures spool
            python3 $SRC/tests/fleet/relay.py $step 'ereport fleet prune --keep-detail 7d --db $db' $db -- \
                ereport fleet push --again --delete spool 2>log || grep 'was pruned' log
            counted=captures
            ((step > 7)) || { diff -r captures spool; counted=captures/first.ecap; }
            ereport fleet prune --keep-detail 7d --db $db
            cmp <(ereport folded $counted) <(ereport folded --db $db)
        done)sh");
}

TEST_F(FleetUpkeep, ARollUpThatComesAfterPruneChangesNothing) {
    const uint64_t past = std::time(nullptr) / kHour * kHour - 10 * kDay;
    save(checkout_on_host(6, past), "first");
    save(checkout_on_host(4, past), "second");
    must(R"sh(
        meanwhile='sleep 1; ereport fleet push captures --db $DB; ereport fleet prune --keep-detail 7d --db $DB'
        python3 $SRC/tests/fleet/relay.py 9 "$meanwhile" $DB $DB2 -- ereport fleet push captures/first.ecap)sh");
    EXPECT_EQ(must("count 'SELECT count() FROM roll_ups'"), "2\n");
    expect_same({"folded"});
}

TEST_F(FleetUpkeep, DeleteSparesAFileThatIsReplacedMeanwhile) {
    save(checkout_on_host(2), "same-name");
    sandbox_.write("next", checkout_on_host(4).bytes());
    must(
        "python3 $SRC/tests/fleet/relay.py 1 'cp next .new; mv .new captures/same-name.ecap' $DB "
        "$DB2 -- "
        "ereport fleet push --delete captures; cmp next captures/same-name.ecap");
}

TEST_F(FleetUpkeep, AnHourThatLostRowsHoldsUpNoOther) {
    save(checkout_on_host(2), "lost");
    must(
        "python3 $SRC/tests/fleet/relay.py 8 whole $DB $DB2 -- ereport fleet push captures; sql "
        "$DB 'TRUNCATE TABLE samples'");
    save(checkout_on_host(4, kMorning + kHour), "later");
    EXPECT_THAT(run("ereport fleet push captures --db $DB").err,
                HasSubstr("cannot roll up the hour of 2026-01-15 10:00"));
    EXPECT_EQ(must("sql $DB 'SELECT toUInt32(hour) FROM roll_ups'"),
              fmt::format("{}\n", kMorning + kHour));
}

TEST_F(FleetUpkeep, ASampleJustPastItsSegmentAndHourSpoilsNoRollUp) {
    const uint64_t past = std::time(nullptr) / kHour * kHour - 10 * kDay;
    SyntheticCapture early = capture_of_host(4, past - 1);
    SyntheticCapture later = capture_of_host(6, past);
    for (SyntheticCapture* capture : {&early, &later}) {
        capture->origin.set_has_timeline(true);
    }
    early.add("main;early").chunk().mutable_samples()->add_time_ns_delta(1'003'000'000);
    later.add("main;later").chunk().mutable_samples()->add_time_ns_delta(500'000'000);
    save(early, "early");
    save(later, "later");
    push();
    must("ereport fleet prune --keep-detail 7d --db $DB");
    EXPECT_EQ(must(fmt::format("ereport folded --db $DB --from $(date -Is -d @{})", past)),
              "app;main;later 1\n");
    expect_same({"folded"});
}

TEST_F(FleetUpkeep, AFollowerTakesAFileOnceItMayReadIt) {
    REQUIRE(::geteuid() == 0, "root");
    save(checkout_on_host(1), "box1");
    must(R"(
        chmod 0 captures/box1.ecap
        setpriv --bounding-set=-all ereport fleet push --follow captures --db $DB 2>log &
        await grep 'Permission denied' log
        chmod 600 captures/box1.ecap
        await has_samples_in_fleet 101)");
    expect_same({"folded"});
}

TEST_F(FleetUpkeep, PruneTakesNoSlipForAnAge) {
    for (const char* keep : {"", "--keep 30", "--keep 3m", "--keep 0", "--keep-detail -1d"}) {
        EXPECT_TRUE(fails(fmt::format("ereport fleet prune {} --db $DB", keep), 2, "--keep"));
    }
}

// With the options of its systemd unit.
TEST_F(FleetUpkeep, AFollowerPushesWhatArrivesAndWaitsOutAShard) {
    for (uint64_t host = 1; host <= 3; ++host) {
        save(checkout_on_host(host), fmt::format("box{}", host));
    }
    must(R"sh(
        mkdir -p spool/rack; cp captures/box1.ecap spool
        PUSH_OPTIONS=$(sed -n "s|^PUSH_OPTIONS=||; T; s|http://[^ ]*|$DB|; s|/var/spool/captures|spool|p" \
            $SRC/packaging/ereport-push.default)
        eval "exec $(sed -n 's|^ExecStart=/usr/bin/||p' $SRC/packaging/ereport-push.service)" 2>log &
        await test ! -e spool/box1.ecap
        has_samples_in_fleet 101
        stop_shard 2 KILL
        cp captures/box2.ecap spool/rack; cp captures/box3.ecap spool/.unfinished
        await grep 'shard 2 of 2.*the files wait' log
        test -e spool/rack/box2.ecap
        start_shard 2
        await test ! -e spool/rack/box2.ecap
        has_samples_in_fleet 203
        mv spool/.unfinished spool/box3.ecap
        await test ! -e spool/box3.ecap)sh");
    expect_same({"folded"});
}

}  // namespace
}  // namespace test
