// Files that no perf can record here, from writer.py. `perf script` shows that they are valid.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/perf_data/perf_script.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class WrittenPerfData : public PerfTest {
protected:
    // Runs the Python with `file`, in which pid 7 has run tiny.c, and its symbols in `at`.
    void write(const std::string& arch, const std::string& events, const std::string& body) const {
        sandbox_.write("write.py", fmt::format(R"(
import os, subprocess
from writer import *
BASE, path = 0x5555_0000_0000, os.path.abspath("tiny")
rows = subprocess.check_output(["llvm-nm-19", path], text=True).splitlines()
at = {{row.split()[2]: BASE + int(row.split()[0], 16) for row in rows}}
calls = [at[name] for name in ("in_leaf", "after_leaf", "after_middle", "after_outer")]
file = File({1}, "{0}", {{path: build_id(path), KERNEL: b"k" * 20}})
file.kernel_map(KERNEL + "_text", TEXT, 1 << 24)
file.name(1, 7, "tiny", is_exec=True)
file.map(2, 7, path, BASE, 0x2000, 0)
{2}
open("perf.data", "wb").write(file.as_file())
)",
                                               arch, events, body));
        must(fmt::format(
            "clang --target={}-linux-gnu -fuse-ld=lld -O1 -g -fno-omit-frame-pointer "
            "-momit-leaf-frame-pointer -fasynchronous-unwind-tables -nostdlib -static-pie "
            "-Wl,--build-id=sha1,-e,start,-z,separate-code,-z,max-page-size=4096 "
            "$SRC/tests/perf_data/tiny.c -o tiny; python3 write.py",
            arch));
    }
    std::string folded() const { return must("ereport folded perf.data"); }
};

const std::string kTinyStack = "tiny;start;outer;middle;leaf 1\n";

TEST_F(WrittenPerfData, OfBranchesHaveTheCallsThatTheCpuKept) {
    write("x86_64", R"([Event("cpu-clock", call_graph="lbr")])", R"(
stack = [calls[0]] + [address - 5 for address in calls[1:]]
file.sample(3, 7, stack)
file.sample(4, 7, stack[:2]))");
    EXPECT_EQ(folded(), "tiny;[incomplete];middle;leaf 1\n" + kTinyStack);
    EXPECT_THAT(must("ereport info perf.data"), HasSubstr("1 branches_ended"));
    EXPECT_EQ(compare().samples, 2);
    EXPECT_EQ(must("perf script --no-inline -F ip,sym | awk 'NF { print $2 }' | xargs"),
              "in_leaf middle outer start in_leaf middle\n");
}

TEST_F(WrittenPerfData, OfArm64AreUnwoundFromTheirStackBytes) {
    write("aarch64", R"([Event("cpu-clock", call_graph="dwarf", arch="aarch64")])",
          "file.sample(3, 7, calls, link=calls[1], words=[SP + 16, calls[2], SP + 32, calls[3], 0, "
          "0])");
    EXPECT_EQ(folded(), kTinyStack);
    EXPECT_THAT(must("ereport info perf.data"), HasSubstr("Linux 6.0.0 aarch64"));
}

TEST_F(WrittenPerfData, OfArm64HaveALeafsCallerInTheLinkRegister) {
    write("aarch64", R"([Event("cpu-clock", call_graph="fp", arch="aarch64")])", R"(
signature = 0x23 << 48
file.sample(3, 7, [calls[0], *calls[2:]], link=calls[1] | signature)
# Its frame is stored, and the frame pointer is not yet set.
file.sample(4, 7, [at["middle"] + 4, calls[3]], link=calls[2])
# The link register still points into the function itself.
file.sample(5, 7, calls[1:], link=calls[1]))");
    EXPECT_EQ(folded(), "tiny;start;outer;middle 2\n" + kTinyStack);
}

TEST_F(WrittenPerfData, EndAChainAtWhatIsNoReturnAddress) {
    write("x86_64", R"([Event("cpu-clock", call_graph="fp")])",
          R"(file.sample(3, 7, [*calls[1:3], at["in_leaf"], calls[3]]))");
    EXPECT_EQ(folded(), "tiny;[incomplete];outer;middle 1\n");
}

