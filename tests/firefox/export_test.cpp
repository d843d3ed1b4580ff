// What is in the file, for captures whose contents are known exactly.
#include <gmock/gmock.h>

#include "tests/support/shell.h"
#include "tests/support/synthetic_capture.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// `leaf` is the name at the end of a stack.
const std::string kJq = R"(jq -cj '.shared as $s |
    def leaf: $s.stringArray[$s.funcTable.name[$s.frameTable.func[$s.stackTable.frame[.]]]]; )";

class FirefoxExport : public ::testing::Test, protected Sandbox {
protected:
    void save(const SyntheticCapture& capture, const std::string& name = "profile.ecap") const {
        write(name, capture.bytes());
    }
    std::string query(const std::string& filter, const std::string& arguments = "") const {
        return must("ereport firefox " + arguments + " | " + kJq + filter + "'");
    }
};

TEST_F(FirefoxExport, KeepsTheTimesAndWeightsOfATimeline) {
    SyntheticCapture capture;
    capture.origin.set_has_timeline(true);
    capture.add("main;late").add("main;early", 4).add("main;late");
    for (const int64_t delta : {700'000'000, -599'750'000, 300'000'000}) {
        capture.chunk().mutable_samples()->add_time_ns_delta(delta);
    }
    save(capture);
    const std::string samples = ".threads[0].samples | [.time, .weight, [.stack[] | leaf]]";
    EXPECT_EQ(query(samples), R"([[100.25,400.25,700],[4,1,1],["early","late","late"]])");
    EXPECT_EQ(query(samples, "--from 200ms --to 700ms"), R"([[400.25],[1],["late"]])");
    EXPECT_EQ(run("ereport firefox -o x.json").err, "");
}

TEST_F(FirefoxExport, SpreadsASecondWithoutATimelineAndSaysSo) {
    SyntheticCapture capture;
    save(capture.add("main;often", 8).add("main;seldom", 2).next_second().add("main;after", 2));
    EXPECT_EQ(query(".threads[0].samples | [.time, (.weight | unique)]"),
              "[[50,150,250,350,450,550,650,750,850,950,1250,1750],[1]]");
    EXPECT_EQ(query(".threads[0].samples.stack | [.[0:5], .[5:10], .[10:]] | "
                    R"(map(map(leaf[0:1]) | sort | join("")))"),
              R"(["oooos","oooos","aa"])");
    EXPECT_THAT(run("ereport firefox -o x.json").err,
                AllOf(HasSubstr("known only to the second"), HasSubstr("erecord --timeline")));
    EXPECT_THAT(query(".meta.extra"), HasSubstr("known only to the second"));
}

TEST_F(FirefoxExport, GivesEachFrameItsCategoryPlaceAndInlining) {
    SyntheticCapture capture;
    capture.add("main@3;parse>peek;k:vfs_read").add_interpreted("main;loop*", "handle*");
    const uint32_t jit = capture.module({.kind = ecap::ModuleKind::kAnonymous, .path = "[jit:1]"});
    capture.sample(capture.node(0, capture.frame(jit, 0x1000, {{"compiled", "shop.js", 7}})));
    save(capture);
    EXPECT_THAT(query(R"jq(.meta.categories as $c | $s.frameTable | range(.length) as $i |
        .func[$i] as $f | $s.funcTable.source[$f] as $file |
        [$s.stringArray[$s.funcTable.name[$f]], $c[.category[$i]].name, .inlineDepth[$i],
         .line[$i], (select($file) | $s.stringArray[$s.sources.filename[$file]])])jq"),
                AllOf(HasSubstr(R"(["main","Native",0,3)"), HasSubstr(R"(["parse","Native",0,)"),
                      HasSubstr(R"(["peek","Native",1,)"), HasSubstr(R"(["vfs_read","Kernel",0,)"),
                      HasSubstr(R"(["handle","Interpreted",0,)"),
                      HasSubstr(R"(["compiled","JIT",0,7,"shop.js"])")));
}

