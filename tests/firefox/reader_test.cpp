// Mozilla's own reader, on recordings of a real program.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/fetched_runtimes.h"
#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class MozillasReader : public RecorderTest {
protected:
    void SetUp() override {
        REQUIRE(std::filesystem::exists(folder_ / "fetched"),
                "profiler-cli: scripts/fetch-runtimes.sh profiler-cli");
        RecorderTest::SetUp();
    }

    // `our_table FILTER...` is what their_table should be.
    void record_and_read(const std::string& options, const std::string& script) const {
        must(fmt::format(R"sh(PATH='{}/bin':$PATH
            source "$SRC/tests/firefox/reader.sh"
            our_table() {{
                ereport top --json -n 0 "$@" |
                    jq -r '.rows[] | "\(.name) \(.self) \(.total)"' | sort
            }}
            gcc -g -O2 -fno-optimize-sibling-calls "$SRC/tests/firefox/relay.c" -o relay
            erecord -q -F 499 {} -- ./relay
            ereport firefox -o profile.json.gz
            main=$(ereport firefox | jq '.threads[0].tid')
            open_profile profile.json.gz
            {}
            close_profile)sh",
                         folder_.string(), options, script));
    }

    std::filesystem::path folder_ = runtimes_folder() / "profiler-cli";
};

TEST_F(MozillasReader, HasOurTotalsAndOrderAndMarkers) {
    record_and_read("--timeline --off-cpu", R"sh(
        their_table >theirs.all
        our_table --tid $main >ours.all
        ask thread samples-top-down --max-lines 1000 >tree
        # The wait for the lock begins and ends within second().
        lock=$(ask thread markers --thread t-1 --search baton | jq -r '.byType[].topMarkers[0].handle')
        ask marker info $lock >lock.json
        jq -r '.name, .fields[].value, .stack.frames[].name' lock.json >lock
        ask thread markers --search baton | jq -r '.byType[] | .markerName, .topMarkers[].label' >wakeup
        ask thread markers --thread t-1 | jq '.byType[] | select(.markerName == "sleep").count' >naps
        read -r start end last < <(jq -r '[.start, .end, .context.rootRange.end] |
                                          map(floor / 1000) | @tsv' lock.json)
        for part in before:0,$start during:$start,$end after:$end,$last; do
            range=${part#*:}
            ask zoom push $range >/dev/null
            their_table >theirs.${part%:*}
            ask zoom pop >/dev/null
            our_table --tid $main --from ${range%,*} --to ${range#*,} >ours.${part%:*}
        done)sh");
    for (const std::string part : {"all", "before", "during", "after"}) {
        EXPECT_EQ(sandbox_.read("theirs." + part), sandbox_.read("ours." + part)) << part;
    }
    const auto has = [](const std::string& name) { return ContainsRegex(name + " [0-9]+ [1-9]"); };
    EXPECT_THAT(sandbox_.read("theirs.before"), AllOf(has("first"), Not(has("third"))));
    EXPECT_THAT(sandbox_.read("theirs.during"), has("second"));
    EXPECT_THAT(sandbox_.read("theirs.after"), AllOf(has("third"), Not(has("first"))));
    EXPECT_EQ(
        must(R"(jq -cj '[.. | objects | select(.name == "burn").inlineStatus] | unique' tree)"),
        R"(["inlined"])");
    EXPECT_THAT(sandbox_.read("lock"),
                AllOf(ContainsRegex("^lock\nfollow relay.c:42\nbaton\nsecond relay.c:32 .relay.\n"),
                      HasSubstr("\nfollow\n")));
    EXPECT_EQ(sandbox_.read("naps"), "3\n");
    EXPECT_EQ(sandbox_.read("wakeup"), "wake-up\nsecond relay.c:32\n");
}

TEST_F(MozillasReader, HasOurTotalsWithoutATimeline) {
    record_and_read("", "their_table >theirs; our_table --tid $main >ours");
    EXPECT_EQ(sandbox_.read("theirs"), sandbox_.read("ours"));
    EXPECT_THAT(sandbox_.read("theirs"), ContainsRegex("second [0-9]+ [1-9]"));
}

}  // namespace
}  // namespace test