TEST_F(WrittenPerfData, OfAnotherKernelTakeNamesOnlyFromItsOwnList) {
    write("x86_64", R"([Event("cpu-clock", call_graph="fp")])", R"(
file.kernel_map("/lib/modules/6.0.0/dm-crypt.ko.xz", TEXT + (1 << 30), 4096)
file.kernel_symbol(2, "bpf_prog_1_filter", TEXT + (1 << 29), 64)
file.sample(3, 7, calls[3:], kernel=[TEXT + (1 << 29), TEXT + (1 << 30) + 0x21, TEXT + 0x1011]))");
    EXPECT_EQ(folded(), "tiny;start;[kernel]+0x1010;[dm_crypt]+0x20;bpf_prog_1_filter 1\n");
    // From a boot at another address.
    must(R"(folder=.debug/.build-id/6b/$(printf '6b%.0s' {1..19}); mkdir -p $folder
        printf 'ffffffff9%s\n' '0000000 T _text' '0001000 t work' '0002000 T _etext' >$folder/kallsyms)");
    EXPECT_EQ(folded(), "tiny;start;work;[dm_crypt]+0x20;bpf_prog_1_filter 1\n");
}

TEST_F(WrittenPerfData, AreSortedHoweverFarTheyAreOutOfOrder) {
    write("x86_64", R"([Event("cpu-clock")])", R"(
for time in range(3000):
    file.sample(10 + time, 8, calls)
file.fork(5, 8, 7)
file.name(6, 8, "child"))");
    EXPECT_EQ(folded(), "child;[incomplete];leaf 3000\n");
}

TEST_F(WrittenPerfData, KeepAPidsTwoLivesApart) {
    write("x86_64", R"([Event("cpu-clock")])", R"(
file.exit(3, 7)
file.sample(4, 7, calls)
file.name(5, 9, "other", is_exec=True)
file.fork(6, 7, 9)
file.sample(7, 7, calls)
file.sample(60_000_000_000, 7, calls))");
    EXPECT_EQ(folded(), "other;[incomplete] 2\ntiny;[incomplete];leaf 1\n");
}

TEST_F(WrittenPerfData, CountWhatPerfLost) {
    write("x86_64", R"([Event("cpu-clock"), Event("faults", config=PAGE_FAULTS)])", R"(
file.sample(3, 7, calls)
file.sample(3, 7, calls, event=1)
file.lost(4, 9)
file.lost(5, 2, event=1))");
    EXPECT_THAT(run("ereport perf.data").err,
                HasSubstr("lost 9 of 10 samples (90.0%): perf_buffer_full"));
    EXPECT_THAT(run("ereport -e faults perf.data").err, HasSubstr("lost 2 samples of page-faults"));
}

TEST_F(WrittenPerfData, CountALossOnceThoughPerfTellsItTwice) {
    for (const auto& [command, lost] : {std::pair("record", "7"), {"--switch-output", "3"}}) {
        write("x86_64", R"([Event("cpu-clock", counts_losses=True)])",
              fmt::format(R"(
file.command = "{}"
file.sample(3, 7, calls)
file.lost(4, 3)
file.side(13, 0, 0, words(7)))",
                          command));
        EXPECT_THAT(run("ereport perf.data").err, HasSubstr(fmt::format("lost {} of", lost)));
    }
}

TEST_F(WrittenPerfData, WarnOfAProcessWithoutMappings) {
    write("x86_64", R"([Event("cpu-clock")])", "file.sample(3, 8, calls)");
    EXPECT_THAT(run("ereport perf.data").err, HasSubstr("perf stored no mappings"));
}

TEST_F(WrittenPerfData, NameEveryEventSoThatItCanBeAskedFor) {
    write("x86_64", R"([Event("cpu_core/cycles/P", 0, 4 << 32, period=5),
        Event("cpu_atom/cycles/P", 0, 8 << 32, period=6), Event("cycles:p", 0, 4 << 32, period=7),
        Event("MEM_LOAD.L3_MISS", 4, 0x20d1, period=8)])",
          "for event in range(4): file.sample(3, 7, calls, event=event)");
    EXPECT_EQ(folded(), "tiny;[incomplete];leaf 11\n");
    EXPECT_EQ(must("ereport folded perf.data -e perf:2-cycles"), "tiny;[incomplete];leaf 7\n");
    EXPECT_EQ(must("ereport folded perf.data -e perf:mem_load_l3_miss"),
              "tiny;[incomplete];leaf 8\n");
}

TEST_F(WrittenPerfData, SayWhichEventsACaptureHasNoRoomFor) {
    write("x86_64", R"([Event(f"probe:p{n}", 2, n) for n in range(17)])",
          "for event in [*range(17), *range(1, 17)]: file.sample(3, 7, calls, event=event)");
    EXPECT_THAT(run("ereport perf.data").err, HasSubstr("are left out: probe:p0 (1)"));
}

}  // namespace
}  // namespace test