TEST_F(FirefoxExport, KeepsProcessesWithOnePidApart) {
    SyntheticCapture web;
    web.origin.set_host_name("web");
    web.add("main", 2).as({.tid = 101, .thread = "worker"}).add("work", 3);
    save(web.next_second().as({.tid = 101, .thread = "renamed"}).add("work"), "web.ecap");
    SyntheticCapture db;
    db.origin.set_host_name("db");
    save(db.add("main"), "db.ecap");
    EXPECT_EQ(query(R"jq(.threads[] | "\(.processName) \(.pid) \(.tid) \(.name) \(.isMainThread) \(
                                      .samples.length);")jq",
                    "*.ecap"),
              "app on web 100 100 app true 2;app on web 100 101 renamed false 4;"
              "app on db 100.1 100 app true 1;");
}

TEST_F(FirefoxExport, WeighsEachEventInItsUnit) {
    SyntheticCapture capture;
    capture.add("main", 3).wait("nap", 3, 500'000'000, 2'000'000).allocate("grow", 2, 4097);
    save(capture.hold("grow", 1, 1024, 250'000'000));
    save(SyntheticCapture(50).add("main", 2), "slower.ecap");
    const std::string total = "[.threads[].samples] | [.[0].weightType, ([.[].weight[]] | add)]";
    EXPECT_EQ(query(total), R"(["samples",3])");
    EXPECT_EQ(query(total + " | .[1] |= round", "-e waits"), R"(["tracing-ms",502])");
    EXPECT_EQ(query(total, "-e alloc"), R"(["bytes",4097])");
    EXPECT_EQ(query(total, "*.ecap"), R"(["tracing-ms",70])");
    // The block is older than --from, and the viewer drops what lies before the start.
    save(capture.next_second().add("main"));
    EXPECT_EQ(query("[.meta.profilingStartTime, (.threads[0].samples | .time, .weight)]",
                    "-e live --from 1s"),
              "[250,[250],[1024]]");
    EXPECT_THAT(run("ereport firefox -e page-faults").err, HasSubstr("holds no page-faults"));
}

TEST_F(FirefoxExport, HoldsNothingThatAFilterDropped) {
    SyntheticCapture capture;
    save(capture.add("main;kept").add("main;secret").as({7, "private"}).add("hidden"));
    EXPECT_THAT(must("ereport firefox --pid 100 --ignore secret"),
                AllOf(HasSubstr("kept"), Not(HasSubstr("secret")), Not(HasSubstr("private")),
                      Not(HasSubstr("hidden"))));
}

TEST_F(FirefoxExport, NamesStayText) {
    SyntheticCapture capture;
    capture.origin.set_host_name("ho\"st\n");
    save(capture.as({7, "a\"\\\n\xff"}).add("\"}]\\\x01"));
    EXPECT_EQ(query(".threads[0] | .name[0:3], (.samples.stack[0] | leaf[0:4])"), R"(a"\"}]\)");
    EXPECT_EQ(run("ereport firefox | python3 -m json.tool").status, 0);
}

TEST_F(FirefoxExport, GzipsByNameAndReplacesOnlyItsOwnKind) {
    save(SyntheticCapture().add("main"));
    // Perfetto knows the format by its start.
    EXPECT_EQ(
        must(R"(for name in x.json x.json.GZ x.json x.json.GZ; do ereport firefox -o $name; done
                      gunzip <x.json.GZ | cmp - x.json && head -c 7 x.json)"),
        R"({"meta")");
    EXPECT_THAT(run("ereport firefox -o profile.ecap").err, HasSubstr("overwrite the capture"));
}

TEST_F(FirefoxExport, RefusesACountThatWouldUnfoldWithoutEnd) {
    save(SyntheticCapture().add("main", 4'000'000'000));
    const Outcome outcome = run("ereport firefox -o x.json; ls");
    EXPECT_THAT(outcome.err, HasSubstr("refusing to go on"));
    EXPECT_EQ(outcome.out, "profile.ecap\n");
}

}  // namespace
}  // namespace test
