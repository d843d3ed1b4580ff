#include "report/profile/load.h"
#include "report/profile/table.h"
#include "tests/report/report_test.h"

namespace test {
namespace {

using ecap::ModuleKind;
using ::testing::HasSubstr;
using Merging = ReportTest;

TEST_F(Merging, FoldedHasOneSortedLinePerStack) {
    save(shop());
    const Outcome outcome = run("ereport folded");
    EXPECT_EQ(outcome.out,
              "client;main;parse 15\n"
              "server;main;serve;parse 30\n"
              "server;main;serve;parse;peek 10\n"
              "server;main;serve;reply;sys_write 20\n"
              "server;start;walk;walk;walk 25\n");
    EXPECT_EQ(outcome.err, "");
}

TEST_F(Merging, EqualSamplesMergeAcrossProcessesSegmentsAndPaths) {
    SyntheticCapture capture;
    capture.as({1}).add("0x10;0x20", 1).as({2}).add("0x10;0x20", 2).next_segment();
    capture.program.path = "/nonexistent/copy";
    save(capture.as({3}).add("0x10;0x20", 4));
    EXPECT_EQ(must("ereport folded"), "app;app+0x10;app+0x20 7\n");
    EXPECT_EQ(info("[.modules[].samples]"), "[7]");
}

TEST_F(Merging, TwoBuildsAtOnePathStayApart) {
    SyntheticCapture capture;
    capture.sample(
        capture.node(0, capture.frame(capture.module(capture.program), 0x10, {{"old"}})));
    capture.program.identity.build_id = "rebuilt";
    save(capture.add("0x10", 2));
    EXPECT_EQ(must("ereport folded"), "app;app+0x10 2\napp;old 1\n");
}

TEST(Table, AHashCollisionMergesNothing) {
    struct Colliding {
        size_t operator()(int) const { return 0; }
    };
    ereport::Table<int, Colliding> table;
    for (int round = 0; round < 2; ++round) {
        for (int row = 0; row < 100; ++row) {
            ASSERT_EQ(table.intern(row * 7), row);
        }
    }
}

TEST_F(Merging, AWalkThatEndedEarlyIsMarkedAtTheRoot) {
    SyntheticCapture capture;
    capture.add("a;b", 1, ecap::pb::TRUNCATED)
        .add("a;b", 2, ecap::pb::NO_UNWIND_DATA)
        .add("a;b", 4);
    capture.add("k:0x99", 8, ecap::pb::NO_USER_STACK).add("", 16, ecap::pb::NO_USER_STACK);
    save(capture.add("a;b", 32, static_cast<ecap::pb::Ending>(15)));
    EXPECT_EQ(must("ereport folded"),
              "app;[incomplete];a;b 34\napp;[kernel]+0x99 8\napp;[no stack] 16\n"
              "app;[truncated];a;b 1\napp;a;b 4\n");
    EXPECT_EQ(info("[.stacks, .incomplete_reasons]"),
              R"([{"complete":28,"truncated":1,"incomplete":34},{"no_unwind_data":2,"other":32}])");
    EXPECT_THAT(must("ereport info"), HasSubstr("2 no_unwind_data: code with no unwind data"));
}

TEST_F(Merging, JitCodeKeepsItsSegmentsNameAndBorrowsOnlyWithinItsRecording) {
    const ecap::Module jit{ModuleKind::kAnonymous, "[jit:100]"};
    SyntheticCapture capture;
    capture.sample(capture.node(0, capture.frame(capture.module(jit), 0x5000)), 0, 3);
    capture.next_second().name_frame(1, {{"stale"}});
    capture.next_second().name_frame(1, {{"early"}});
    capture.next_segment();
    capture.sample(capture.node(0, capture.frame(capture.module(jit), 0x5000)), 0, 4);
    capture.next_segment();
    capture.sample(capture.node(0, capture.frame(capture.module(jit), 0x5000, {{"late"}})), 0, 8);
    save(capture, "a.ecap");
    SyntheticCapture other(100, 2);
    other.sample(other.node(0, other.frame(other.module(jit), 0x5000)));
    save(other, "b.ecap");
    EXPECT_EQ(must("ereport folded a.ecap b.ecap"),
              "app;[jit:100]+0x5000 1\napp;early 3\napp;late 12\n");
}

TEST_F(Merging, TheBestCarriedNameWinsInAnyOrder) {
    const std::vector<SyntheticCapture::Name> names[] = {
        {{"app+0x8"}}, {{"outer"}}, {{"inner", "a.c", 3}, {"outer", "a.c", 8}}};
    for (uint32_t id = 0; id < std::size(names); ++id) {
        SyntheticCapture capture(100, id + 1);
        capture.sample(
            capture.node(0, capture.frame(capture.module(capture.program), 0x10, names[id])));
        save(capture, std::to_string(id));
    }
    EXPECT_EQ(must("ereport folded 0 1; ereport folded 1 0"), "app;outer 2\napp;outer 2\n");
    EXPECT_EQ(must("ereport folded 1 2; ereport folded 2 1"),
              "app;outer;inner 2\napp;outer;inner 2\n");
}

TEST_F(Merging, AModuleThatIsOnlyPartlyNamedComesWithItsFix) {
    save(SyntheticCapture().add("exported", 900).add("exported;0x10", 100));
    EXPECT_THAT(
        run("ereport").err,
        ::testing::ContainsRegex("only some symbols for /nonexistent/app, whose unnamed code "
                                 "holds 100 samples \\(10.0%\\)\n  hint: ereport symbols add"));
    EXPECT_THAT(must("ereport symbols missing --strict"), HasSubstr("/nonexistent/app"));
    save(SyntheticCapture().add("exported", 999).add("0x10"));
    EXPECT_EQ(run("ereport").err, "");
}

TEST_F(Merging, TheTimeOfManyCapturesTakesNoMoreRowsThanItsOutputShows) {
    // 5,000 seconds of one stack, in five files.
    std::vector<std::string> paths;
    for (uint64_t file = 0; file < 5; ++file) {
        SyntheticCapture capture;
        capture.origin.set_start_unix_ns(capture.origin.start_unix_ns() + file * 1'000'000'000'000);
        capture.add("a");
        for (int second = 1; second < 1000; ++second) {
            capture.next_second().add("a");
        }
        save(capture, std::to_string(file));
        paths.push_back(path(std::to_string(file)));
    }
    ereport::CaptureFiles files(paths);
    const ereport::Profile page =
        ereport::load_profile(files, {.detail = {.time = true, .time_in_bins = true}});
    EXPECT_EQ(page.samples().size(), 500);
    EXPECT_EQ(page.total.count, 5000);
}

TEST_F(Merging, OpaqueFramesAreKnownByTheirNames) {
    for (const ModuleKind kind : {ModuleKind::kInterpreted, ModuleKind::kKernelModule,
                                  ModuleKind::kKernel, ModuleKind::kElf}) {
        SyntheticCapture capture;
        const auto add = [&](uint64_t address, const std::string& name, uint32_t count) {
            const uint32_t module = capture.next_segment().module({kind, "opaque"});
            capture.sample(capture.node(0, capture.frame(module, address, {{name}})), 0, count);
        };
        add(1, "first", 1);
        add(1, "second", 2);
        add(2, "first", 4);
        save(capture);
        EXPECT_EQ(must("ereport folded"), "app;first 5\napp;second 2\n");
    }
}

TEST_F(Merging, InterpretedFunctionsOfOneNameStayApartByFile) {
    SyntheticCapture capture;
    const uint32_t python = capture.module({ModuleKind::kInterpreted, "python"});
    capture.sample(capture.node(0, capture.frame(python, 1, {{"<module>", "/a.py", 1}})), 0, 3);
    capture.sample(capture.node(0, capture.frame(python, 2, {{"<module>", "/b.py", 1}})), 0, 1);
    save(capture);
    EXPECT_EQ(words("ereport | tail -2"),
              "75.0% 75.0% 3 <module> a.py\n25.0% 25.0% 1 <module> b.py\n");
}

TEST_F(Merging, MixedRatesWeighByCpuTime) {
    save(SyntheticCapture(100, 1).add("slow", 300), "a.ecap");
    save(SyntheticCapture(1000, 2).add("fast", 1000), "b.ecap");
    EXPECT_EQ(words("ereport a.ecap b.ecap | tail -2"),
              "75.0% 75.0% 300 slow app\n25.0% 25.0% 1000 fast app\n");
    const Outcome folded = run("ereport folded a.ecap b.ecap");
    EXPECT_EQ(folded.out, "app;fast 1000\napp;slow 3000\n");
    EXPECT_THAT(folded.err, HasSubstr("different rates"));
    EXPECT_EQ(info("[.samples, .cpu_s]", "a.ecap b.ecap"), "[1300,4]");
}

class Symbols : public ReportTest {
protected:
    // Five samples in inner(), with `names` for them inside the capture.
    SyntheticCapture capture_of(const ecap::Module& module,
                                const std::vector<SyntheticCapture::Name>& names = {}) const {
        SyntheticCapture capture;
        capture.program = module;
        capture.sample(capture.node(0, capture.frame(capture.module(module), inside_, names)), 0,
                       5);
        return capture;
    }

