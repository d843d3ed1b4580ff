#include "format/base/time_units.h"
#include "tests/report/page_test.h"

namespace test {
namespace {

using ecap::kMillisecond;
using ecap::kSecond;
using ecap::pb::Releases;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr uint64_t kMib = 1 << 20;

// Four seconds in two segments. `leak` keeps 1 MiB from 0.25 s and 2 MiB more from 2.25 s, `cache`
// holds 4 MiB from 0.25 s to 1.5 s, and `churn` holds nothing.
SyntheticCapture leaky(uint64_t id = 0) {
    SyntheticCapture capture(100, id);
    capture.origin.set_lacks_cpu(true);
    capture.origin.set_target("pid 100");
    capture.allocate("main;leak", 10, kMib).hold("main;leak", 10, kMib, 250 * kMillisecond);
    capture.allocate("main;cache", 1, 4 * kMib).hold("main;cache", 1, 4 * kMib, 250 * kMillisecond);
    capture.reside(6 << 10);
    capture.next_second().allocate("main;churn", 1000, 9 * kMib).release(2).reside(2 << 10);
    capture.next_segment().hold("main;leak", 10, kMib, 250 * kMillisecond).reside(4 << 10);
    capture.allocate("main;leak", 20, 2 * kMib)
        .hold("main;leak", 20, 2 * kMib, 2250 * kMillisecond);
    return capture.next_second();
}

class Memory : public ReportTest {
protected:
    Memory() { save(leaky()); }

