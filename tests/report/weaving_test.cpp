#include "tests/report/report_test.h"

namespace test {
namespace {

using ecap::pb::BAD_FRAME;
using ecap::pb::COMPLETE;
using ecap::pb::TRUNCATED;

class Weaving : public ReportTest {
protected:
    std::string folded(const SyntheticCapture& capture, const std::string& options = "") const {
        save(capture);
        return must("ereport folded " + options);
    }
};

TEST_F(Weaving, EachGroupFollowsTheLoopThatRunsIt) {
    SyntheticCapture capture;
    capture.add_interpreted("main;loop*;sort;loop>fetch*;write;k:sys_write",
                            "Module*;Run;Key*;Log");
    capture.add_interpreted("main;loop*;sort", "Module*;Run")
        .add_interpreted("main;loop*", "Module*");
    capture.add("main;loop*");
    EXPECT_EQ(folded(capture),
              "app;main;loop 1\n"
              "app;main;loop;Module 1\n"
              "app;main;loop;Module;Run;sort 1\n"
              "app;main;loop;Module;Run;sort;loop;Key;Log;fetch;write;sys_write 1\n");
    EXPECT_EQ(folded(capture, "--no-native"),
              "app;Module 1\napp;Module;Run 1\napp;Module;Run;Key;Log 1\napp;main;loop 1\n");
}

TEST_F(Weaving, WhatIsInlinedIntoTheLoopComesAfterTheGroupInPprofToo) {
    save(SyntheticCapture().add_interpreted("main;loop>call>incref*;free", "Run*"));
    EXPECT_EQ(must("ereport pprof -o x.pb.gz; go tool pprof -traces x.pb.gz | sed '1,/^---/d; "
                   "/^---/d' | xargs"),
              "10ms free incref (inline) call Run loop main\n");
}

TEST_F(Weaving, GroupsWhoseLoopWasCutOffGoAtTheRoot) {
    SyntheticCapture capture;
    capture.add_interpreted("sort;loop*", "Module*;Run;Key*", TRUNCATED);
    EXPECT_EQ(folded(capture), "app;[truncated];Module;Run;sort;loop;Key 1\n");
    EXPECT_EQ(folded(capture, "--no-native"), "app;Module;Run;Key 1\n");
}

TEST_F(Weaving, ACutInterpreterStackLeavesTheOuterLoopsBare) {
    SyntheticCapture capture;
    capture.add_interpreted("main;loop*;call;loop*;sort;loop*", "Run;Key*", COMPLETE, TRUNCATED);
    EXPECT_EQ(folded(capture), "app;[truncated];main;loop;call;loop;Run;sort;loop;Key 1\n");
    EXPECT_EQ(folded(capture, "--no-native"), "app;[truncated];Run;Key 1\n");
    EXPECT_EQ(info(".stacks.truncated"), "1");
}

TEST_F(Weaving, TheWorseEndingMarksTheStack) {
    SyntheticCapture capture;
    capture.add_interpreted("loop*", "A*", TRUNCATED, BAD_FRAME).add_interpreted("loop*", "A*");
    capture.add_interpreted("loop*", "A*", BAD_FRAME, TRUNCATED);
    EXPECT_EQ(folded(capture), "app;[incomplete];loop;A 2\napp;loop;A 1\n");
}

TEST_F(Weaving, WithNoLoopTheInterpretersFramesComeFirst) {
    EXPECT_EQ(folded(SyntheticCapture().add_interpreted("main;eval", "Module*;Run")),
              "app;Module;Run;main;eval 1\n");
}

}  // namespace
}  // namespace test
