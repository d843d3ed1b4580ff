#include "format/capture/segment_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "format/base/limits.h"
#include "format/base/units.h"
#include "format/capture.pb.h"
#include "format/capture/cells.h"
#include "format/capture/module_row.h"
#include "format/capture/reading_cost.h"

namespace ecap {
namespace {

// Outputs repeat them for each stack.
constexpr int kMostLabelsOfThread = 64;

struct TableRule {
    std::string_view name;
    uint32_t most_rows;
};

// In the order of SegmentReader::Table.
constexpr TableRule kTables[] = {
    {"module", limits::kOtherRows}, {"process", limits::kOtherRows},
    {"thread", limits::kOtherRows}, {"function", limits::kOtherRows},
    {"frame", limits::kFrames},     {"node", limits::kNodes},
};

template <size_t... Index>
int count_series_rows(const Input& input, const pb::Samples& rows, size_t series,
                      std::index_sequence<Index...>) {
    return count_rows(input, rows.count(), rows.thread(), rows.user_stack_delta(),
                      rows.kernel_stack_delta(), rows.interpreter_stack_delta(), rows.ending(),
                      rows.interpreter_ending(), rows.time_ns_delta(), rows.cpu_plus_one(),
                      rows.queueing(), value_column(rows, series, Index)...);
}

Values read_values(const Input& input, const pb::Samples& rows, size_t series, int row) {
    const SeriesLayout& layout = layout_of(series);
    Values values{};
    for (size_t index = 0; index < layout.value_count; ++index) {
        values[index] = cell(value_column(rows, series, index), row);
        if (values[index] >= limits::kQuantity) {
            throw input.refusal(std::string(layout.value_past_limit));
        }
    }
    return values;
}

}  // namespace

SegmentReader::SegmentReader(Input& input) : input_(input) {
    lost_.fill({false});
    segment_.modules.emplace_back();
    segment_.processes.emplace_back();
    segment_.threads.emplace_back();
    segment_.functions.emplace_back();
    segment_.frames.emplace_back();
    segment_.nodes.emplace_back();
}

void SegmentReader::add_tables(const pb::Chunk& chunk, bool after_lost_chunks) {
    gap_is_explained_ = after_lost_chunks;
    if (checked_time(input_, chunk.start_ns()) > checked_time(input_, chunk.end_ns())) {
        throw input_.refusal("a chunk ends before it starts");
    }
    if (!std::exchange(has_chunks_, true)) {
        segment_.start_ns = segment_.new_from_ns = chunk.start_ns();
    }
    if (after_lost_chunks) {
        holds_.lose_track(segment_.end_ns);
        end_residents(segment_.end_ns);
    }
    segment_.end_ns = std::max(segment_.end_ns, chunk.end_ns());
    add_modules(chunk);
    add_tasks(chunk);
    add_frames(chunk);
    add_names(chunk.names());
    add_nodes(chunk);
}

uint64_t SegmentReader::add_events(const pb::Chunk& chunk, bool repeats) {
    uint64_t samples = 0;
    for (size_t series = 0; series < kStoredSeries; ++series) {
        if (!repeats || kSeries[series].is_held) {
            const uint64_t count =
                add_rows(chunk, rows_of(chunk, series), series, segment_.series[series]);
            samples += kSeries[series].counts_as_samples ? count : 0;
        }
    }
    if (!repeats) {
        add_counted(chunk);
        add_ended_waits(chunk);
    }
    holds_.add_rows(chunk.first_ids().holding(), chunk.start_ns());
    add_releases(chunk, repeats);
    add_residents(chunk);
    segment_.new_from_ns = repeats ? segment_.end_ns : segment_.new_from_ns;
    return samples;
}

// Fills a gap before `first_id` with lost rows, and counts `added` more, which the caller appends.
template <typename Row>
void SegmentReader::extend(Table table, std::vector<Row>& rows, uint32_t first_id, size_t added) {
    const TableRule& rule = kTables[table];
    const size_t first = first_id == 0 && !gap_is_explained_ ? rows.size() : first_id;
    if (first < rows.size() || (first > rows.size() && !gap_is_explained_)) {
        throw input_.refusal(
            fmt::format("a chunk starts at {} {} where {} is next, and no lost "
                        "chunk explains it",
                        rule.name, first, rows.size()));
    }
    if (first + added - 1 > rule.most_rows) {
        throw input_.refusal(fmt::format("a segment has more {} rows than the limit of {}",
                                         rule.name, format_count(rule.most_rows)));
    }
    input_.charge((first + added - rows.size()) * sizeof(Row));
    rows.resize(first);
    lost_[table].resize(first, true);
    lost_[table].resize(first + added, false);
}

uint32_t SegmentReader::checked(Table table, uint64_t id) const {
    if (id >= lost_[table].size()) {
        throw input_.refusal(
            fmt::format("it uses {} {}, which it has not defined", kTables[table].name, id));
    }
    return id;
}

void SegmentReader::add_modules(const pb::Chunk& chunk) {
    extend(kModule, segment_.modules, chunk.first_ids().module(), chunk.modules_size());
    for (const pb::Module& row : chunk.modules()) {
        if (std::cmp_greater(row.segments_size(), limits::kListEntries)) {
            throw input_.refusal(fmt::format("a module has more load segments than the limit of {}",
                                             limits::kListEntries));
        }
        input_.charge(row.segments_size() * sizeof(LoadSegment));
        segment_.modules.push_back(from_proto(row));
    }
}

void SegmentReader::add_tasks(const pb::Chunk& chunk) {
    extend(kProcess, segment_.processes, chunk.first_ids().process(), chunk.processes_size());
    for (const pb::Process& row : chunk.processes()) {
        input_.charge(row.arguments_size() * sizeof(std::string));
        segment_.processes.push_back({row.pid(),
                                      row.serial(),
                                      row.name(),
                                      checked(kModule, row.executable()),
                                      row.cgroup(),
                                      row.container_id(),
                                      {row.arguments().begin(), row.arguments().end()},
                                      row.kernel_thread()});
    }
    extend(kThread, segment_.threads, chunk.first_ids().thread(), chunk.threads_size());
    for (const pb::Thread& row : chunk.threads()) {
        if (row.labels_size() > kMostLabelsOfThread) {
            throw input_.refusal(
                fmt::format("a thread has more labels than the limit of {}", kMostLabelsOfThread));
        }
        input_.charge(row.labels_size() * sizeof(Labels::value_type));
        segment_.threads.push_back({checked(kProcess, row.process()), row.tid(), row.name()});
        for (const pb::Label& label : row.labels()) {
            segment_.threads.back().labels.emplace_back(label.key(), label.value());
        }
    }
    for (const pb::RuntimeUse& row : chunk.runtimes()) {
        input_.charge(kCostOfRuntimeUse);
        segment_.runtimes[{checked(kProcess, row.process()), row.name()}] = {
            row.name(), row.version(), row.supported()};
    }
    for (const pb::Mapping& row : chunk.mappings()) {
        checked(kProcess, row.process());
        checked(kModule, row.module());
    }
}

void SegmentReader::add_frames(const pb::Chunk& chunk) {
    extend(kFunction, segment_.functions, chunk.first_ids().function(), chunk.functions_size());
    for (const pb::Function& row : chunk.functions()) {
        segment_.functions.push_back({row.name(), row.mangled(), row.file(), row.start_line()});
    }
    const pb::Frames& frames = chunk.frames();
    const int rows = count_rows(input_, frames.module(), frames.address_delta(), frames.flags(),
                                frames.function_distance());
    extend(kFrame, segment_.frames, chunk.first_ids().frame(), rows);
    uint64_t address = 0;
    for (int row = 0; row < rows; ++row) {
        address += cell(frames.address_delta(), row);
        segment_.frames.push_back(
            {.address = address,
             .module = checked(kModule, cell(frames.module(), row)),
             .flags = static_cast<uint32_t>(cell(frames.flags(), row)),
             .function_distance = static_cast<int32_t>(cell(frames.function_distance(), row))});
    }
}

void SegmentReader::add_names(const pb::Names& names) {
    const int rows = count_rows(input_, names.frame_delta(), names.function(), names.line());
    input_.charge(rows * sizeof(Segment::Name));
    uint64_t id = 0;
    for (int row = 0; row < rows; ++row) {
        const uint64_t delta = cell(names.frame_delta(), row);
        id += delta;
        if (id == 0 || segment_.names.size() == UINT32_MAX) {
            throw input_.refusal("a name belongs to no frame");
        }
        Segment::Frame& frame = segment_.frames[checked(kFrame, id)];
        if (delta != 0) {
            frame.first_name = segment_.names.size();
            frame.name_count = 0;
        }
        if (++frame.name_count > limits::kInlineDepth) {
            throw input_.refusal(fmt::format("an inline chain is deeper than the limit of {}",
                                             limits::kInlineDepth));
        }
        segment_.names.push_back({checked(kFunction, cell(names.function(), row)),
                                  static_cast<uint32_t>(cell(names.line(), row))});
    }
}

void SegmentReader::add_nodes(const pb::Chunk& chunk) {
    const pb::Nodes& nodes = chunk.nodes();
    const int rows = count_rows(input_, nodes.parent_distance(), nodes.frame_delta());
    extend(kNode, segment_.nodes, chunk.first_ids().node(), rows);
    uint64_t frame = 0;
    for (int row = 0; row < rows; ++row) {
        // Distances point backwards, so the tree can have no cycle.
        const uint64_t distance = cell(nodes.parent_distance(), row);
        const size_t id = segment_.nodes.size();
        frame += cell(nodes.frame_delta(), row);
        if (distance >= id || frame == 0) {
            throw input_.refusal(
                fmt::format("the caller or the frame of node {} does not exist", id));
        }
        segment_.nodes.push_back(
            {static_cast<uint32_t>(distance == 0 ? 0 : id - distance), checked(kFrame, frame)});
    }
}

// Returns the sum of the rows' counts.
uint64_t SegmentReader::add_rows(const pb::Chunk& chunk, const pb::Samples& samples, size_t series,
                                 Segment::Series& kept) {
    const int added =
        count_series_rows(input_, samples, series, std::make_index_sequence<kMostValues>());
    input_.charge(added * cost_of_row(series));
    uint64_t total = 0;
    Segment::Sample sample;
    const bool lacks_times = samples.time_ns_delta().empty() && !layout_of(series).is_held;
    sample.time_ns = lacks_times ? (chunk.start_ns() + chunk.end_ns()) / 2 : 0;
    for (int row = 0; row < added; ++row) {
        const auto advance = [&](uint32_t& node, const auto& deltas) {
            node = checked(kNode, node + cell(deltas, row));
        };
        advance(sample.user_stack, samples.user_stack_delta());
        advance(sample.kernel_stack, samples.kernel_stack_delta());
        advance(sample.interpreter_stack, samples.interpreter_stack_delta());
        sample.time_ns = checked_time(input_, sample.time_ns + cell(samples.time_ns_delta(), row));
        sample.count = cell(samples.count(), row);
        sample.thread = checked(kThread, cell(samples.thread(), row));
        sample.ending = cell(samples.ending(), row);
        sample.interpreter_ending = cell(samples.interpreter_ending(), row);
        sample.cpu_plus_one = cell(samples.cpu_plus_one(), row);
        sample.queueing = static_cast<Queueing>(
            std::min<uint64_t>(cell(samples.queueing(), row), pb::Queueing_MAX));
        if (layout_of(series).value_count > 0) {
            kept.values.push_back(read_values(input_, samples, series, row));
        }
        total += sample.count;
        kept.rows.push_back(sample);
    }
    return total;
}

void SegmentReader::add_counted(const pb::Chunk& chunk) {
    for (const pb::Counted& counted : chunk.counted()) {
        add_rows(chunk, counted.rows(), kCounterSeries, segment_.counted[counted.name()]);
        if (segment_.counted.size() > limits::kCounters) {
            throw input_.refusal(
                fmt::format("it has more counters than the limit of {}", limits::kCounters));
        }
    }
}

void SegmentReader::add_releases(const pb::Chunk& chunk, bool repeats) {
    const pb::Releases& releases = chunk.releases();
    const int rows = count_rows(input_, releases.holding_delta(), releases.time_ns_delta(),
                                releases.cause(), releases.bytes_left());
    uint64_t id = 0;
    uint64_t time_ns = 0;
    for (int row = 0; row < rows; ++row) {
        id += cell(releases.holding_delta(), row);
        time_ns = checked_time(input_, time_ns + cell(releases.time_ns_delta(), row));
        holds_.release({id, std::clamp(time_ns, chunk.start_ns(), chunk.end_ns()),
                        cell(releases.cause(), row), cell(releases.bytes_left(), row), repeats});
    }
}

void SegmentReader::add_residents(const pb::Chunk& chunk) {
    constexpr uint64_t kKib = 1024;
    const pb::Residents& residents = chunk.residents();
    const int rows = count_rows(input_, residents.process(), residents.kib());
    input_.charge(rows * sizeof(Segment::Resident));
    for (int row = 0; row < rows; ++row) {
        const uint32_t process = checked(kProcess, cell(residents.process(), row));
        const uint64_t kib = cell(residents.kib(), row);
        if (kib >= limits::kQuantity / kKib) {
            throw input_.refusal(std::string(kSizePastLimit));
        }
        if (const auto earlier = open_residents_.extract(process)) {
            segment_.residents[earlier.mapped()].until_ns = chunk.start_ns();
        }
        if (kib > 0) {
            open_residents_[process] = segment_.residents.size();
            segment_.residents.push_back({chunk.start_ns(), 0, kib * kKib, process});
        }
    }
}

void SegmentReader::end_residents(uint64_t time_ns) {
    for (const auto& [process, row] : std::exchange(open_residents_, {})) {
        segment_.residents[row].until_ns = time_ns;
    }
}

// Marks each row that leads to a lost one, and checks the depth of stacks on the way.
void SegmentReader::spread_losses() {
    const auto spread = [&](Table table, size_t id, bool lost) {
        lost_[table][id] = lost_[table][id] || lost;
    };
    for (Segment::Process& process : segment_.processes) {
        process.executable = lost_[kModule][process.executable] ? 0 : process.executable;
    }
    for (size_t id = 1; id < segment_.threads.size(); ++id) {
        spread(kThread, id, lost_[kProcess][segment_.threads[id].process]);
    }
    for (size_t id = 1; id < segment_.frames.size(); ++id) {
        Segment::Frame& frame = segment_.frames[id];
        spread(kFrame, id, lost_[kModule][frame.module]);
        for (const Segment::Name& name :
             std::span(segment_.names).subspan(frame.first_name, frame.name_count)) {
            spread(kFrame, id, lost_[kFunction][name.function]);
        }
        if (lost_[kFrame][id]) {
            frame = {};
        }
    }
    std::vector<uint32_t> depths(segment_.nodes.size());
    for (size_t id = 1; id < segment_.nodes.size(); ++id) {
        const Segment::Node& node = segment_.nodes[id];
        spread(kNode, id, lost_[kNode][node.parent] || lost_[kFrame][node.frame]);
        depths[id] = depths[node.parent] + 1;
        if (depths[id] > limits::kStackDepth) {
            throw input_.refusal(fmt::format("a stack is deeper than the limit of {} frames",
                                             format_count(limits::kStackDepth)));
        }
    }
}

bool SegmentReader::leads_to_lost_row(const Segment::Sample& row) const {
    return lost_[kThread][row.thread] || lost_[kNode][row.user_stack] ||
           lost_[kNode][row.kernel_stack] || lost_[kNode][row.interpreter_stack];
}

void SegmentReader::drop_unusable_rows(Segment::Series& series) const {
    const bool has_values = !series.values.empty();
    size_t kept = 0;
    for (size_t id = 0; id < series.rows.size(); ++id) {
        const Segment::Sample& row = series.rows[id];
        if ((row.count == 0 && !has_values) || leads_to_lost_row(row)) {
            continue;
        }
        if (has_values) {
            series.values[kept] = series.values[id];
        }
        if (!series.holds.empty()) {
            series.holds[kept] = series.holds[id];
        }
        series.rows[kept++] = row;
    }
    series.holds.resize(std::min(series.holds.size(), kept));
    series.rows.resize(kept);
    series.values.resize(has_values ? kept : 0);
}

Segment SegmentReader::finish() && {
    spread_losses();
    for (Segment::Series& series : segment_.series) {
        drop_unusable_rows(series);
    }
    for (auto& [name, series] : segment_.counted) {
        drop_unusable_rows(series);
    }
    drop_unusable_waits();
    end_residents(segment_.end_ns);
    const uint64_t new_from_ns = segment_.new_from_ns;
    std::erase_if(segment_.residents, [&](const Segment::Resident& size) {
        const bool is_repeat = new_from_ns > segment_.start_ns && size.until_ns <= new_from_ns;
        return is_repeat || lost_[kProcess][size.process];
    });
    for (Segment::Resident& size : segment_.residents) {
        size.from_ns = std::max(size.from_ns, new_from_ns);
    }
    return std::move(segment_);
}

}  // namespace ecap