    const ecap::Module program_ = compile("inlined", "prog", "-no-pie");
    const uint64_t inside_ = offset_of(program_, "inside");
};

TEST_F(Symbols, InlinedFramesShowUnlessDeclined) {
    save(capture_of(program_));
    EXPECT_EQ(must("ereport folded --strict"), "app;outer;inner 5\n");
    EXPECT_EQ(must("ereport folded --by line"), "app;outer inlined.c:8;inner inlined.c:3 5\n");
    EXPECT_EQ(must("ereport folded --no-inline --by line"), "app;outer inlined.c:8 5\n");
}

TEST_F(Symbols, AMissingModuleIsCountedAndComesWithItsFix) {
    save(capture_of(program_));
    must("mkdir debug; objcopy --only-keep-debug prog debug/anything; rm prog");
    const Outcome outcome = run("ereport folded");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out, ::testing::StartsWith("app;prog+0x401"));
    EXPECT_THAT(outcome.err,
                ::testing::ContainsRegex(
                    "no symbols for .*/prog, which holds 5 samples.*hint: ereport symbols add"));
    EXPECT_EQ(run("ereport folded --strict").status, 3);
    EXPECT_EQ(must("ereport folded --strict -s debug"), "app;outer;inner 5\n");
    EXPECT_TRUE(fails("ereport folded -s nowhere", 1, "nowhere"));
}

TEST_F(Symbols, ABuildIsFoundAtAnyOfItsRecordedPaths) {
    ecap::Module gone = program_;
    gone.path = "/nonexistent/prog";
    save(capture_of(gone), "a.ecap");
    save(capture_of(program_), "b.ecap");
    EXPECT_EQ(must("ereport folded --strict a.ecap b.ecap"), "app;outer;inner 10\n");
}

TEST_F(Symbols, AModuleThatCouldNotBeReadTakesNoFilesNames) {
    ecap::Module unread = program_;
    unread.identity = {};
    save(capture_of(unread));
    EXPECT_THAT(must("ereport folded -s prog"), ::testing::StartsWith("app;prog+0x"));
}

TEST_F(Symbols, DebugFilesBeatCarriedNamesWhichBeatASymbolTableOnlyWithLines) {
    save(capture_of(program_, {{"_ZN2ns7carriedEv", "a.cc", 7}}), "lines.ecap");
    save(capture_of(program_, {{"carried"}}), "bare.ecap");
    const auto result = [&](const std::string& file) {
        return must("ereport folded " + file + " 2>&1") + info(".modules[0].symbols", file);
    };
    EXPECT_EQ(result("lines.ecap"), "app;outer;inner 5\ndwarf");
    must("strip -g -N inside prog");
    EXPECT_EQ(result("lines.ecap"), "app;ns::carried 5\nembedded");
    EXPECT_EQ(result("bare.ecap"), "app;outer 5\nsymtab");
    save(capture_of(program_, {{"inlined", "a.h", 0}, {"carried", "a.cc", 7}}), "line0.ecap");
    EXPECT_EQ(result("line0.ecap"), "app;carried;inlined 5\nembedded");
    compile("inlined", "other");
    must("mv other prog");
    EXPECT_EQ(result("bare.ecap"), "app;carried 5\nembedded");
}

}  // namespace
}  // namespace test
