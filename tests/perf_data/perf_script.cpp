#include "tests/perf_data/perf_script.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <span>
#include <tuple>
#include <vector>

#include "format/base/text.h"
#include "format/capture/capture_reader.h"

namespace test {
namespace {

// perf prints some addresses as they were in memory and others as offsets, which agree in a page.
constexpr uint64_t kPageMask = 0xfff;
constexpr size_t kMostFailures = 5;

struct Frame {
    std::string module;
    uint64_t address = 0;
    std::string symbol;
};

struct Sample {
    uint64_t time_ns = 0;
    int32_t tid = 0;
    std::string event;
    int32_t pid = 0;
    std::string thread_name;
    uint64_t weight = 0;
    // Leaf first.
    std::vector<Frame> kernel;
    std::vector<Frame> user;

    auto key() const { return std::tie(time_ns, tid, event, pid, thread_name, weight); }
};

void add_frame(Sample& sample, const std::string& text) {
    static const RE2 kFrame(R"(\s*([0-9a-f]+) (.*) \((.*)\))");
    Frame frame;
    if (RE2::FullMatch(text, kFrame, RE2::Hex(&frame.address), &frame.symbol, &frame.module)) {
        // libunwind ends some stacks with a frame at -1.
        if (frame.address != UINT64_MAX) {
            (frame.address >> 48 == 0xffff && sample.user.empty() ? sample.kernel : sample.user)
                .push_back(frame);
        }
    }
}

std::vector<Sample> read_script(const std::string& script) {
    static const RE2 kHead(R"(\s*(.*?) +(-?\d+)/(-?\d+) +(\d+)\.(\d{9}): +(\d+) +(\S+):(.*))");
    std::vector<Sample> samples;
    for (const std::string& line : split(script, '\n')) {
        Sample sample;
        uint64_t seconds = 0;
        std::string leaf;
        if (RE2::FullMatch(line, kHead, &sample.thread_name, &sample.pid, &sample.tid, &seconds,
                           &sample.time_ns, &sample.weight, &sample.event, &leaf)) {
            sample.time_ns += seconds * ecap::kSecond;
            if (sample.event.starts_with("cpu-clock")) {
                // One tick counts as one period, however long its group says that it was.
                std::tie(sample.event, sample.weight) = std::pair("cpu", 0);
            }
            RE2::Replace(&sample.event, "/.*", "");
            add_frame(samples.emplace_back(sample), leaf);
        } else if (!samples.empty()) {
            add_frame(samples.back(), line);
        }
    }
    return samples;
}

std::vector<Frame> frames_of(const ecap::Segment& segment, uint32_t node) {
    std::vector<Frame> frames;
    for (; node != 0; node = segment.nodes[node].parent) {
        const ecap::Segment::Frame& frame = segment.frames[segment.nodes[node].frame];
        const ecap::Module& module = segment.modules[frame.module];
        if (module.path != "[skipped]") {
            const bool is_opaque = module.kind == ecap::ModuleKind::kKernelModule;
            const uint32_t function =
                frame.name_count ? segment.names[frame.first_name].function : 0;
            frames.push_back({module.path, is_opaque ? 0 : frame.address,
                              is_opaque ? segment.functions[function].mangled : ""});
        }
    }
    return frames;
}

void add_rows(const ecap::Segment& segment, const std::string& event,
              const ecap::Segment::Series& series, std::vector<Sample>& samples) {
    for (size_t index = 0; index < series.rows.size(); ++index) {
        const ecap::Segment::Sample& row = series.rows[index];
        const ecap::Segment::Thread& thread = segment.threads[row.thread];
        samples.insert(samples.end(), row.count,
                       {row.time_ns, static_cast<int32_t>(thread.tid), event,
                        static_cast<int32_t>(segment.processes[thread.process].pid), thread.name,
                        series.values_of(index)[0] / row.count,
                        frames_of(segment, row.kernel_stack), frames_of(segment, row.user_stack)});
    }
}

std::vector<Sample> read_capture(const std::string& path) {
    std::vector<Sample> samples;
    ecap::Input input = ecap::Input::open(path);
    ecap::read_capture(input, [&](const ecap::Segment& segment) {
        add_rows(segment, "cpu", segment.series[0], samples);
        for (const auto& [event, series] : segment.counted) {
            add_rows(segment, event, series, samples);
        }
    });
    return samples;
}

void sort_from_time_zero(std::vector<Sample>& samples) {
    std::ranges::sort(samples, {}, &Sample::key);
    const uint64_t first_ns = samples.empty() ? 0 : samples.front().time_ns;
    for (Sample& sample : samples) {
        sample.time_ns -= first_ns;
    }
}

// A capture has moved each return address back into its call, and perf only some.
bool is_same(const Frame& perfs, const Frame& ours, bool is_leaf) {
    if (ours.module.starts_with('[') && ours.address == 0) {
        return perfs.symbol == (ours.symbol.empty() ? "[unknown]" : ours.symbol);
    }
    return ((perfs.address - ours.address) & kPageMask) <= (is_leaf ? 0 : 1) &&
           (ours.module == "[kernel]" || ours.module.starts_with("[jit") ||
            ecap::file_name_of(perfs.module) == ecap::file_name_of(ours.module));
}

bool starts_with(const std::vector<Frame>& perfs, const std::vector<Frame>& ours, size_t frames) {
    for (size_t index = 0; index < frames; ++index) {
        if (index >= std::min(perfs.size(), ours.size()) ||
            !is_same(perfs[index], ours[index], index == 0)) {
            return false;
        }
    }
    return true;
}

// How many of perf's user frames are a whole stack, or 0. Past main, frame pointers are anything.
size_t whole_frames(const std::vector<Frame>& frames, bool has_stack_bytes) {
    const auto has_root =
        !frames.empty() &&
        RE2::FullMatch(frames.back().symbol, "_start|_*(GI___)?clone3?|thread_start");
    // perf cannot unwind past a signed return address, as Debian 13's libc has them on arm64.
    const bool is_signed = !frames.empty() && frames.back().address >> 48 != 0;
    const auto main = has_stack_bytes && !is_signed
                          ? frames.end()
                          : std::ranges::find(frames, "main", &Frame::symbol);
    const size_t whole = has_root               ? frames.size()
                         : main != frames.end() ? main - frames.begin() + 1
                                                : 0;
    const auto is_lost = [](const Frame& frame) { return frame.module == "[unknown]"; };
    return std::ranges::any_of(std::span(frames).first(whole), is_lost) ? 0 : whole;
}

std::string show(const Sample& sample) {
    std::string text = fmt::format("{}\n", sample.key());
    for (const auto* frames : {&sample.kernel, &sample.user}) {
        for (const Frame& frame : *frames) {
            text += fmt::format("  {:x} {} {}\n", frame.address, frame.symbol, frame.module);
        }
    }
    return text;
}

// There perf unwinds registers that belong to a program which is gone.
bool is_in_exec_or_exit(const Sample& sample) {
    return std::ranges::any_of(sample.kernel, [](const Frame& frame) {
        return RE2::PartialMatch(frame.symbol, "execve|^do_exit$");
    });
}

// Where the kernel's unwinder has failed in a retpoline, one unknown frame stands for the rest.
void drop_lost_callers(std::vector<Frame>& perfs, std::vector<Frame>& ours) {
    if (ours.size() > 1 && ours.back().module == "[kernel]" && ours.back().address == 0 &&
        perfs.size() >= ours.size() - 1 &&
        RE2::PartialMatch(perfs[ours.size() - 2].symbol, "_thunk|_safe_ret")) {
        ours.pop_back();
        perfs.resize(ours.size());
    }
}

}  // namespace

Agreement expect_same_samples(const std::string& script, const std::string& capture) {
    std::vector<Sample> perfs = read_script(script);
    std::vector<Sample> ours = read_capture(capture);
    sort_from_time_zero(perfs);
    sort_from_time_zero(ours);
    EXPECT_EQ(ours.size(), perfs.size());
    const bool has_stack_bytes = script.find("STACK_USER") != script.npos;
    Agreement agreement;
    size_t failures = 0;
    for (size_t index = 0; index < std::min(perfs.size(), ours.size()); ++index) {
        Sample& perf = perfs[index];
        Sample& our = ours[index];
        drop_lost_callers(perf.kernel, our.kernel);
        // Newer perf forgets a thread's name as soon as it begins to exit.
        if (is_in_exec_or_exit(perf) && perf.thread_name == fmt::format(":{}", perf.tid)) {
            perf.thread_name = our.thread_name;
        }
        const size_t whole =
            is_in_exec_or_exit(perf) ? 0 : whole_frames(perf.user, has_stack_bytes);
        const bool has_leaf =
            perf.kernel.empty() && !perf.user.empty() && perf.user.front().module != "[unknown]";
        if (perf.key() == our.key() && perf.kernel.size() == our.kernel.size() &&
            starts_with(perf.kernel, our.kernel, perf.kernel.size()) &&
            starts_with(perf.user, our.user, std::max<size_t>(whole, has_leaf))) {
            ++agreement.samples;
            agreement.whole_stacks += whole != 0;
            agreement.kernel_stacks += !perf.kernel.empty();
        } else if (++failures <= kMostFailures) {
            ADD_FAILURE() << "perf has " << show(perf) << "and the capture " << show(our);
        }
    }
    return agreement;
}

void PerfTest::SetUp() {
    RecorderTest::SetUp();
    REQUIRE(has_program("perf"), "perf");
    set_environment();
    // Within one file system perf caches a hard link. That changes the file's date, so the import
    // of a test beside this one would no longer trust libc.
    cache_ = "/dev/shm" / sandbox_.path().parent_path().filename();
    std::filesystem::create_directory(cache_);
    std::filesystem::create_directory_symlink(cache_, sandbox_.path(".debug"));
}

void PerfTest::TearDown() {
    std::filesystem::remove_all(cache_);
}

void PerfTest::set_environment() const {
    ::setenv("HOME", sandbox_.path().c_str(), 1);
    ::setenv("PYTHONPATH", (source_dir() / "tests/perf_data").c_str(), 1);
    ::setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
}

Agreement PerfTest::compare() const {
    return expect_same_samples(must("ereport import -o profile.ecap; " + kPerfScript),
                               sandbox_.path("profile.ecap"));
}

}  // namespace test
