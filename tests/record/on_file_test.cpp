#include <gmock/gmock.h>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class OnFile : public RecorderTest {
protected:
    void write_uploader(const std::string& body) const {
        sandbox_.write("upload", "#!/bin/bash\n" + body + "\n");
        must("chmod +x upload; mkdir out");
    }
};

TEST_F(OnFile, GetsEachFinishedFileAsItsOneArgument) {
    write_uploader(R"(ereport check "$1" >/dev/null && echo "$#:$1" >>given)");
    must("erecord --rotate 1 --on-file ./upload -o 'out/a b;$(c).ecap' -- stacks spin 1500");
    EXPECT_GE(split(sandbox_.read("given"), '\n').size(), 2U);
    EXPECT_EQ(sandbox_.read("given"), must("printf '1:%s\\n' out/*"));
}

TEST_F(OnFile, GetsASingleFileAndAFlightRecordersToo) {
    write_uploader(R"(echo "$1" >>given)");
    must("erecord --on-file ./upload -o./-one.ecap -- true");
    must("erecord --flight 5s --on-file ./upload -o out/flight.ecap -- true");
    EXPECT_EQ(sandbox_.read("given"), must("ls ./-one.ecap out/*"));
}

TEST_F(OnFile, IsNotRecordedAndLeavesTheCommandsOutputAlone) {
    write_uploader("echo uploading; cat; alpha 100");
    const Outcome outcome =
        run("echo input | erecord -q -F 999 --rotate 1 --on-file ./upload -o out/p.ecap -- sh -c "
            "'beta 1300; cat; exit 7'");
    EXPECT_EQ(outcome.status, 7) << outcome;
    EXPECT_EQ(outcome.out, "input\n");
    EXPECT_THAT(must("ereport folded out"), AllOf(HasSubstr("beta"), Not(HasSubstr("alpha"))));
}

TEST_F(OnFile, HoldsUpNothingWhileItHangsAndKeepSaysWhatItDrops) {
    write_uploader("echo \"$1\" >>given; until [[ -e go ]]; do sleep 0.05; done");
    must(R"(
        stacks spin 60000 &
        erecord -p $! --rotate 1 --keep 1 --on-file ./upload -o out/p.ecap 2>log & recorder=$!
        has_dropped_two() { (($(grep -c 'which was not handed over' log) >= 2)); }
        await has_dropped_two
        (($(wc -l <given) == 1))
        touch go
        kill -INT $recorder
        wait $recorder)");
    EXPECT_THAT(sandbox_.read("log"),
                HasSubstr("--keep deleted " + must("head -c -1 <(sed 1q given)")));
    EXPECT_EQ(must("tail -1 given"), must("ls out/*"));
    EXPECT_THAT(must("ereport info out"), HasSubstr("--on-file did not take"));
}

TEST_F(OnFile, ThatFailsIsToldAndChangesNoStatus) {
    write_uploader("exit 9");
    const Outcome outcome =
        run("erecord --rotate 1 --keep 1 --on-file ./upload -o out/p.ecap -- sleep 2.2");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, AllOf(ContainsRegex("upload exited with 9 for out/p-.*ecap"),
                                   HasSubstr("which was not handed over")));
}

TEST_F(OnFile, ThatSucceedsLetsKeepDeleteInSilence) {
    write_uploader("echo \"$1\" >>given");
    const Outcome outcome =
        run("erecord --rotate 1 --keep 2 --on-file ./upload -o out/p.ecap -- sleep 2.2");
    EXPECT_GT(split(sandbox_.read("given"), '\n').size(), 2U);
    EXPECT_THAT(outcome.err, Not(HasSubstr("handed over")));
}

TEST_F(OnFile, LeavesAMarkByWhichTheNextRunKnowsWhatItDrops) {
    REQUIRE(run("python3 -c \"import os; os.setxattr('.', 'user.probe', b'')\"").status == 0,
            "extended attributes");
    const std::string record = "erecord --rotate 1m -o out/p.ecap --on-file ";
    must("mkdir out; " + record + "true -- true; " + record + "false -- true");
    const std::vector<std::string> earlier = split(must("ls out/*"), '\n');
    EXPECT_THAT(
        run(record + "true --keep 1 -- true").err,
        AllOf(Not(HasSubstr(earlier.at(0))),
              HasSubstr(earlier.at(1) + ", which an earlier run may not have handed over")));
}

TEST_F(OnFile, GoesOnAfterARecorderThatIsToldTwiceToStop) {
    write_uploader("touch began; until [[ -e go ]]; do sleep 0.05; done; touch done");
    must(R"(
        erecord --on-file ./upload -- true 2>log & recorder=$!
        await test -e began
        has_ended() { ! kill -TERM $recorder; }
        await has_ended
        touch go
        await test -e done)");
    EXPECT_THAT(sandbox_.read("log"), HasSubstr("it goes on in the background"));
}

TEST_F(OnFile, ThatCannotRunIsRefusedBeforeTheCommandStarts) {
    for (const char* options :
         {"--on-file ./missing", "--on-file 'scp -q'", "--on-file ''", "--on-file true -o -"}) {
        const Outcome outcome = run(std::string("erecord ") + options + " -- touch ran");
        EXPECT_EQ(outcome.status, 125) << outcome;
        EXPECT_THAT(outcome.err, AllOf(HasSubstr("--on-file"), HasSubstr("hint: ")));
    }
    EXPECT_FALSE(exists(sandbox_.path("ran")));
}

}  // namespace
}  // namespace test
