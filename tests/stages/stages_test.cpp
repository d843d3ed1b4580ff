#include "tests/stages/stages_test.h"

#include <fmt/format.h>

#include "format/capture.pb.h"

namespace erecord {
namespace {

using Kind = ProcessEvent::Kind;

MappedRange range_of(const std::string& path, uint64_t start, uint64_t bytes) {
    return {.start = start,
            .end = start + bytes,
            .inode = path.empty() ? 0 : std::hash<std::string>()(path),
            .path = path};
}

std::string spell(const ecap::Segment& segment, uint32_t stack) {
    std::string text;
    for (; stack != 0; stack = segment.nodes[stack].parent) {
        const ecap::Segment::Frame& frame = segment.frames[segment.nodes[stack].frame];
        const std::string name =
            frame.name_count != 0
                ? segment.functions[segment.names[frame.first_name].function].name
                : fmt::format("{}+{}", segment.modules[frame.module].path, frame.address);
        text.insert(0, text.empty() ? name : name + ";");
    }
    return text;
}

}  // namespace

uint64_t StagesTest::pass_to(uint64_t ms) {
    host_.time_ns = std::max(host_.time_ns, ms * ecap::kMillisecond);
    return ms * ecap::kMillisecond;
}

void StagesTest::show(uint32_t pid, const std::string& path, uint64_t born_ms) {
    const ProcessStatus status{.pid = pid,
                               .live_threads = 1,
                               .born_ns = static_cast<int64_t>(born_ms * ecap::kMillisecond)};
    host_.lives[pid] = {{{range_of(path, kCode, kCodeBytes)}, path, status}, path};
}

void StagesTest::start(Pipeline::Settings settings) {
    settings.start_ns = pass_to(1000);
    settings.process.pids = {kTarget};
    settings.stack.max_depth = 2048;
    capture_.emplace(pipeline_.emplace(settings, tape_, tape_, host_, &kernel_));
    pipeline_->take_up_targets();
}

void StagesTest::tell(ProcessEvent event, uint64_t ms) {
    event.time_ns = pass_to(ms);
    event.tid = event.pid;
    tape_.news.push_back(std::move(event));
}

void StagesTest::fork(uint32_t parent, uint32_t child, uint64_t ms) {
    tell({.kind = Kind::kFork, .pid = child, .parent_pid = parent, .parent_tid = parent}, ms);
}

void StagesTest::exec(uint32_t pid, const std::string& path, uint64_t ms) {
    tell({.kind = Kind::kExec, .pid = pid, .name = path}, ms);
    tell({.kind = Kind::kMap, .pid = pid, .range = range_of(path, kCode, kCodeBytes)}, ms);
    show(pid, path);
}

void StagesTest::exit(uint32_t pid, uint64_t ms) {
    tell({.kind = Kind::kThreadEnd, .pid = pid}, ms);
    host_.lives.erase(pid);
}

void StagesTest::map(uint32_t pid, const std::string& path, uint64_t start, uint64_t ms) {
    tell({.kind = Kind::kMap, .pid = pid, .range = range_of(path, start, 4096)}, ms);
}

TapedEvent& StagesTest::sample(uint32_t pid, uint64_t ms, const std::vector<uint64_t>& offsets) {
    TapedEvent& taped = tape_.events.emplace_back(TapedEvent{
        .event = {.measured = {.time_ns = pass_to(ms), .tid = pid, .count = 1}, .pid = pid}});
    for (const uint64_t offset : offsets) {
        taped.user_frames.push_back(kCode + offset);
    }
    return taped;
}

TapedEvent& StagesTest::count(uint64_t stack_id, uint32_t tid, uint64_t ms, uint32_t samples) {
    return tape_.events.emplace_back(TapedEvent::of(RawCount{
        {.type = &kDefaultEvent, .time_ns = pass_to(ms), .tid = tid, .count = samples}, stack_id}));
}

StagesTest::Rows StagesTest::finish(const EventType& type) {
    ecap::Input input = ecap::Input::from_bytes("capture", capture_->finish());
    Rows rows;
    std::map<uint32_t, std::map<uint64_t, size_t>> lives;
    const auto summaries = ecap::read_capture(input, [&](const ecap::Segment& segment) {
        const ecap::Segment::Series& series = segment.series[series_of(type)];
        for (size_t index = 0; index < series.rows.size(); ++index) {
            const ecap::Segment::Sample& row = series.rows[index];
            const auto& process = segment.processes[segment.threads[row.thread].process];
            auto& of_pid = lives[process.pid];
            const size_t life = of_pid.try_emplace(process.serial, of_pid.size() + 1).first->second;
            const auto ending = static_cast<ecap::pb::Ending>(row.ending);
            const ecap::Values values = series.values_of(index);
            rows[fmt::format("{}#{} {}{}", process.pid, life, spell(segment, row.user_stack),
                             ending ? " [" + ecap::pb::Ending_Name(ending) + "]" : "")] +=
                series.values.empty() ? row.count : values[0] + values[1];
        }
    });
    EXPECT_TRUE(summaries.at(0).intact());
    return rows;
}

}  // namespace erecord
