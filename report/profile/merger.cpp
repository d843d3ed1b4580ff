#include "report/profile/merger.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <numeric>

#include "format/base/error.h"
#include "format/base/limits.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/capture.pb.h"
#include "report/profile/ages.h"
#include "report/profile/counters.h"
#include "report/profile/frame_identity.h"

namespace ereport {
namespace {

using ecap::ModuleKind;

constexpr size_t kMostPathsPerModule = 8;

std::vector<bool> find_inferred_stacks(const ecap::Segment& segment) {
    const auto is_inferred = [](const ecap::Segment::Frame& frame) {
        return (frame.flags & ecap::pb::Frames::INFERRED) != 0;
    };
    std::vector<bool> found(std::ranges::any_of(segment.frames, is_inferred) ? segment.nodes.size()
                                                                             : 0);
    for (size_t id = 1; id < found.size(); ++id) {
        const ecap::Segment::Node& node = segment.nodes[id];
        found[id] = found[node.parent] || is_inferred(segment.frames[node.frame]);
    }
    return found;
}

// How much of each span lies between two distances from the start of the first.
ecap::Values parts_between(ecap::Values spans, uint64_t from, uint64_t to) {
    uint64_t start = 0;
    for (uint64_t& span : spans) {
        const uint64_t end = start + span;
        span = std::clamp(to, start, end) - std::clamp(from, start, end);
        start = end;
    }
    return spans;
}

}  // namespace

void check_table_size(uint64_t rows, uint64_t input_bytes) {
    constexpr uint64_t kBaseRows = uint64_t{1} << 21;
    constexpr uint64_t kRowsPerByte = 256;
    constexpr uint64_t kMostRows = uint64_t{1} << 30;
    const uint64_t limit = std::min(kBaseRows + kRowsPerByte * input_bytes, kMostRows);
    if (rows > limit) {
        throw ecap::Error(
            fmt::format("refusing to go on: {} of capture unfold to more than the limit of {} "
                        "frames, samples or pieces of names",
                        ecap::format_size(input_bytes), ecap::format_count(limit)),
            "no real recording comes near this; ask for the capture as it was recorded");
    }
}

Merger::Merger(const LoadOptions& options, Profile& profile, RawProfile& raw)
    : options_(options),
      detail_(options.full_detail()),
      profile_(profile),
      raw_(raw),
      moment_(options.filter, profile.coverage),
      bin_ns_(detail_.time_in_bins ? profile.coverage.bin_ns() : 1) {
    profile_.modules.emplace_back();
    raw_.other_paths.emplace_back();
    profile_.sources.emplace_back();
}

void Merger::add(const ecap::Segment& segment) {
    if (!options_.filter.keeps_origin(segment.origin)) {
        return;
    }
    segment_ = &segment;
    add_counters(segment.origin, *options_.events);
    first_event_ =
        first_event_ ? first_event_ : options_.events->find(first_event_of(segment.origin));
    ids_ = {.frames = std::vector<uint32_t>(segment.frames.size()),
            .nodes = std::vector<uint32_t>(segment.nodes.size()),
            .processes = std::vector<uint32_t>(segment.processes.size()),
            .threads = std::vector<uint32_t>(segment.threads.size())};
    ids_.modules.resize(segment.modules.size());
    for (size_t row = 1; row < segment.modules.size(); ++row) {
        // A blank row is one that damage took.
        if (segment.modules[row] != segment.modules[0]) {
            ids_.modules[row] = add_module(segment.modules[row]);
        }
    }
    note_module_users(segment, ids_.modules, raw_.users);
    Texts& texts = profile_.texts;
    for (const ecap::Segment::Function& function : segment.functions) {
        ids_.functions.push_back({.name = texts.intern(function.name),
                                  .mangled = texts.intern(function.mangled),
                                  .file = texts.intern(function.file),
                                  .start_line = function.start_line});
    }
    // These may be the names of another segment's samples.
    for (uint32_t row = 1; row < segment.frames.size(); ++row) {
        const ecap::Segment::Frame& frame = segment.frames[row];
        if (frame.name_count > 0 && has_stable_addresses(segment.modules[frame.module])) {
            frame_id(row);
        }
    }
    add_samples();
}

uint32_t Merger::add_module(const ecap::Module& module) {
    const bool is_anonymous = module.kind == ModuleKind::kAnonymous;
    const bool known_by_path = is_anonymous || module.identity.empty();
    const ModuleKey key{module.kind, module.identity,
                        known_by_path ? module.path + module.image : "",
                        is_anonymous ? segment_->recording_id : 0};
    const auto [found, is_new] = module_ids_.try_emplace(key, profile_.modules.size());
    const uint32_t id = found->second;
    if (is_new) {
        profile_.modules.push_back(
            {.recorded = module,
             .path = profile_.texts.intern(module.path),
             .name = profile_.texts.intern(short_name(module.path).substr(0, NAME_MAX))});
        raw_.other_paths.emplace_back();
    }
    std::vector<std::string>& paths = raw_.other_paths[id];
    if (module.path != profile_.modules[id].recorded.path && paths.size() < kMostPathsPerModule &&
        std::ranges::count(paths, module.path) == 0) {
        paths.push_back(module.path);
    }
    return id;
}

uint32_t Merger::add_source() {
    Source source{.host = detail_.source ? profile_.texts.intern(segment_->origin.host_name) : 0};
    for (const auto& [key, value] : segment_->origin.labels) {
        source.labels.push_back({profile_.texts.intern(key), profile_.texts.intern(value)});
    }
    std::ranges::sort(source.labels);
    const auto [found, is_new] = source_ids_.try_emplace(source, profile_.sources.size());
    if (is_new) {
        profile_.sources.push_back(source);
    }
    return found->second;
}

uint32_t Merger::add_process(const ecap::Segment::Process& process, uint32_t source) {
    Texts& texts = profile_.texts;
    MergedProcess kept{.source = source};
    if (detail_.process_name) {
        kept.name = texts.intern(process.name.empty() ? "[unknown]" : process.name);
    }
    if (detail_.cgroup) {
        kept.cgroup = texts.intern(process.cgroup);
        kept.container_id = texts.intern(process.container_id);
    }
    if (detail_.recording) {
        kept.recording_id = segment_->recording_id;
    }
    if (detail_.command_line) {
        // A server that sets its title pads it with blanks or empty arguments.
        kept.command_line =
            texts.intern(ecap::trimmed(fmt::format("{}", fmt::join(process.arguments, " "))));
    }
    if (detail_.process) {
        kept.serial = process.serial;
        kept.pid = process.pid;
        kept.executable = ids_.modules[process.executable];
        kept.is_kernel_thread = process.kernel_thread ? 1 : 0;
    }
    return profile_.processes.intern(kept);
}

void Merger::add_runtimes(uint32_t row, uint32_t process) {
    for (auto use = segment_->runtimes.lower_bound({row, ""});
         detail_.process && use != segment_->runtimes.end() && use->first.first == row; ++use) {
        profile_.runtimes[{process, use->second.name}] = use->second;
    }
}

uint32_t Merger::labels_id(const ecap::Labels& labels) {
    if (!detail_.labels || labels.empty()) {
        return 0;
    }
    std::vector<Source::Label> kept;
    for (const auto& [key, value] : labels) {
        kept.push_back({profile_.texts.intern(key), profile_.texts.intern(value)});
    }
    const auto [found, is_new] = label_ids_.try_emplace(kept, profile_.request_labels.size());
    if (is_new) {
        profile_.request_labels.push_back(std::move(kept));
    }
    return found->second;
}

uint32_t Merger::thread_id(uint32_t row, uint32_t source) {
    uint32_t& id = ids_.threads[row];
    if (id == 0) {
        const ecap::Segment::Thread& thread = segment_->threads[row];
        uint32_t& process = ids_.processes[thread.process];
        if (process == 0) {
            process = add_process(segment_->processes[thread.process], source);
            add_runtimes(thread.process, process);
        }
        Thread kept = detail_.thread
                          ? Thread{process, thread.tid, profile_.texts.intern(thread.name)}
                          : Thread{process};
        kept.labels = labels_id(thread.labels);
        id = profile_.threads.intern(kept);
    }
    return id;
}

uint32_t Merger::add_chain(const ecap::Segment::Frame& frame) {
    uint32_t chain = 0;
    for (uint32_t level = frame.name_count; level-- > 0;) {
        const ecap::Segment::Name& row = segment_->names[frame.first_name + level];
        CarriedName name = ids_.functions[row.function];
        if (name.name == 0 && name.mangled == 0) {
            return 0;
        }
        name.outer = chain;
        name.line = row.line;
        chain = raw_.names.intern(name);
    }
    check_table_size(raw_.names.size(), profile_.input_bytes);
    return chain;
}

uint32_t Merger::add_frame(const RawFrame& frame, uint32_t chain) {
    const uint32_t id = raw_.frames.intern(frame);
    check_table_size(raw_.frames.size(), profile_.input_bytes);
    raw_.name_of_frame.resize(raw_.frames.size());
    // Captures of one build may have been packed with different symbols.
    const auto worth = [&](uint32_t candidate) {
        const CarriedName& name = raw_.names[candidate];
        return candidate == 0 ? 0 : worth_of_name(profile_.texts[name.name], name.file != 0);
    };
    if (worth(chain) >= worth(raw_.name_of_frame[id])) {
        raw_.name_of_frame[id] = chain;
    }
    return id;
}

uint32_t Merger::frame_id(uint32_t row) {
    uint32_t& id = ids_.frames[row];
    if (id != 0) {
        return id;
    }
    const ecap::Segment::Frame& frame = segment_->frames[row];
    const ecap::Module& module = segment_->modules[frame.module];
    const uint32_t chain = add_chain(frame);
    RawFrame kept{frame.address, ids_.modules[frame.module], frame.flags, frame.function_distance};
    if (kept.module == 0) {
        kept.module = add_module({.kind = ModuleKind::kAnonymous, .path = "[unknown]"});
    }
    if (chain != 0 && !has_stable_addresses(module)) {
        kept.known_by = chain;
        kept.address = has_file_offsets(module) ? frame.address : 0;
    }
    id = add_frame(kept, chain);
    if (chain != 0 && module.kind == ModuleKind::kAnonymous) {
        // A JIT reuses its addresses. So this name stays with this segment's samples, and the frame
        // above only lends it to segments that have none.
        kept.known_by = chain;
        id = add_frame(kept, chain);
    }
    return id;
}

uint32_t Merger::stack_id(uint32_t row) {
    path_.clear();
    for (; row != 0 && ids_.nodes[row] == 0; row = segment_->nodes[row].parent) {
        path_.push_back(row);
    }
    uint32_t id = ids_.nodes[row];
    for (auto next = path_.rbegin(); next != path_.rend(); ++next) {
        id = ids_.nodes[*next] = raw_.nodes.intern({id, frame_id(segment_->nodes[*next].frame)});
    }
    return id;
}

// Of the frames that a virtual machine has among the native ones. 0 where there are none.
uint32_t Merger::runtime_stack_id(uint32_t row) {
    ids_.runtime_nodes.resize(segment_->nodes.size());
    path_.clear();
    for (; row != 0 && !ids_.runtime_nodes[row]; row = segment_->nodes[row].parent) {
        path_.push_back(row);
    }
    uint32_t id = ids_.runtime_nodes[row].value_or(0);
    for (auto next = path_.rbegin(); next != path_.rend(); ++next) {
        const uint32_t frame = segment_->nodes[*next].frame;
        if (segment_->modules[segment_->frames[frame].module].kind ==
            ecap::ModuleKind::kInterpreted) {
            id = raw_.nodes.intern({id, frame_id(frame)});
        }
        ids_.runtime_nodes[*next] = id;
    }
    return id;
}

void Merger::add_samples() {
    const ecap::Segment& segment = *segment_;
    const uint32_t source = detail_.capture_labels ? add_source() : 0;
    ids_.inferred_nodes = find_inferred_stacks(segment);
    std::vector<bool>& keeps_thread = ids_.keeps_thread;
    keeps_thread.reserve(segment.threads.size());
    for (const ecap::Segment::Thread& thread : segment.threads) {
        keeps_thread.push_back(options_.filter.keeps_thread(
            segment.origin, segment.processes[thread.process], thread));
    }
    for (const EventType& type : kEventTypes) {
        if (!is_held(type)) {
            add_series(type, segment.series[series_of(type)], source);
        }
    }
    for (const auto& [name, series] : segment.counted) {
        add_series(counter_named(name, *options_.events), series, source);
    }
    if (wants(kHeldEvent)) {
        add_holdings(source);
    }
    if (options_.wants_ended_waits(first_event_)) {
        add_ended_waits(source);
    }
    add_processes(source);
}

void Merger::add_series(const EventType& type, const ecap::Segment::Series& series,
                        uint32_t source) {
    const ecap::Segment& segment = *segment_;
    const bool is_wanted = wants(type) && !(type.has_causes && options_.takes_whole_waits());
    const bool is_first = type.name == first_event_of(segment.origin);
    for (size_t id = 0; id < series.rows.size(); ++id) {
        const ecap::Segment::Sample& row = series.rows[id];
        if (!ids_.keeps_thread[row.thread]) {
            continue;
        }
        if (is_first && options_.filter.keeps_time(since_start(row.time_ns))) {
            const uint32_t main = segment.processes[segment.threads[row.thread].process].executable;
            profile_.modules[ids_.modules[main]].samples_as_main += row.count;
        }
        if (is_wanted && is_counter(type)) {
            uint64_t& coarsest = profile_.coarsest_samples[series_of(type)];
            coarsest = std::max(coarsest, series.values_of(id).front() / std::max(row.count, 1U));
        }
        if (is_wanted) {
            add_event(type, row, series.values_of(id), source);
        }
    }
}

void Merger::add_event(const EventType& type, const ecap::Segment::Sample& row, ecap::Values values,
                       uint32_t source) {
    const ecap::Origin& origin = segment_->origin;
    if (type.report.is_periodic()) {
        const bool overflows = origin.period_ns > ecap::limits::kQuantity / row.count;
        values.front() = overflows ? UINT64_MAX : row.count * origin.period_ns;
    }
    const SplitWeight weight = type.report.is_estimated()
                                   ? SplitWeight::of_estimate(row.count, values)
                                   : SplitWeight::of(row.count, values);
    const uint64_t time_ns = since_start(row.time_ns);
    const bool has_length = type.report.scale == erecord::EventScale::kSpans && origin.has_timeline;
    // A row that stands for several is one of them, scaled up.
    const uint64_t length_ns =
        has_length ? std::min(time_ns, weight.amount / std::max(row.count, 1U)) : 0;
    if (length_ns > 0) {
        add_spans(type, row, values, source, length_ns);
    } else if (options_.filter.keeps_time(time_ns)) {
        add_row(type, row, source, time_ns, weight);
    }
}

// The row is cut at --from, at --to and between bins, and counts in the piece where it began.
void Merger::add_spans(const EventType& type, const ecap::Segment::Sample& row,
                       const ecap::Values& values, uint32_t source, uint64_t length_ns) {
    const Filter& filter = options_.filter;
    const uint64_t whole = std::reduce(values.begin(), values.end());
    const uint64_t end = since_start(row.time_ns);
    const uint64_t start = end - length_ns;
    const auto passed_by = [&](uint64_t time) -> uint64_t {
        return __uint128_t{whole} * (time - start) / length_ns;
    };
    const uint64_t stop = std::min(end, filter.to_ns.value_or(end));
    for (uint64_t from = std::max(start, filter.from_ns.value_or(0)); from < stop;) {
        const uint64_t to =
            detail_.time_in_bins ? std::min(stop, (from / bin_ns_ + 1) * bin_ns_) : stop;
        const ecap::Values piece = parts_between(values, passed_by(from), passed_by(to));
        add_row(type, row, source, from, SplitWeight::of(from == start ? row.count : 0, piece));
        check_table_size(++span_pieces_, profile_.input_bytes);
        from = to;
    }
}

uint64_t Merger::since_start(uint64_t recording_time_ns) const {
    return profile_.coverage.since_start(segment_->origin.start_unix_ns + recording_time_ns);
}

void Merger::add_row(const EventType& type, const ecap::Segment::Sample& row, uint32_t source,
                     uint64_t time_ns, const SplitWeight& weight) {
    if (type.has_causes && detail_.cause) {
        add_row_by_cause(type, row, source, time_ns, weight);
    } else {
        add_weight(type, sample_id(series_of(type), row, source, time_ns), weight);
    }
}

void Merger::add_weight(const EventType& type, uint32_t sample, const SplitWeight& weight) {
    if (weight.amount > ecap::limits::kQuantity - total_amount_) {
        throw ecap::Error(fmt::format("refusing to go on: {}", type.report.unit.total_past_limit),
                          "merge fewer captures, or ask for the capture as it was recorded");
    }
    total_amount_ += weight.amount;
    raw_.weight_of_sample[sample] += weight;
}

uint32_t Merger::sample_id(size_t series, const ecap::Segment::Sample& row, uint32_t source,
                           uint64_t time_ns, std::optional<uint64_t> age_ns) {
    SampleKey sample{.time_ns = detail_.time ? time_ns / bin_ns_ * bin_ns_ : 0,
                     .thread = thread_id(row.thread, source),
                     .interpreter_stack = stack_id(row.interpreter_stack),
                     .interpreter_ending = narrow_ending(row.interpreter_ending),
                     .series = static_cast<uint16_t>(series),
                     .is_inferred = row.user_stack < ids_.inferred_nodes.size() &&
                                    ids_.inferred_nodes[row.user_stack]};
    if (detail_.cpu || detail_.age) {
        Thread thread = profile_.threads[sample.thread];
        thread.cpu_plus_one = detail_.cpu ? row.cpu_plus_one : 0;
        thread.age_ns_plus_one = detail_.age && age_ns ? rounded_age(*age_ns) + 1 : 0;
        sample.thread = profile_.threads.intern(thread);
    }
    if (options_.with_native || row.interpreter_stack == 0) {
        sample.user_stack = options_.with_native ? 0 : runtime_stack_id(row.user_stack);
        if (sample.user_stack == 0) {
            sample.user_stack = stack_id(row.user_stack);
            sample.kernel_stack = stack_id(row.kernel_stack);
        }
        sample.ending = narrow_ending(row.ending);
    } else if (runtime_stack_id(row.user_stack) != 0) {
        // It takes the native frames to put the two languages in order.
        sample.user_stack = stack_id(row.user_stack);
        sample.ending = narrow_ending(row.ending);
        raw_.weaves_without_native = true;
    }
    return intern(sample);
}

uint32_t Merger::intern(const SampleKey& sample) {
    const uint32_t id = raw_.samples.intern(sample);
    check_table_size(std::max(raw_.nodes.size(), raw_.samples.size()), profile_.input_bytes);
    raw_.weight_of_sample.resize(raw_.samples.size());
    return id;
}

}  // namespace ereport
