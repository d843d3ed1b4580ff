#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "format/base/unique_fd.h"
#include "format/perf_data/ordered_records.h"
#include "tests/perf_data/perf_script.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string kRecord = "perf record -q -o perf.data --no-bpf-event -e cpu-clock -F 999 ";

class DamagedPerfData : public PerfTest {
protected:
    // The Python leaves the file's bytes in `data`.
    Outcome report_on(const std::string& python) const {
        sandbox_.write("write.py", "from writer import *\nfile = File([Event('cpu-clock')])\n" +
                                       python + "\nopen('x', 'wb').write(data)\n");
        must("python3 write.py");
        return run("ereport folded x");
    }
};

TEST_F(DamagedPerfData, ThatPerfDidNotFinishIsReadAsFarAsItGoes) {
    must(kRecord + R"(--call-graph dwarf -- stacks spin 60000 &
        is_large() { (($(stat -c %s perf.data) > 1000000)); }
        await is_large; kill -KILL -- -$!; wait $! || true)");
    const Outcome outcome = run("ereport import -o profile.ecap --strict");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.err, HasSubstr("perf did not finish it"));
    const Outcome report =
        run("ereport folded --no-inline | "
            "awk '/;main;run_spin;spin [0-9]+$/ { n += $NF } END { print n }'");
    EXPECT_GE(std::stoi(report.out), 80);
    EXPECT_THAT(report.err, HasSubstr("profile.ecap holds only part of what perf recorded"));
}

TEST_F(DamagedPerfData, ThatIsCutAnywhereGivesAMessageAndNoMoreSamplesThanItHas) {
    for (const char* options : {"-g", "-g -z -m 8"}) {
        must(kRecord + options + " -- chains 300");
        const auto size = std::filesystem::file_size(sandbox_.path("perf.data"));
        const std::string count =
            "ereport folded x --strict | awk '{ n += $NF } END { print n + 0 }'";
        const int whole = std::stoi(run("cp perf.data x; " + count).out);
        int last = 0;
        for (const auto bytes : {size_t{9}, size_t{110}, size / 4, size / 2, size * 3 / 4}) {
            const Outcome outcome =
                run(fmt::format("set -o pipefail; head -c {} perf.data >x; {}", bytes, count));
            EXPECT_EQ(outcome.status, bytes < 200 ? 1 : 3) << outcome;
            EXPECT_THAT(outcome.err, AllOf(::testing::ContainsRegex("cut short|ends inside"),
                                           HasSubstr("hint: ")));
            EXPECT_GE(std::stoi(outcome.out), last);
            last = std::stoi(outcome.out);
            EXPECT_LE(last, whole);
        }
        EXPECT_GT(last, 0);
    }
}

TEST_F(DamagedPerfData, OfSeveralThreadsNeedsAllOfItsFiles) {
    must(kRecord + "--threads -- stacks spin 20; rm perf.data/data.0");
    EXPECT_THAT(run("ereport perf.data").err, HasSubstr("its folder lacks some of the files"));
    EXPECT_THAT(run("ereport perf.data/data").err, HasSubstr("name its folder"));
}

TEST_F(DamagedPerfData, StopsWhereItsRecordsDo) {
    const Outcome outcome = report_on(
        "file.sample(1, 7, [1]); file.data += bytes(8); file.sample(2, 7, [1]); data = "
        "file.as_file()");
    EXPECT_EQ(outcome.out, ":7;[incomplete] 1\n");
    EXPECT_THAT(outcome.err, HasSubstr("it has no valid record at byte 304"));
    EXPECT_EQ(run("ereport check x").status, 3);
}

TEST_F(DamagedPerfData, CountsASampleThatItCannotReadAsLost) {
    const Outcome outcome = report_on(
        "file.data += record(9, words(100)); file.sample(2, 7, [1]); data = file.as_file()");
    EXPECT_EQ(outcome.out, ":7;[incomplete] 1\n");
    EXPECT_THAT(outcome.err, HasSubstr("lost 1 of 2 samples (50.0%): damaged"));
}

TEST_F(DamagedPerfData, SaysWhatStoppedIt) {
    const std::pair<const char*, const char*> cases[] = {
        {"file.data = record(COMPRESSED, b'no zstd!'); data = file.as_file()",
         "cannot be unpacked"},
        {"file.sample(1, 7, [1]); file.sample(1 << 60, 7, [1]); data = file.as_file()",
         "more than a year apart"},
        {"data = b'2ELIFREP' + bytes(200)", "big-endian"},
        {"file.arch = 'riscv64'; file.sample(1, 7, [1]); data = file.as_file()",
         "recorded on riscv64, which is not supported"},
        {"data = b'PERFILE2' + words(16)", "ends before it describes any event"},
        {"data = File([Event('dummy', config=9)]).as_file()", "no event that takes samples"},
        {"data = File([Event('a')] * 8193).as_file()", "more events than the limit of 8,192"},
        {"file.data = pack(record(68, bytes(65000)) * 4000, COMPRESSED, 60000); data = "
         "file.as_file()",
         "unpack to more than the limit"},
    };
    for (const auto& [python, message] : cases) {
        EXPECT_THAT(report_on(python).err, AllOf(HasSubstr(message), HasSubstr("hint: ")))
            << python;
    }
}

TEST_F(DamagedPerfData, IsNotWrittenOverAndACaptureIsNoneOfIt) {
    report_on("file.sample(1, 7, [1]); data = file.as_file()");
    EXPECT_THAT(run("ereport import x -o x").err, HasSubstr("would overwrite what is a perf.data"));
    EXPECT_THAT(run("ereport import x -o y; ereport import y -o z").err,
                HasSubstr("y is not a perf.data"));
}

TEST_F(DamagedPerfData, ThatIsTooFarOutOfOrderLosesNoRecord) {
    report_on("for time in range(5000, 0, -1): file.sample(time, 7, [1])\ndata = file.as_file()");
    const std::string path = sandbox_.path("x");
    const ecap::UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    ecap::perf::Description description({path, file.get(), 0, std::filesystem::file_size(path)});
    const ecap::perf::Survey survey(description, {description.data});
    for (const size_t room : {size_t{1}, ecap::perf::limits::kWaitingBytes}) {
        ecap::perf::OrderedRecords records(description, survey, room);
        int taken = 0;
        for (; records.next_time_ns(); ++taken) {
            records.take();
        }
        EXPECT_EQ(taken, 5000);
        EXPECT_EQ(records.late_records() != 0, room == 1);
    }
}

}  // namespace
}  // namespace test
