#include <fmt/format.h>

#include <algorithm>

#include "tests/record/unwinding.h"
#include "tests/support/go_toolchains.h"

namespace test {
namespace {

class Unwinding : public WalkTest {
protected:
    // The frames between main and spin that `recursion deep` printed.
    std::string path() const { return sandbox_.read("path"); }

    void expect_whole_at_depth(int frames, const std::string& options = "") const {
        const Recording recording =
            walk(fmt::format("{} -- recursion deep 300 {} >path", options, frames));
        EXPECT_TRUE(recording.all(";spin$", kToMain + path() + "spin$", kMostSamples));
    }

    void expect_cut(int frames, int limit, const std::string& options = "") const {
        const Recording recording =
            walk(fmt::format("{} -- recursion deep 300 {} >path", options, frames));
        const std::string root = "recursion;[truncated];";
        ASSERT_TRUE(recording.all(";spin$", R"(^recursion;\[truncated\];)", kMostSamples));
        EXPECT_GE(recording.number("/stacks/truncated"), kMostSamples);
        const std::string truth = ";main;" + path() + "spin";
        for (const auto& [stack, count] : recording.stacks(";spin$")) {
            const std::string kept = stack.substr(root.size());
            EXPECT_EQ(std::count(kept.begin(), kept.end(), ';') + 1, limit);
            EXPECT_TRUE(truth.ends_with(";" + kept) || kept.ends_with(truth));
        }
    }
};

TEST_P(Unwinding, ReachesTheEntryPointWithoutFramePointers) {
    EXPECT_TRUE(walk("-- stacks spin 300").all(kInSpin, kToMain + "run_spin;spin", kMostSamples));
}

TEST_P(Unwinding, ReachesTheEntryPointOfAStaticProgram) {
    EXPECT_TRUE(
        walk("-- stacks_static spin 300").all(kInSpin, kToMain + "run_spin;spin", kMostSamples));
}

TEST_P(Unwinding, ReachesTheStartOfEachThread) {
    const Recording recording = walk("-- stacks threads 100 3");
    EXPECT_TRUE(recording.all(
        kInSpin, "^stacks;(libc[^;]*|[_GI]*clone3?);(libc[^;]*|start_thread);thread_main;spin",
        kMostSamples));
}

TEST_P(Unwinding, ReachesAStartWithoutUnwindData) {
    EXPECT_TRUE(walk("-- stacks_bare_start spin 300")
                    .all(kInSpin, kToMain + "run_spin;spin", kMostSamples));
}

TEST_P(Unwinding, KeepsTheCallerOfMemcpy) {
    const Recording recording = walk("-- stacks memcpy 300", ";run_memcpy;(libc.so|_*mem)");
    EXPECT_GE(recording.count(kToMain + "run_memcpy;(libc.so|_*mem)[^;]*$"), kMostSamples / 2)
        << recording.show();
    EXPECT_EQ(recording.count(";main;(libc.so|_*mem)"), 0) << recording.show();
}

TEST_P(Unwinding, CrossesLibcToAQsortComparator) {
    EXPECT_TRUE(walk("-- stacks qsort 300", ";compare$")
                    .all(";compare" + kEnd,
                         kToMain + "run_qsort;([^;]*(libc|sort)[^;]*;)+compare" + kEnd,
                         kMostSamples));
}

TEST_P(Unwinding, KeepsTheCallerOfAPltStub) {
    const Recording recording = walk("-- stacks plt 500", ";run_plt");
    EXPECT_TRUE(recording.all(";labs@plt", kToMain + "run_plt;labs@plt", 3));
    EXPECT_LE(recording.number("/stacks/incomplete"), 2) << recording.show("incomplete");
}

TEST_P(Unwinding, LeavesTheDynamicLinkersResolver) {
    const Recording recording = walk_either_way("-- env LD_BIND_NOT=1 stacks vdso 400");
    EXPECT_TRUE(
        recording.all(";run_vdso;(ld-linux|_dl_)", kToMain + "run_vdso;(ld-linux|_dl_)", 100));
}

TEST_P(Unwinding, LeavesTheVdso) {
    const Recording recording = walk("-- stacks vdso 300", ";run_vdso;[^;]+;");
    EXPECT_GE(recording.count(kToMain + "run_vdso;_*clock_gettime;[^;]*(vdso|clock_gettime)"), 30)
        << recording.show();
    // A bare "vdso" would also select the kernel's map_vdso, which exec runs before main.
    EXPECT_TRUE(recording.all(R"(clock_gettime|;(run_vdso|\[vdso\]|__vdso_))", kToMain + "run_vdso",
                              kMostSamples));
}

// Newer releases of libc go through two more functions.
const std::string kSystemCall =
    "([^;]*(read|libc|cancel)[^;]*;){1,3}(entry_SYSCALL_64[^;]*|el0t?_(64_)?sync);";

TEST_P(Unwinding, JoinsKernelAndUserFramesInASystemCall) {
    EXPECT_TRUE(walk("-- stacks syscall 300", ";read_zero")
                    .all(";read_zero" + kEnd,
                         kToMain + "run_syscall;" + kSystemCall + kAnyFrames + "vfs_read;read_zero",
                         kMostSamples / 2));
}

TEST_P(Unwinding, KeepsEveryCallerWhileFramesComeAndGo) {
    const std::string in_chain = ";(one|two|three|four|five|six|seven)$";
    for (const std::string program : {"chain", "chain_framed", "chain_clang", "chain_guarded"}) {
        EXPECT_TRUE(walk("-- " + program + " 400", in_chain)
                        .all(in_chain,
                             kToMain + "one(;two(;three(;four(;five(;six(;seven)?)?)?)?)?)?$",
                             kMostSamples));
    }
}

TEST_P(Unwinding, CrossesAFrameOf100KiB) {
    EXPECT_TRUE(
        walk("-- stacks big_frame 300").all(kInSpin, kToMain + "run_big_frame;spin", kMostSamples));
}

TEST_P(Unwinding, CrossesAlloca) {
    EXPECT_TRUE(
        walk("-- stacks alloca 300 37").all(kInSpin, kToMain + "run_alloca;spin", kMostSamples));
}

TEST_P(Unwinding, CrossesAnAlignedLocal) {
    EXPECT_TRUE(
        walk("-- stacks aligned 300").all(kInSpin, kToMain + "run_aligned;spin", kMostSamples));
}

TEST_P(Unwinding, CrossesAnAlignedLocalBesideAlloca) {
    EXPECT_TRUE(walk("-- stacks aligned_alloca 300")
                    .all(kInSpin, kToMain + "run_aligned_alloca;spin", kMostSamples));
}

TEST_P(Unwinding, CrossesAFrameThatRestsOnAPreservedRegister) {
    EXPECT_TRUE(walk_either_way("-- stacks assembly 300 0")
                    .all(kInSpin, kToMain + "run_assembly;register_frame;spin", kMostSamples));
}

TEST_P(Unwinding, CrossesAFrameThatRestsOnAnExpression) {
    EXPECT_TRUE(walk_either_way("-- stacks assembly 300 1")
                    .all(kInSpin, kToMain + "run_assembly;expression_frame;spin", kMostSamples));
}

TEST_P(Unwinding, CrossesAFrameThatRestsOnAScratchRegister) {
    EXPECT_TRUE(walk_either_way("-- stacks scratch 300")
                    .all(";keeps_scratch", kToMain + "run_scratch;scratch_frame;keeps_scratch",
                         kMostSamples));
}

TEST_P(Unwinding, InventsNoCallerFromAScratchRegisterThatACalleeChanged) {
    EXPECT_TRUE(walk_either_way("-- stacks scratch 300 1")
                    .all(";borrows_scratch",
                         "(" + kToMain + R"(run_scratch|\[incomplete\]);scratch_frame;borrows)",
                         kMostSamples));
}

TEST_P(Unwinding, ReachesTheEntryPointOfFreePascal) {
    REQUIRE(has_program("fpc"), "Free Pascal");
    must("fpc -O2 -gw -FE. $SRC/tests/workloads/procedures.pas");
    const auto in = [](const std::string& name) { return "[^;]*(?i:" + name + ")[^;]*"; };
    const std::string to_roomy =
        "^procedures;[^;[]+;[^;]+;main;" + in("framed") + ";" + in("nested") + ";" + in("roomy");
    const Recording recording = walk("-- ./procedures", "(?i)roomy");
    EXPECT_TRUE(recording.all("(?i)roomy", to_roomy, 50));
    EXPECT_TRUE(recording.all("(?i)pushes", to_roomy + ";" + in("pushes"), 30));
    EXPECT_TRUE(recording.all("(?i)bare", to_roomy + ";" + in("pushes") + ";" + in("bare"), 10));
}

TEST_P(Unwinding, IsWholeAtDepth127) {
    expect_whole_at_depth(127);
}

TEST_P(Unwinding, IsWholeAtDepth128) {
    expect_whole_at_depth(128);
}

TEST_P(Unwinding, IsWholeAtDepth1024) {
    expect_whole_at_depth(1024, "--map-size ring=16M");
}

TEST_P(Unwinding, IsWholeAtDepth2000) {
    expect_whole_at_depth(2000, "--map-size ring=32M");
}

TEST_P(Unwinding, KeepsTheLeafEndAtDepth5000) {
    expect_cut(5000, 2048);
}

TEST_P(Unwinding, IsWholeAtDepth5000WithAHigherLimit) {
    // A full ring takes only the leaf end of a copy, and the usual one holds 30 ms of these.
    expect_whole_at_depth(5000, "--max-depth 6000 --map-size ring=64M");
}

TEST_P(Unwinding, IsWholeAtExactlyTheLimitAndCutOneBeyond) {
    expect_whole_at_depth(40, "--max-depth 40");
    expect_cut(41, 40, "--max-depth 40");
}

const std::string kThroughSignal =
    "run_signal;traps_at_entry;[^;]*(libc|restore|sigreturn)[^;]*;on_signal;";

TEST_P(Unwinding, CrossesASignalFrameWithoutAdjustingTheInterruptedAddress) {
    EXPECT_TRUE(
        walk("-- stacks signal 300").all(kInSpin, kToMain + kThroughSignal + "spin", kMostSamples));
}

TEST_P(Unwinding, IsWholeOnAnAlternateSignalStack) {
    EXPECT_TRUE(walk("-- stacks signal 300 1")
                    .all(kInSpin, kToMain + kThroughSignal + "spin", kMostSamples));
}

TEST_P(Unwinding, IsWholeOrSaysSoWhenTheStackIsLongerThanTheCopy) {
    const Recording recording = walk("-- stacks alloca 400 3000");
    const std::string whole = kToMain + "run_alloca;spin";
    EXPECT_TRUE(recording.all(kInSpin, whole + R"(|^stacks;\[incomplete\];run_alloca;spin)", 50));
    if (GetParam() == "kernel") {
        EXPECT_GE(recording.count(whole), kMostSamples) << recording.show();
    }
}

TEST_P(Unwinding, ShowsOnlyStacksThatCanExistInARandomTree) {
    const std::string in_leaf = ";rights_[012]$";
    const Recording recording = walk("-- launch timed cpu recursion tree 1000", in_leaf);
    ASSERT_TRUE(
        recording.all(in_leaf, kToMain + "((left|right);){16}rights_", 0.8 * samples_due(999)));
    for (const auto& [stack, count] : recording.stacks(in_leaf)) {
        EXPECT_EQ(count_rights(stack) % 3, stack.back() - '0') << stack;
    }
    // Of 1,000 draws from 65,536 stacks, about 8 repeat. More would be stacks that share an ID.
    EXPECT_GE(recording.stacks(in_leaf).size(), 0.96 * recording.count(in_leaf));
    EXPECT_EQ(recording.lost(), 0);
}

TEST_P(Unwinding, ShowsOnlyStacksThatCanExistWhileCallersDriftUnderOneLeaf) {
    const Recording recording = walk("-- recursion drift 600", ";rest$");
    ASSERT_TRUE(recording.all(";rest$", kToMain + "((left|right);)*drifts_[012];rest", 300));
    for (const auto& [stack, count] : recording.stacks(";rest$")) {
        EXPECT_EQ(count_rights(stack) % 3, stack[stack.rfind(';') - 1] - '0') << stack;
    }
}

// The runtime preempts by signal, and the handler's frames may follow the leaf.
const std::string kToGoMain = R"(^leaf_c?go;runtime\.goexit[^;]*;runtime\.main;main\.main;)";

TEST_P(Unwinding, KeepsTheCallerOfAFramelessGoLeaf) {
    EXPECT_TRUE(walk("-- leaf_go 400", ";main.leaf$")
                    .all(";main.leaf$", kToGoMain + "main.caller;main.leaf", kMostSamples));
}

const std::string kIntoC =
    R"(main\._Cfunc_c_caller;runtime\.cgocall;runtime\.asmcgocall[^;]*;[^;]*;c_caller;)";
const std::string kFromMainIntoC = kToGoMain + R"(main\.init[^;]*;)" + kIntoC;
const std::string kBackIntoC = "goCallback;crosscall2;.*goCallback;" + kIntoC;

void expect_every_call_of_c(const Recording& recording) {
    const std::string nested = kFromMainIntoC + kBackIntoC + "c_leaf$";
    EXPECT_TRUE(recording.all(";c_leaf$", kFromMainIntoC + "c_leaf$|" + nested, 20));
    EXPECT_GE(recording.count(kFromMainIntoC + "c_leaf$"), 10) << recording.show();
    EXPECT_GE(recording.count(nested), 20) << recording.show();
}

TEST_P(Unwinding, KeepsTheCallersOfGoAndCLeavesWithCgo) {
    const Recording recording = attach("leaf_cgo");
    EXPECT_TRUE(recording.all(";main.leaf$", kToGoMain + "main.caller;main.leaf", 50));
    expect_every_call_of_c(recording);
    expect_way(recording, ";c_leaf$");
}

const std::string kOnSystemStack = R"(;runtime\.gcBgMarkWorker\.func2;|;time\.now[^;]*;)";

void expect_goroutines_under_the_system_stack(const Recording& recording) {
    const std::string in_collector = R"(;runtime\.gcBgMarkWorker\.func2;)";
    const std::string in_clock = R"(;time\.now[^;]*;[^;]*(clock_gettime|vdso)[^;]*$)";
    // The first samples may come before the layout, and a signal's handler is on a third stack.
    EXPECT_GE(
        recording.count(R"(^leaf_go;runtime\.goexit[^;]*;([^;]*gowrap1;)?runtime\.gcBgMarkWorker;)"
                        R"(runtime\.systemstack[^;]*)" +
                        in_collector),
        std::max(0.9 * recording.count(in_collector), 20.0))
        << recording.show(in_collector);
    EXPECT_GE(recording.count(kToGoMain + R"(main\.useSystemStack;time\.Now(;time\.runtimeNow)?)" +
                              in_clock),
              std::max(0.9 * recording.count(in_clock), 20.0))
        << recording.show(in_clock);
}

TEST_P(Unwinding, FollowsGoFromItsSystemStackBackToTheGoroutine) {
    expect_goroutines_under_the_system_stack(walk("-- leaf_go 1000 system", kOnSystemStack));
}

TEST_P(Unwinding, FollowsARecentGoFromItsSystemStackToo) {
    REQUIRE_RECENT_GO();
    must("CGO_ENABLED=0 " + go_build(recent_go()) + "-o leaf_go $SRC/tests/workloads/leaf.go");
    expect_goroutines_under_the_system_stack(walk("-- ./leaf_go 1000 system", kOnSystemStack));
}

TEST_P(Unwinding, FollowsARecentGoThroughEveryCallOfC) {
    REQUIRE_RECENT_GO();
    must("CGO_ENABLED=1 " + go_build(recent_go()) +
         "-o leaf_cgo $SRC/tests/workloads/leaf{,_cgo}.go");
    const Recording recording = attach("./leaf_cgo");
    expect_every_call_of_c(recording);
    expect_way(recording, ";c_leaf$");
}

TEST_P(Unwinding, CrossesAssemblyThatHasNoUnwindDataWhateverItsFramePointer) {
    for (const auto& [number, function] :
         {std::pair{2, "bare_framed"}, {3, "bare_scrambled"}, {4, "bare_frameless"}}) {
        EXPECT_TRUE(
            walk(fmt::format("-- stacks assembly 300 {}", number))
                .all(kInSpin, kToMain + "run_assembly;" + function + ";spin", kMostSamples));
    }
}

TEST_P(Unwinding, SkipsNoCallerOfGeneratedCodeThatHasNoFrame) {
    EXPECT_TRUE(walk_either_way("-- oddities jit 300")
                    .all(R"(;\[jit)",
                         "(" + kToMain + R"(run_jit;direct_caller|\[incomplete\]);\[jit)",
                         kMostSamples));
}

TEST_P(Unwinding, IsWholeOnTheWayBackFromASignalHandler) {
    const Recording recording = walk_either_way("-- oddities signals 500");
    const double returning = recording.count("sys_rt_sigreturn");
    EXPECT_GE(returning, 20);
    // For a few instructions, the kernel has restored only some of the registers.
    EXPECT_GE(recording.count(kToMain + "run_signals;.*sys_rt_sigreturn"), 0.9 * returning)
        << recording.show("sys_rt_sigreturn");
}

TEST_P(Unwinding, CopiesLittleOfACoroutinesStack) {
    // With the recorder stopped, the ring's peak is the size of all the copies.
    const Recording recording = record("set +m; " + erecord() + R"(--map-size ring=32M -- sh -c '
        sleep 0.1; kill -STOP $PPID; oddities coroutine 100; kill -CONT $PPID')");
    EXPECT_TRUE(recording.all(kInSpin, ";coroutine;spin", 60));
    const std::string ring = recording.element("/maps", "name", "ring");
    EXPECT_LE(recording.number(ring + "/peak_entries"), recording.samples() * (64 << 10));
    EXPECT_EQ(recording.lost(), 0);
}

TEST_P(Unwinding, IsWholeInA32BitProcess) {
    REQUIRE(run("stacks32 spin 0").status == 0, "a kernel that runs 32-bit programs");
    EXPECT_TRUE(walk_either_way("-- stacks32 spin 300")
                    .all(kInSpin, kToMain + "run_spin;spin", kMostSamples));
}

TEST_P(Unwinding, FollowsFramePointersInA32BitProcessWithNoUnwindData) {
    REQUIRE(run("stacks32 spin 0").status == 0, "a kernel that runs 32-bit programs");
    EXPECT_TRUE(
        walk_either_way("-- stacks32_bare spin 300")
            .all(kInSpin,
                 "(" + kToMain + R"(|^[^;]+;\[incomplete\];([^;]*libc[^;]*;)*main;)run_spin;spin)",
                 kMostSamples));
}

FOR_EACH(Unwinding, "recorder", "kernel");

class TwoWays : public RecorderTest {};

// On arm64 the kernel's own walk skips the caller of a leaf such as that which clears the memory.
TEST_F(TwoWays, ThePerfBackendKeepsTheCallerOfAKernelLeaf) {
    EXPECT_TRUE(record("erecord -F 999 --backend perf -- stacks syscall 300")
                    .all(";vfs_read;(read_zero|[^;]*(clear_user|stos)[^;]*$)",
                         ";vfs_read;read_zero", kMostSamples / 2));
}

TEST_F(TwoWays, KernelCountsThreeQuartersOfATwoSecondRun) {
    const Recording recording = record("erecord -F 999 --unwind kernel -- stacks qsort 2000");
    EXPECT_GE(recording.number("/unwound/kernel"), 0.75 * recording.samples());
    EXPECT_GE(recording.samples(), 1800);
}

// Too few samples fall in a stub for the counts to show their way. But no copy holds this stack.
TEST_F(TwoWays, KernelWalksOutOfAPltStub) {
    const Recording recording = record("erecord -F 999 --unwind kernel -- stacks plt 600 3000");
    EXPECT_GE(recording.count(kToMain + "run_plt;labs@plt"), 3) << recording.show();
}

TEST_F(TwoWays, GiveTheSameStacks) {
    must(
        "for way in kernel recorder; do\n"
        "    erecord -F 999 --unwind $way -o $way.ecap -- stacks qsort 1000\n"
        "done");
    const Recording kernel(sandbox_, "kernel.ecap");
    const Recording recorder(sandbox_, "recorder.ecap");
    ASSERT_GT(kernel.number("/unwound/kernel"), kernel.samples() / 2);
    // A stack with 20 samples in one run is missing from the other once in 500 million.
    int compared = 0;
    for (const auto& [one, other] : {std::pair{&kernel, &recorder}, {&recorder, &kernel}}) {
        for (const auto& [stack, count] : one->stacks(";compare$")) {
            if (count >= 20) {
                compared++;
                EXPECT_TRUE(other->stacks().contains(stack)) << stack << other->show();
            }
        }
    }
    EXPECT_GE(compared, 8);
}

TEST_F(TwoWays, CountsDrainByIterationWhereBatchesAreMissing) {
    const Recording recording = record(
        "ERECORD_TEST_NO_BATCH=1 erecord -F 999 --unwind kernel -- "
        "launch timed cpu recursion tree 1500");
    EXPECT_GE(recording.number("/unwound/kernel"), 0.5 * recording.samples());
    EXPECT_NEAR(recording.samples(), samples_due(999), 0.1 * samples_due(999));
    EXPECT_EQ(recording.lost(), 0);
}

TEST_F(TwoWays, AutoWalksLargeFramesAndCopiesManySmallOnes) {
    const Recording large = record("erecord -- stacks big_frame 2000");
    EXPECT_GE(large.number("/unwound/kernel"), 0.5 * large.samples());
    EXPECT_GE(large.samples(), 100);
    const Recording small = record("erecord -- recursion deep 2000 1000 >path");
    EXPECT_EQ(small.number("/unwound/kernel"), 0);
    EXPECT_GE(small.samples(), 100);
}

TEST_F(TwoWays, AutoTeachesAStackThatIsLongerThanTheCopy) {
    const Recording recording = record("erecord -F 999 -- stacks alloca 500 3000");
    EXPECT_GE(recording.count(kToMain + "run_alloca;spin"), 250) << recording.show();
}

}  // namespace
}  // namespace test