    std::string live(const std::string& arguments = "") const {
        return must("ereport folded -e live " + arguments);
    }
    // The chunks from `first` up to, but without, `end`.
    void save_part(const SyntheticCapture& capture, int first, int end,
                   const std::string& name) const {
        const Chunks all = capture.chunks();
        Chunks part(all.begin() + first, all.begin() + end);
        part.back().set_last(true);
        write(name, encode(part));
    }
};

TEST_F(Memory, ACaptureWithoutCpuReportsItsFirstEvent) {
    EXPECT_EQ(must("ereport folded --strict"),
              "app;main;cache 4194304\napp;main;churn 9437184\napp;main;leak 3145728\n");
    EXPECT_THAT(words("ereport top 2>&1"),
                AllOf(HasSubstr("1,031 allocations, 16.0 MiB allocated, from 4 samples"),
                      HasSubstr("SELF TOTAL BYTES BLOCKS FUNCTION"),
                      HasSubstr("\n18.8% 18.8% 3.0 MiB 30 leak app\n"), Not(HasSubstr("Hz"))));
    EXPECT_THAT(must("ereport info 2>&1"),
                AllOf(Not(HasSubstr("Hz")), Not(HasSubstr("no samples"))));
}

TEST_F(Memory, CheckCountsTheSamplesOfACaptureWithoutCpu) {
    EXPECT_THAT(must("ereport check"), HasSubstr(" 4 samples"));
}

TEST_F(Memory, CpuStaysTheDefaultWhereAnyCaptureHasIt) {
    save(SyntheticCapture().add("work", 7), "cpu.ecap");
    EXPECT_EQ(must("ereport folded profile.ecap cpu.ecap"), "app;work 7\n");
    EXPECT_EQ(must("ereport folded profile.ecap cpu.ecap --event LIVE"), "app;main;leak 3145728\n");
}

TEST_F(Memory, AWrongEventIsAClearError) {
    EXPECT_TRUE(fails("ereport -e heap", 2, "cpu, waits, alloc, live, wakeups or a counter"));
    EXPECT_TRUE(fails("ereport -e cpu", 1, "holds no CPU samples"));
    EXPECT_TRUE(fails("ereport -e live --off-cpu", 2, "different events"));
    EXPECT_TRUE(fails("ereport --min-age 1s", 2, "-e live"));
    EXPECT_TRUE(fails("ereport -e live --max-age soon", 2, "--max-age"));
    save(shop());
    EXPECT_TRUE(fails("ereport -e live", 1, "erecord -e alloc"));
}

TEST_F(Memory, LiveIsTheStateAtOneMoment) {
    EXPECT_EQ(live(), "app;main;leak 3145728\n");
    EXPECT_EQ(live("--to 1s"), "app;main;cache 4194304\napp;main;leak 1048576\n");
    EXPECT_EQ(live("--to 2s"), "app;main;leak 1048576\n");
    // As for samples, what happens at --to itself is left out.
    EXPECT_EQ(live("--to 250ms"), "");
    EXPECT_EQ(live("--to 1500ms"), live("--to 1s"));
    EXPECT_EQ(live("--to 1h"), live());
    EXPECT_EQ(live("--from 3s"), live());
}

TEST_F(Memory, RotatedFilesComeInAnyOrderAndStandAlone) {
    const SyntheticCapture capture = leaky();
    save_part(capture, 0, 2, "a.ecap");
    save_part(capture, 2, 4, "b.ecap");
    for (const std::string files : {"a.ecap b.ecap", "b.ecap a.ecap"}) {
        EXPECT_EQ(live(files), live());
        EXPECT_EQ(live(files + " --to 1s"), live("--to 1s"));
    }
    EXPECT_EQ(live("b.ecap"), live());
}

TEST_F(Memory, OverlappingDumpsCountOnce) {
    SyntheticCapture capture;
    capture.allocate("a", 1, 100).hold("a", 1, 100, 0).hold("b", 1, 20, 0).hold("c", 1, 3, 0);
    capture.release(2, Releases::PROCESS_ENDED).note("alloc", "ring_full", 5, "");
    capture.next_second().release(3);
    save_part(capture, 0, 1, "a.ecap");
    save_part(capture, 0, 2, "b.ecap");
    for (const std::string files : {"a.ecap b.ecap", "b.ecap a.ecap"}) {
        EXPECT_EQ(live(files), "app;a 100\napp;b 20\n");
        EXPECT_EQ(info(".events[1] | [.total, .taken, .lost.ring_full]", files), "[100,6,5]");
    }
}

TEST_F(Memory, ARecordingThatEndedLongBeforeTheMomentCountsForNothing) {
    SyntheticCapture later = leaky();
    later.origin.set_start_unix_ns(later.origin.start_unix_ns() + 5 * kSecond);
    save(later, "later.ecap");
    EXPECT_EQ(live("profile.ecap later.ecap --to 7s"), "app;main;leak 1048576\n");
    EXPECT_EQ(live("profile.ecap later.ecap --to 6s"),
              "app;main;cache 4194304\napp;main;leak 4194304\n");
}

TEST_F(Memory, WhatAProcessHeldAtItsExitCountsForACommandOrAtTheEnd) {
    SyntheticCapture capture;
    capture.hold("early", 1, 10, 0).release(1, Releases::PROCESS_ENDED);
    capture.next_segment().hold("late", 1, 20, 0).hold("unknown", 1, 30, 0);
    capture.next_second().release(1, Releases::PROCESS_ENDED);
    capture.release(2, static_cast<Releases::Cause>(9));
    save(capture);
    EXPECT_EQ(live(), "app;early 10\napp;late 20\n");
    EXPECT_EQ(live("--from 1s"), "app;late 20\n");
    EXPECT_EQ(live("--to 2s"), "app;late 20\napp;unknown 30\n");
    capture.origin.set_target("all");
    save(capture);
    EXPECT_EQ(live(), "app;late 20\n");
}

TEST_F(Memory, AMappingThatShrinksKeepsItsAge) {
    SyntheticCapture capture;
    capture.hold("map", 0, 900, 0).next_second().release(1, Releases::FREED, 300);
    save(capture.next_second());
    EXPECT_EQ(live("--to 1s"), "app;map 900\n");
    EXPECT_EQ(live("--min-age 3s"), "app;map 300\n");
    save(capture.release(1));
    EXPECT_EQ(live(), "");
}

TEST_F(Memory, ALostChunkMakesNoFalseLeak) {
    SyntheticCapture capture;
    capture.hold("f", 1, 1, 0).hold("f", 1, 2, 0);
    capture.next_second().release(1).hold("f", 1, 4, kSecond);
    capture.next_second().release(2).release(3);
    Chunks chunks = capture.next_second().hold("f", 1, 8, 3 * kSecond).chunks();
    chunks.erase(chunks.begin() + 1);
    write("profile.ecap", encode(chunks));
    EXPECT_EQ(live(), "app;f 8\n");
}

TEST_F(Memory, BlocksHaveAges) {
    // (3.75 s + 2 * 1.75 s) / 3.
    EXPECT_THAT(words("ereport -e live"), HasSubstr("100.0% 100.0% 3.0 MiB 30 2.42 s leak app\n"));
    EXPECT_EQ(
        must("ereport -e live --json | jq -c '.rows[0] | [.self, .self_bytes, .self_age_ns]'"),
        "[30,3145728,2416666667]\n");
    EXPECT_EQ(live("--by age --to 3s"),
              "1 to 10 s;app;main;leak 1048576\nunder 1 s;app;main;leak 2097152\n");
    EXPECT_EQ(live("--min-age 2s"), "app;main;leak 1048576\n");
    EXPECT_EQ(live("--max-age 2s"), "app;main;leak 2097152\n");
}

TEST_F(Memory, TheLeafIsThePlaceThatAskedForMemory) {
    SyntheticCapture capture;
    capture.allocate("make;_Znwm", 1, 1).allocate("make;_ZnamRKSt9nothrow_t;_Znam", 1, 2);
    capture.allocate("runtime.main;main.f;runtime.makeslice;internal/runtime/maps.grow", 1, 4);
    capture.allocate("runtime.main;runtime.gcenable", 1, 8).hold("make>_Znwm", 1, 16, 0);
    save(capture.add("make;_Znwm"));
    EXPECT_EQ(must("ereport folded -e alloc"),
              "app;make 3\napp;runtime.main;main.f 4\napp;runtime.main;runtime.gcenable 8\n");
    EXPECT_EQ(live("--signatures"), "app;make 16\n");
    EXPECT_EQ(must("ereport folded"), "app;make;operator new 1\n");
}

TEST_F(Memory, DiffOfTwoMomentsShowsWhatGrew) {
    const std::string diff = "ereport diff -e live profile.ecap --before ..1s --after ..4s ";
    const Outcome table = run(diff + "| tr -s ' '");
    EXPECT_THAT(table.out, AllOf(HasSubstr("+2.0 MiB +200.0% 1.0 MiB 3.0 MiB grew leak"),
                                 HasSubstr("-4.0 MiB gone")));
    EXPECT_EQ(table.err, "");
    EXPECT_EQ(must(diff + "--json | jq -c '.rows[1] | [.name, .change_bytes, .before_ns]'"),
              "[\"leak\",2097152,null]\n");
    EXPECT_EQ(run(diff + "--fail-above 30").status, 4);
    EXPECT_EQ(run(diff + "--fail-above 50").status, 0);

    SyntheticCapture coarse = leaky();
    coarse.origin.set_alloc_interval_bytes(kMib / 2);
    save(coarse);
    EXPECT_EQ(run(diff + "--fail-above 30").status, 0);
}

TEST_F(Memory, InfoHasTheBooksOfEachEventAndResidentSizes) {
    SyntheticCapture capture = leaky();
    capture.origin.set_lacks_cpu(false);
    capture.add("main", 7).note("alloc", "ring_full", 2, "raise it").note("later", "x", 1, "");
    save(capture.as({7, "idle"}).reside(1).next_second().reside(0));
    EXPECT_EQ(info("[.events[] | [.name, .unit, .samples, .total, .count, .taken, .lost.total]]"),
              R"([["cpu","nanoseconds",7,70000000,7,7,0],["alloc","bytes",4,16777216,1031,6,2],)"
              R"(["live","bytes",2,3145728,30,4,2]])");
    EXPECT_EQ(info("[.samples, .taken, .filtered_out]", "-e alloc"), "[7,7,0]");
    const std::string sizes = "[] | [.pid, .peak_resident_bytes, .last_resident_bytes]";
    EXPECT_EQ(info(".processes" + sizes), "[100,6291456,4194304]");
    EXPECT_EQ(info(".processes" + sizes, "--to 2s"), "[100,6291456,2097152]");
    EXPECT_EQ(info(".unsampled_processes" + sizes), "[7,1024,1024]");
    EXPECT_THAT(words("ereport info"), AllOf(HasSubstr("6 taken = 4 reported + 2 lost"),
                                             HasSubstr("7 100 app 6.0 MiB 4.0 MiB")));
}

TEST_F(Memory, ReportsNameLossesRemarksAndUnseenHeapsAlsoOnceRedacted) {
    SyntheticCapture capture = leaky();
    capture.origin.set_lacks_cpu(false);
    capture.add("main").note("alloc", "blocks_full", 3, "raise it");
    capture.note("alloc", "unfollowed", 0, "frees are not followed");
    save(capture.as({7, "java"}).use_runtime("jvm"));
    must("ereport pack --redact profile.ecap -o redacted.ecap");
    for (const std::string arguments : {"-e alloc", "-e live", "-e live redacted.ecap"}) {
        EXPECT_THAT(run("ereport folded " + arguments).err,
                    AllOf(HasSubstr("lost 3 samples of allocations: blocks_full\n  hint: raise it"),
                          HasSubstr("frees are not followed"), HasSubstr("JVM's managed heap")));
    }
    EXPECT_THAT(run("ereport -e live --pid 100").err, Not(HasSubstr("JVM")));
    EXPECT_EQ(run("ereport").err, "");
    const std::string kept = "[.events, .processes[0].peak_resident_bytes]";
    EXPECT_EQ(info(kept, "redacted.ecap"), info(kept));
}

TEST_F(Memory, PprofIsAHeapProfile) {
    must("ereport pprof --by age --to 3s -o x.pb.gz");
    const auto pprof = [&](const std::string& flags) {
        return words("go tool pprof " + flags + " x.pb.gz");
    };
    EXPECT_THAT(pprof("-raw"), AllOf(HasSubstr("PeriodType: space bytes\nPeriod: 1024\n"),
                                     HasSubstr("alloc_objects/count alloc_space/bytes[dflt] "
                                               "inuse_objects/count inuse_space/bytes\n")));
    EXPECT_THAT(pprof("-sample_index=inuse_space -unit=kb -top"), HasSubstr("of 3072kB total"));
    EXPECT_THAT(pprof("-alloc_objects -top"), HasSubstr("of 1031 total"));
    EXPECT_THAT(pprof("-inuse_space -tags"), HasSubstr("(66.67%): under 1 s"));
}

TEST_F(Memory, SqliteHasBothEventsAndKeepsItsTotalsForCpu) {
    save(leaky().note("alloc", "ring_full", 2, "raise it"));
    EXPECT_EQ(must(R"(ereport sqlite -o x.db; sqlite3 x.db "PRAGMA foreign_key_check;
        SELECT sum(count), sum(size_bytes), sum(samples) FROM allocations;
        SELECT size_bytes, time_ns, age_ns, function FROM blocks JOIN stack_frames USING (stack_id)
        WHERE depth = 0 ORDER BY 1;
        SELECT group_concat(bytes >> 20), max(until_ns) FROM residents;
        SELECT event, reason, samples FROM event_losses;
        SELECT sum(total), (SELECT count(*) FROM threads) FROM function_totals")"),
              "1031|16777216|4\n1048576|250000000|3750000000|leak\n"
              "2097152|2250000000|1750000000|leak\n6,2,4|4000000000\nalloc|ring_full|2\n0|1\n");
}

TEST_F(Page, ShowsRatesOfAllocationLevelsHeldAndResidentSizes) {
    save(leaky());
    EXPECT_EQ(browse(R"py(
page.show("#selection, #rate, #resident")
page.choose("#event", "Live")
page.show("#selection, #rate")
for second in 0.5, 1.5, 3.5:
    page.click("#timeline", second / 4)
    page.show("#rate, #resident")
    print(page.ask("#selection", "e.textContent.split(' \u00b7 ').slice(1).join()"))
)py"),
              "4.0 MiB allocated a second, peak 9.0 MiB | 4.0 MiB resident, peak 6.0 MiB | "
              "1,031 allocations · 16.0 MiB allocated\n"
              "3.0 MiB held, peak 5.0 MiB | 30 blocks · 3.0 MiB held\n"
              "5.0 MiB held | 6.0 MiB resident\n11 blocks,5.0 MiB held\n"
              "1.0 MiB held | 2.0 MiB resident\n10 blocks,1.0 MiB held\n"
              "3.0 MiB held | 4.0 MiB resident\n30 blocks,3.0 MiB held\n");
}

TEST_F(Page, LevelsCountOverlappingDumpsOnce) {
    const Chunks chunks = leaky().chunks();
    write("a.ecap", encode(Chunks(chunks.begin(), chunks.begin() + 3)));
    write("b.ecap", encode(Chunks(chunks.begin() + 2, chunks.end())));
    EXPECT_EQ(browse(R"py(
for second in 1.5, 2.5, 3.5:
    page.hover("#timeline", second / 4)
    page.show("#rate, #resident")
)py",
                     "html -e live a.ecap b.ecap"),
              "1.0 MiB held | 2.0 MiB resident\n3.0 MiB held | 4.0 MiB resident\n"
              "3.0 MiB held | 4.0 MiB resident\n");
}

TEST_F(Page, ComparesBytes) {
    save(leaky());
    EXPECT_THAT(browse(R"(print(page.ask("body", "e.innerText")))",
                       "diff -e live profile.ecap --before ..1s --after ..4s"),
                AllOf(HasSubstr("+2.0 MiB"), HasSubstr("-4.0 MiB")));
}

}  // namespace
}  // namespace test
