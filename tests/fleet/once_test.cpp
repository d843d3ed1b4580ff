#include <fmt/format.h>

#include "tests/fleet/fleet_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class FleetCountsOnce : public FleetTest {
protected:
    void SetUp() override {
        FleetTest::SetUp();
        for (uint64_t host = 1; host <= 4 && !IsSkipped(); ++host) {
            save(checkout_on_host(host), fmt::format("box{}", host));
        }
    }

    // By the roll-ups, by the samples, by the views and by the books.
    void expect_all_once() const {
        expect_same({"folded", "folded --by thread"});
        EXPECT_EQ(must("count 'SELECT sum(occurrences) FROM counted_samples'"), "410\n");
        EXPECT_EQ(status("[.segments, .taken, .samples]"), "[8,420,410]");
    }

    // Each step has a fleet of its own.
    void kill_at_each_step(const std::string& part) const {
        const std::string steps = must("part=" + part + R"sh(
            ereport folded captures >whole
            ereport folded captures --by thread >threads
            for ((step = 1; ; ++step)); do
                first=$DB?database=step$step second=$DB2?database=step$step
                ereport fleet init --db $first --db $second
                python3 $SRC/tests/fleet/relay.py $step $part $first $second -- \
                    ereport fleet push captures || { (($? == 3)); break; }
                # What counts by now is whole segments.
                stored=$(ereport fleet status --json --db $first | jq .samples)
                ((stored == 0)) || ((stored == $(ereport --json --db $first | jq .total)))
                ereport fleet push captures --db $first
                ereport folded --db $first | cmp whole
                ereport folded --db $first --by thread | cmp threads
            done
            echo $((step - 1)))sh");
        EXPECT_EQ(steps, "18\n") << "seven tables and a roll-up's two, on each shard";
    }
};

TEST_F(FleetCountsOnce, WhatIsPushedTwice) {
    push();
    const Outcome again =
        run("cp -r captures copies; gzip copies/box1.ecap\n"
            "ereport fleet push copies --db $DB2");
    EXPECT_EQ(again.status, 0) << again;
    EXPECT_THAT(again.err, HasSubstr("8 segments already there"));
    expect_all_once();
    must("ereport fleet push --again captures --db $DB");
    expect_all_once();
}

TEST_F(FleetCountsOnce, WhatIsPushedFromSeveralPlacesAtOnce) {
    must(R"(
        for db in $DB $DB2 $DB $DB2; do ereport fleet push captures --db $db & pushers+=($!); done
        for pusher in ${pushers[@]}; do wait $pusher; done)");
    expect_all_once();
}

// Neither has seen the other's rows, as where both ask before either inserts.
TEST_F(FleetCountsOnce, WhatTwoPushersBothInserted) {
    push();
    must(R"(for db in $DB $DB2; do
            sql $db 'CREATE TABLE first AS segments'
            sql $db 'INSERT INTO first SELECT * FROM segments'
            sql $db 'TRUNCATE TABLE segments'
        done
        ereport fleet push captures --db $DB
        for db in $DB $DB2; do sql $db 'INSERT INTO segments SELECT * FROM first'; done)");
    ASSERT_EQ(must("count 'SELECT count() FROM segments'"), "16\n");
    expect_all_once();
}

TEST_F(FleetCountsOnce, WhatAPusherSentBeforeItWasKilled) {
    kill_at_each_step("whole");
}

TEST_F(FleetCountsOnce, WhatAPusherWasSendingAsItWasKilled) {
    kill_at_each_step("half");
}

TEST_F(FleetCountsOnce, AfterItsServersRestart) {
    push();
    must("stop_shard 1 KILL; stop_shard 2; start_shard 1; start_shard 2");
    expect_all_once();
    push();
    expect_all_once();
}

TEST_F(FleetCountsOnce, AFileThatWasStillGrowing) {
    Chunks chunks = checkout_on_host(1).chunks();
    chunks.pop_back();
    sandbox_.write("early.ecap.part", encode(chunks));
    EXPECT_EQ(run("ereport fleet push early.ecap.part --db $DB").status, 3);
    EXPECT_EQ(status("[.samples, .flawed_segments]"), "[86,1]");
    push();
    expect_all_once();
    EXPECT_EQ(run("ereport fleet push early.ecap.part --db $DB").status, 3);
    expect_all_once();
    EXPECT_EQ(status(".flawed_segments"), "0");
}

TEST_F(FleetCountsOnce, CapturesThatAreJoinedOrPacked) {
    must(R"(
        cat captures/box[12].ecap | ereport fleet push - --db $DB
        ereport pack captures/box3.ecap -o packed.ecap
        ereport fleet push packed.ecap captures --db $DB)");
    expect_all_once();
}

TEST_F(FleetCountsOnce, AndNamesAShardThatIsDown) {
    push();
    const std::string second = "shard 2 of 2 (" + must("echo -n $DB2") + ")";
    must("stop_shard 2 KILL");
    for (const char* command :
         {"folded", "info", "top --host box2", "diff --before version=41 --after version=42",
          "fleet status", "fleet push captures", "fleet prune --keep 1d"}) {
        EXPECT_TRUE(fails(fmt::format("ereport {} --db $DB", command), 1, second));
    }
    must("start_shard 2");
    expect_all_once();
}

TEST_F(FleetCountsOnce, AndNamesAShardThatHasLostRows) {
    push();
    for (const char* table : {"samples", "threads", "stacks", "frames", "modules", "recordings"}) {
        must(fmt::format("sql $DB2 'TRUNCATE TABLE {}'", table));
        // The other shard has the same stacks.
        EXPECT_TRUE(fails("ereport folded --by thread --host box1 --db $DB", 1,
                          std::string("does not have the ") + table));
        must("ereport fleet push --again captures --db $DB");
        expect_all_once();
    }
    must("sql $DB2 'DROP DATABASE erecord'");
    EXPECT_TRUE(fails("ereport folded --db $DB", 1, "shard 2 of 2"));
}

TEST_F(FleetCountsOnce, AndGoesOnPastDamagedCaptures) {
    const Chunks chunks = checkout_on_host(5).chunks();
    std::string bytes = encode(chunks);
    bytes[bytes.find(encode(chunks[1])) + 20] ^= 1;
    sandbox_.write("captures/box0-flipped.ecap", bytes);
    sandbox_.write("box0-text.ecap", "no capture\n");
    const Outcome pushed = run("ereport fleet push --delete box0-text.ecap captures --db $DB");
    EXPECT_EQ(pushed.status, 3) << pushed;
    EXPECT_THAT(pushed.err, AllOf(HasSubstr("box0-flipped.ecap"), HasSubstr("box0-text.ecap"),
                                  Not(HasSubstr("box1"))));
    EXPECT_EQ(must("ls captures box0*"), "box0-text.ecap\n\ncaptures:\nbox0-flipped.ecap\n");
    EXPECT_EQ(must("ereport info --json --db $DB | jq -cj '[.samples, .lost.damaged_capture]'"),
              "[495,20]");
    const Outcome strict = run("ereport folded --strict --db $DB");
    EXPECT_EQ(strict.status, 3);
    EXPECT_THAT(strict.err, HasSubstr("box0-flipped.ecap"));
}

}  // namespace
}  // namespace test
