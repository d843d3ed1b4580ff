#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class UserFiles : public RecorderTest {
protected:
    // Does `meanwhile` while a recorder with these options has taken samples and is still running.
    Outcome during(const std::string& options, const std::string& meanwhile) const {
        return run(fmt::format(R"(
            rm -rf out tmp go spun; mkdir out tmp; mkfifo go
            TMPDIR=$PWD/tmp erecord -F 999 {} -- sh -c 'alpha 200; touch spun; read x <go' &
            await test -e spun
            {}
            echo >go; wait $!)",
                               options, meanwhile));
    }

    void expect_whole_capture(const std::string& path) const {
        const Recording recording(sandbox_, path);
        EXPECT_EQ(recording.text("/clean_end"), "true") << path;
        EXPECT_GE(recording.count("alpha_work"), 130) << path;
    }

    void expect_second_refused(const std::string& first, const std::string& second) const {
        SCOPED_TRACE(first + ", then " + second);
        const Outcome outcome =
            during(first, "erecord " + second + " -- touch ran 2>second; echo $?; ls -A out >held");
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_EQ(outcome.out, "125\n");
        EXPECT_THAT(sandbox_.read("second"), AllOf(HasSubstr("another erecord"), HasSubstr("-o")));
        EXPECT_FALSE(exists(sandbox_.path("ran")));
        EXPECT_EQ(must("ls -A out | wc -l"), "1\n");
        expect_whole_capture("out/*");
    }
};

TEST_F(UserFiles, ASecondRecorderMayNotTakeTheFirstOnesFile) {
    expect_second_refused("-o out/a.ecap", "-o out/a.ecap");
    expect_second_refused("-o out/a.ecap", "-o $PWD/tmp/../out/a.ecap");
    expect_second_refused("-o out/a.ecap.old", "-o out/a.ecap");
    expect_second_refused("-o out/a.ecap", "-o out/a.ecap.old");
}

TEST_F(UserFiles, KeepNeverReachesTheFilesOfARecorderThatRuns) {
    expect_second_refused("-o out/a.ecap --rotate 1h", "-o out/a.ecap --rotate 1h --keep 1");
    expect_second_refused("-o out/a.ecap --flight 1h", "-o out/a --flight 1h --keep 1");
    expect_second_refused("-o out/a.ecap --flight 1h --keep 1", "-o out/a.ecap --rotate 1h");
}

TEST_F(UserFiles, RecordersThatDeleteNothingShareAFolderAndASeries) {
    const Outcome outcome = during("-o out/a.ecap --rotate 1h", R"(
        erecord -o out/a.ecap --rotate 1h -- true && erecord -o out/a.ecap -- true &&
            erecord -o out/b.ecap --rotate 1h --keep 1 -- true; echo $?)");
    EXPECT_EQ(outcome.out, "0\n") << outcome;
    EXPECT_EQ(must("ereport check out/* | grep -c ': ok'"), "4\n");
}

TEST_F(UserFiles, AKilledRecorderLeavesItsNameFree) {
    must(R"(sleep 60 & erecord -p $! & await test -s profile.ecap
        kill -KILL $!; wait $! || true
        erecord -- true; test -s profile.ecap.old)");
}

TEST_F(UserFiles, KeepDeletesAnEarlierRunsFileFirstThoughTheClockWasAhead) {
    must(R"(mkdir out; touch out/a-29990101T000000.000Z.ecap
        erecord -o out/a.ecap --rotate 100ms --keep 2 -- sleep 0.5)");
    EXPECT_EQ(must("ereport check out/* | grep -c ': ok'; ls out | wc -l"), "2\n2\n");
}

TEST_F(UserFiles, ADeletedCaptureIsWrittenAgain) {
    for (const std::string mode : {"", "--rotate 1h"}) {
        const Outcome outcome = during("-o out/a.ecap " + mode, "rm out/*");
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("was deleted"));
        expect_whole_capture("out/*.ecap");
    }
}

TEST_F(UserFiles, AMovedCaptureIsFollowed) {
    const std::pair<std::string, std::string> moves[] = {{"mv out/a.ecap tmp/b.ecap", "tmp/b.ecap"},
                                                         {"mv out tmp/", "tmp/out/a.ecap"}};
    for (const auto& [move, place] : moves) {
        const Outcome outcome = during("-o out/a.ecap", move);
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("wrote " + sandbox_.path(place).string()));
        expect_whole_capture(place);
    }
}

TEST_F(UserFiles, WithoutItsFolderTheCaptureIsSavedElsewhereAndTheStatusIs125) {
    for (const std::string mode : {"", "--rotate 1h", "--flight 1h"}) {
        const Outcome outcome = during("-o out/a.ecap " + mode, "rm -r out");
        EXPECT_EQ(outcome.status, 125) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("saved as " + sandbox_.path("tmp/erecord-").string()));
        EXPECT_THAT(outcome.err, ::testing::Not(HasSubstr("wrote")));
        expect_whole_capture("tmp/*.ecap");
    }
}

TEST_F(UserFiles, AFileThatHasTakenTheCapturesPlaceIsLeftAlone) {
    const Outcome outcome = during("-o out/a.ecap", "echo mine >mine; mv mine out/a.ecap");
    EXPECT_EQ(outcome.status, 125) << outcome;
    EXPECT_EQ(sandbox_.read("out/a.ecap"), "mine\n");
    expect_whole_capture("tmp/*.ecap");
}

}  // namespace
}  // namespace test
