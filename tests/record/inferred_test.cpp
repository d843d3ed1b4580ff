// Stacks through code that has no unwind data.

#include <fmt/format.h>

#include "tests/record/unwinding.h"
#include "tests/support/fetched_runtimes.h"

namespace test {
namespace {

// On arm64, musl's entry point jumps to its first function.
const std::string kToMuslMain = "^[^;]+;(_start;)?[^;[]+;main;";

void expect_whole(const Recording& recording, double share) {
    EXPECT_GE(recording.samples(), kMostSamples);
    EXPECT_GE(recording.number("/stacks/complete"), share * recording.samples())
        << recording.show("incomplete");
}

// Static programs whose tables, those of their C library too, have been taken out.
class HiddenTables : public WalkTest {};

TEST_P(HiddenTables, LeaveEveryCallerWhileFramesComeAndGo) {
    const std::string in_chain = ";(one|two|three|four|five|six|seven)$";
    const Recording recording = walk("-- chain_hidden 400", in_chain);
    EXPECT_TRUE(recording.all(
        in_chain, kToMain + "one(;two(;three(;four(;five(;six(;seven)?)?)?)?)?)?$", kMostSamples));
    EXPECT_GE(recording.number("/inferred_stacks"), recording.count(in_chain));
}

TEST_P(HiddenTables, LeaveOnlyStacksThatCanExistInARandomTree) {
    const std::string in_leaf = ";rights_[012]$";
    const Recording recording = walk("-- launch timed cpu recursion_hidden tree 1000", in_leaf);
    ASSERT_TRUE(
        recording.all(in_leaf, kToMain + "((left|right);){16}rights_", 0.8 * samples_due(999)));
    for (const auto& [stack, count] : recording.stacks(in_leaf)) {
        EXPECT_EQ(count_rights(stack) % 3, stack.back() - '0') << stack;
    }
    // An interrupt may add the kernel's frames after any turn.
    EXPECT_TRUE(recording.all(";(left|right)", kToMain + "(left|right)" + kEnd, 1));
    EXPECT_TRUE(recording.all(";(left|right)$", kToMain + "((left|right);){0,15}(left|right)$", 0));
    EXPECT_EQ(recording.count("(;(left|right)){17}(;|$)"), 0);
}

TEST_P(HiddenTables, LeaveFramesThatMove) {
    for (const auto& [mode, parameter, path] : {std::tuple{"alloca", 9, "run_alloca"},
                                                {"big_frame", 0, "run_big_frame"},
                                                {"aligned", 0, "run_aligned"},
                                                {"aligned_alloca", 0, "run_aligned_alloca"},
                                                {"assembly", 0, "run_assembly;register_frame"},
                                                {"assembly", 1, "run_assembly;expression_frame"}}) {
        EXPECT_TRUE(walk_either_way(fmt::format("-- stacks_hidden {} 100 {}", mode, parameter))
                        .all(kInSpin, kToMain + path + ";spin", 50));
    }
}

// Its locals hold a return address where a smaller frame would have its own.
TEST_P(HiddenTables, InventNoCallerForAFrameThatRestsOnAScratchRegister) {
    EXPECT_TRUE(walk_either_way("-- stacks_hidden scratch 300 1")
                    .all(";borrows_scratch",
                         "(" + kToMain + R"(run_scratch|\[incomplete\]);scratch_frame;borrows)",
                         kMostSamples));
}

TEST_P(HiddenTables, EndAStackAtAReturnAddressWhoseCallLeadsElsewhere) {
    const Recording recording = walk_either_way("-- impostor_hidden 300");
    EXPECT_TRUE(recording.all(";impostor;spin", kCut + "impostor;spin", kMostSamples));
    EXPECT_GE(recording.number("/incomplete_reasons/bad_frame"), kMostSamples);
}

FOR_EACH(HiddenTables, "recorder", "kernel");

class Musl : public WalkTest {};

TEST_P(Musl, IsCrossedFromItsEntryPointToAComparator) {
    for (const std::string program : {"stacks_musl", "stacks_musl_static"}) {
        const Recording recording = walk("-- " + program + " qsort 300", ";compare$");
        EXPECT_TRUE(
            recording.all(";compare$", kToMuslMain + "run_qsort;([^;[]+;)+compare$", kMostSamples));
        expect_whole(recording, 0.99);
    }
}

TEST_P(Musl, StartsThreads) {
    for (const std::string program : {"stacks_musl", "stacks_musl_static"}) {
        EXPECT_TRUE(
            walk("-- " + program + " threads 100 3")
                .all(kInSpin,
                     "^[^;]+;(__clone|[^;]*musl[^;]*);(start|[^;]*musl[^;]*);thread_main;spin",
                     kMostSamples));
    }
}

TEST_P(Musl, ReturnsFromSignalsOnEitherStack) {
    for (const std::string command :
         {"stacks_musl signal 150", "stacks_musl_static signal 150 1"}) {
        EXPECT_TRUE(walk_either_way("-- " + command)
                        .all(kInSpin,
                             kToMuslMain + "run_signal;traps_at_entry;[^;]+;on_signal;spin",
                             kMostSamples / 2));
    }
}

TEST_P(Musl, IsLeftFromItsAssemblyAndItsSystemCalls) {
    EXPECT_TRUE(walk_either_way("-- stacks_musl memcpy 200")
                    .all(";memcpy$", kToMuslMain + "run_memcpy;memcpy$", 100));
    EXPECT_TRUE(walk_either_way("-- stacks_musl syscall 200")
                    .all(";vfs_read", kToMuslMain + "run_syscall;read;", 100));
}

FOR_EACH(Musl, "recorder", "kernel");

class RealCodeWithoutTables : public WalkTest {
protected:
    void expect_whole_on_musl(const std::string& program, const std::string& arguments) const {
        const std::string path = runtimes_folder() / program;
        REQUIRE(std::filesystem::exists(path), "scripts/build-on-musl.sh");
        const Recording recording = walk_either_way("-- " + path + " " + arguments + " >/dev/null");
        expect_whole(recording, 0.99);
        EXPECT_GE(recording.number("/inferred_stacks"), 0.95 * recording.samples());
    }
};

TEST_P(RealCodeWithoutTables, SqliteOnMuslIsWhole) {
    for (const std::string linking : {"static", "shared"}) {
        expect_whole_on_musl("sqlite-musl/bin/" + linking, "<$SRC/tests/workloads/index.sql");
    }
}

FOR_EACH(RealCodeWithoutTables, "recorder", "kernel", "perf");

// The perf backend's copy would end in such a frame, at the first page that was never touched.
class LargeFramesWithoutTables : public RealCodeWithoutTables {};

TEST_P(LargeFramesWithoutTables, LuaOnMuslIsWhole) {
    expect_whole_on_musl("lua-musl/bin/lua", "$SRC/tests/workloads/chores.lua 0.6");
}

TEST_P(LargeFramesWithoutTables, GmpAndOpenblasAreWhole) {
    must(
        "cc -O2 $SRC/tests/workloads/numbers.c -o numbers -fno-optimize-sibling-calls -lgmp "
        "-l:libopenblas.so.0");
    for (const std::string library : {"gmp", "blas"}) {
        const Recording recording = walk_either_way("-- ./numbers " + library + " 500");
        EXPECT_GE(recording.count(fmt::format("{}run_{};", kToMain, library)),
                  0.98 * recording.count(";run_|incomplete"))
            << recording.show("incomplete");
        expect_whole(recording, 0.98);
    }
}

FOR_EACH(LargeFramesWithoutTables, "recorder", "kernel");

class Inferred : public WalkTest {};

TEST_P(Inferred, GeneratedCodeIsLeftWithoutFramePointersAlsoOnceReplaced) {
    const Recording recording = walk_either_way("-- small_jit 300");
    for (const std::string caller : {"with_small_frames", "with_large_frames"}) {
        EXPECT_GE(recording.count(kToMain + caller + R"(;\[jit[^;]*;\[jit[^;]*;spin)"), 50)
            << recording.show();
        EXPECT_GE(recording.count(kToMain + caller + R"(;\[jit[^;]*;\[jit[^;]*$)"), 20)
            << recording.show();
    }
    EXPECT_TRUE(recording.all(R"(;\[jit)", kToMain + R"(with_\w+;\[jit)", 2 * kMostSamples));
}

TEST_P(Inferred, UnnamedAddressesGroupByTheirFunctionsStart) {
    must(
        "cp $WORKLOADS/chain_hidden named; objcopy --strip-all --remove-section=.note.gnu.build-id "
        "named bare");
    const Recording recording = walk_either_way("-- ./bare 400");
    std::string path = "^bare;([^;]+;){3}";
    for (const std::string name : {"main", "one", "two", "three", "four", "five"}) {
        path += R"(bare\+0x)" +
                must("nm named | sed -n 's/^0*\\(.*\\) . " + name + "$/\\1/p' | tr -d '\\n'") + ";";
    }
    EXPECT_GE(recording.count(path), 10) << path << recording.show();
    EXPECT_LE(recording.stacks(R"(^bare(;bare\+\w+)+$)").size(), 20) << recording.show();
    must("ereport pack --redact profile.ecap -o redacted.ecap; rm bare");
    EXPECT_EQ(Recording(sandbox_, "redacted.ecap").number("/inferred_stacks"),
              recording.number("/inferred_stacks"));
    EXPECT_GE(Recording(sandbox_).count(path), 10);
}

TEST_P(Inferred, NothingIsWhereAnyTableTells) {
    must(
        R"(build() { cc -O2 -fno-optimize-sibling-calls -D_GNU_SOURCE $SRC/tests/workloads/chain.c "$@"; }
        build -o with_eh_frame
        build -o with_debug_frame -g -fno-asynchronous-unwind-tables
        build -o with_sframe -Wa,--gsframe
        objcopy -R .eh_frame -R .eh_frame_hdr with_sframe)");
    for (const std::string program : {"with_eh_frame", "with_debug_frame", "with_sframe"}) {
        const Recording recording = walk_either_way("-- ./" + program + " 200");
        EXPECT_TRUE(recording.all(";three", kToMain + "one;two;three", 50));
        // The linker's stubs and the C runtime's code at the start and the end may lack it.
        EXPECT_LE(recording.number("/inferred_stacks"), 5) << program;
    }
}

FOR_EACH(Inferred, "recorder", "kernel");

}  // namespace
}  // namespace test
