#include <fmt/format.h>

#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class Folders : public ReportTest {
protected:
    Folders() {
        must("mkdir -p rot/web1");
        save(SyntheticCapture().add("a", 1), "rot/a.ecap");
        save(SyntheticCapture().add("b", 2), "rot/web1/b.ecap");
    }
};

TEST_F(Folders, StandForTheCapturesBelowThemWhateverTheirNames) {
    save(SyntheticCapture().add("c", 3), "rot/c.ecap");
    save(SyntheticCapture().add("d", 4), "rot/attachment (1)");
    save(SyntheticCapture().add("half copied"), "rot/.e.ecap.Xy12");
    must(
        "gzip rot/c.ecap; echo notes > rot/README; ereport html -o rot/page.html rot; "
        "mkfifo rot/pipe");
    for (const char* folder : {"rot", "rot/", "./rot//", "$PWD/rot"}) {
        const Outcome outcome = run(fmt::format("ereport folded --strict {}", folder));
        EXPECT_EQ(outcome.out, "app;a 1\napp;b 2\napp;c 3\napp;d 4\n") << outcome;
        EXPECT_EQ(outcome.err, "");
    }
    EXPECT_EQ(must("cd rot; ereport folded . | wc -l; ereport check . | grep -c ': ok: '"),
              "4\n4\n");
    EXPECT_EQ(must("ereport pack rot -o all.ecap 2>/dev/null; ereport folded all.ecap | wc -l"),
              "4\n");
}

TEST_F(Folders, TheFileThatARecorderHasOnlyBegunIsNoFault) {
    write("rot/c.ecap.part", "");
    for (const char* captures : {"rot", "rot/*"}) {
        const Outcome outcome = run(fmt::format("ereport folded --strict {}", captures));
        EXPECT_EQ(outcome.out, "app;a 1\napp;b 2\n") << outcome;
        EXPECT_EQ(must(fmt::format("ereport check {} | wc -l", captures)), "2\n");
    }
    EXPECT_TRUE(fails("ereport rot/c.ecap.part", 1, "has only been begun"));
}

TEST_F(Folders, AFileThatCannotBeReadCostsOnlyItsOwnSamplesAndIsAFlaw) {
    for (const auto& [make, warning] :
         {std::pair("touch rot/c.ecap", "rot/c.ecap, which is empty"),
          {"ln -s deleted rot/c.ecap", "rot/c.ecap was deleted"},
          {"xz < rot/a.ecap > rot/c.ecap.xz", "rot/c.ecap.xz, as only gzip"}}) {
        must(std::string("rm -f rot/c.*; ") + make);
        for (const char* options : {"", "--to 1m"}) {
            const Outcome outcome = run(std::string("ereport folded rot ") + options);
            EXPECT_EQ(outcome.out, "app;a 1\napp;b 2\n") << outcome;
            EXPECT_THAT(outcome.err, HasSubstr(warning));
        }
        EXPECT_EQ(run("ereport rot --strict").status, 3);
        EXPECT_EQ(run("ereport check rot").status, 3);
    }
    EXPECT_THAT(run("ln -s .. rot/up; ereport rot").err, HasSubstr("rot/up, which is a link"));
}

TEST_F(Folders, AFileThatWasFinishedSinceItWasNamedIsFound) {
    EXPECT_EQ(must("ereport folded rot/a.ecap.part"), "app;a 1\n");
}

TEST_F(Folders, AFileThatIsDeletedMeanwhileIsLeftOutWithAWord) {
    // The pipe holds ereport up between listing the folder and reading it.
    const Outcome outcome = run(R"(mkfifo first; cp rot/a.ecap a.ecap
        { rm rot/web1/b.ecap; cat a.ecap; } > first &
        ereport folded first rot)");
    EXPECT_EQ(outcome.out, "app;a 1\n");
    EXPECT_THAT(outcome.err, HasSubstr("rot/web1/b.ecap was deleted before it could be read"));
}

TEST_F(Folders, ARecordingThatALaterOneReplacedIsLeftOutWithAWord) {
    save(SyntheticCapture().add("old", 9), "rot/a.ecap.old");
    const Outcome outcome = run("ereport folded rot");
    EXPECT_EQ(outcome.out, "app;a 1\napp;b 2\n");
    EXPECT_THAT(outcome.err, HasSubstr("left out rot/a.ecap.old"));
}

TEST_F(Folders, OneWithoutCapturesSaysSo) {
    EXPECT_TRUE(
        fails("mkdir none; echo text > none/x; ereport rot none", 1, "none holds no capture"));
}

}  // namespace
}  // namespace test
