#include "record/aggregate/segment_tables.h"

#include <algorithm>
#include <utility>

#include "format/base/limits.h"
#include "format/capture.pb.h"
#include "format/capture/module_row.h"
#include "format/elf/module.h"

namespace erecord {
namespace {

// These bound the recorder's memory; the format's limits are far higher.
constexpr size_t kLargeNodes = 200'000;
constexpr size_t kLargeOtherRows = 10'000;
constexpr size_t kLargeProcesses = 1'500;
constexpr size_t kLargeRowBytes = 2 << 20;
constexpr size_t kLargeSamples = 250'000;
// Of a command line that the segment already has, or that comes when it is large.
constexpr size_t kBriefCommandLineBytes = 1024;

// The rest of a chunk is for the labels, the sample that passes this, and renamed stacks.
constexpr size_t kFullBytes = ecap::limits::kChunkBytes * 9 / 16;
constexpr size_t kFullNodes = ecap::limits::kChunkBytes / 32;
static_assert(4 * ecap::limits::kChunkBytes <= ecap::limits::kParsedChunkBytes);

// Before compression, and with a name for each frame.
constexpr size_t kNodeBytes = 8;
constexpr size_t kFrameBytes = 26;
constexpr size_t kSampleBytes = 40;

uint64_t next_serial() {
    static uint64_t serial = 0;
    return ++serial;
}

}  // namespace

SegmentTables::SegmentTables(uint64_t start_ns, bool keeps_rows)
    : serial_(next_serial()), start_ns_(start_ns), rows_(std::make_unique<ecap::pb::Chunk>()) {
    if (keeps_rows) {
        kept_ = Kept{std::make_unique<ecap::pb::Chunk>()};
    }
}

SegmentTables::~SegmentTables() = default;

template <typename Row>
void SegmentTables::count_row(const Row& row, size_t list_entries) {
    row_bytes_ += row.ByteSizeLong();
    row_overhead_ += 128 + 64 * list_entries;
}

uint32_t SegmentTables::add_module(const CodeModule& module) {
    ecap::pb::Module row;
    const ecap::Module& description = module.description();
    ecap::to_proto(is_full() ? ecap::Module{description.kind} : description, row);
    row.set_path(ecap::limits::cut(description.path, is_full() ? 0 : ecap::limits::kNameBytes));
    module.written_in_segment = serial_;
    return module.id_in_segment = add_module_row(row);
}

uint32_t SegmentTables::add_module_row(const ecap::pb::Module& row) {
    count_row(*rows_->add_modules() = row, row.segments_size());
    return ++modules_;
}

uint32_t SegmentTables::process_id(const ProcessDescription& process) {
    const NameKey key{process.serial, process.cgroup_id, std::string(process.name)};
    const auto known = processes_.find(key);
    if (known != processes_.end()) {
        return known->second;
    }
    ecap::pb::Process row;
    row.set_pid(process.pid);
    row.set_serial(process.serial);
    row.set_name(std::string(process.name));
    row.set_executable(process.executable ? module_id(*process.executable) : 0);
    row.set_kernel_thread(process.is_kernel_thread);
    if (process.cgroup) {
        row.set_cgroup(ecap::limits::cut(process.cgroup->path));
        row.set_container_id(process.cgroup->container_id);
    }
    if (process.command_line) {
        add_arguments(process.command_line, row);
    }
    return add_process_row(key, row);
}

uint32_t SegmentTables::add_process_row(const NameKey& key, const ecap::pb::Process& row) {
    // An argument takes a quarter of what a message does.
    count_row(*rows_->add_processes() = row, row.arguments_size() / 4);
    return processes_.emplace(key, processes_.size() + 1).first->second;
}

void SegmentTables::add_arguments(const std::shared_ptr<const std::string>& command_line,
                                  ecap::pb::Process& row) {
    std::string_view whole = *command_line;
    whole.remove_suffix(whole.ends_with('\0'));
    // Or else each child of a forking server would repeat it.
    const bool is_wanted = whole.size() > kBriefCommandLineBytes &&
                           row_bytes_ < 2 * kLargeRowBytes &&
                           long_command_lines_.insert(command_line).second;
    const std::string text =
        ecap::limits::cut(whole, is_wanted ? ecap::limits::kNameBytes : kBriefCommandLineBytes);
    for (size_t start = 0; start <= text.size(); start += row.arguments().rbegin()->size() + 1) {
        row.add_arguments(text.c_str() + start);
    }
}

uint32_t SegmentTables::labels_id(std::span<const ecap::Labels::value_type> labels) {
    if (labels.empty()) {
        return 0;
    }
    const auto [known, is_new] =
        label_ids_.try_emplace({labels.begin(), labels.end()}, labels_.size() + 1);
    if (is_new) {
        labels_.push_back(&known->first);
    }
    return known->second;
}

uint32_t SegmentTables::thread_id(uint32_t process, uint32_t tid, std::string_view name,
                                  uint32_t labels) {
    const NameKey key{process, uint64_t{labels} << 32 | tid, std::string(name)};
    const auto known = threads_.find(key);
    if (known != threads_.end()) {
        return known->second;
    }
    ecap::pb::Thread& row = *rows_->add_threads();
    row.set_process(process);
    row.set_tid(tid);
    row.set_name(std::string(name));
    for (size_t index = 0; labels != 0 && index < labels_[labels - 1]->size(); ++index) {
        ecap::pb::Label& label = *row.add_labels();
        label.set_key((*labels_[labels - 1])[index].first);
        label.set_value((*labels_[labels - 1])[index].second);
    }
    count_row(row, row.labels_size());
    return threads_.emplace(key, threads_.size() + 1).first->second;
}

void SegmentTables::note_runtimes(uint32_t process, std::span<const ecap::RuntimeUse> runtimes) {
    if (runtimes.empty() || std::ranges::equal(runtimes, runtimes_[process])) {
        return;
    }
    runtimes_[process].assign(runtimes.begin(), runtimes.end());
    for (const ecap::RuntimeUse& runtime : runtimes) {
        constexpr size_t kMostVersionBytes = 64;
        ecap::pb::RuntimeUse& row = *rows_->add_runtimes();
        row.set_process(process);
        row.set_name(runtime.name);
        row.set_version(ecap::limits::cut(runtime.version, kMostVersionBytes));
        row.set_supported(runtime.is_supported);
        count_row(row);
    }
}

void SegmentTables::note_mappings(uint32_t process, std::span<const Frame> frames) {
    const Mapping* last = nullptr;
    for (const Frame& frame : frames) {
        if (std::exchange(last, frame.mapping) != frame.mapping && frame.mapping &&
            frame.mapping->written_in_segment != serial_) {
            add_mapping(process, *frame.mapping, *frame.module);
        }
    }
}

void SegmentTables::add_mapping(uint32_t process, const Mapping& mapping,
                                const CodeModule& module) {
    mapping.written_in_segment = serial_;
    ecap::pb::Mapping& row = *rows_->add_mappings();
    row.set_process(process);
    row.set_module(module_id(module));
    row.set_start(mapping.start);
    row.set_size(mapping.end - mapping.start);
    row.set_file_offset(mapping.file_offset);
    row.set_mapped_ns(mapping.from_ns - std::min(mapping.from_ns, start_ns_));
    count_row(row);
}

uint32_t SegmentTables::function_id(const FrameName& wanted) {
    static const FrameName kCut{.function = std::string(ecap::limits::kCutMark)};
    const FrameName& name = is_full() ? kCut : wanted;
    std::string key = name.function;
    for (const std::string& part : {name.mangled, name.file, std::to_string(name.start_line)}) {
        key.append(1, '\0').append(part);
    }
    const auto [known, is_new] = functions_.try_emplace(std::move(key), functions_.size() + 1);
    if (is_new) {
        ecap::pb::Function& row = *rows_->add_functions();
        row.set_name(ecap::limits::cut(name.function));
        row.set_mangled(ecap::limits::cut(name.mangled));
        row.set_file(ecap::limits::cut(name.file));
        row.set_start_line(name.start_line);
        count_row(row);
    }
    return known->second;
}

void SegmentTables::add_name(uint32_t frame, const FrameName& name) {
    const auto chain = static_cast<uint32_t>(names_.size());
    for (const FrameName* level = &name; level; level = level->inlined_into) {
        names_.push_back({frame, function_id(*level), level->line, chain});
        inlined_names_ += level != &name;
    }
}

uint32_t SegmentTables::frame_id(const FrameKey& key, const CodeModule& module,
                                 const FrameName* name) {
    const auto [known, is_new] = frame_ids_.try_emplace(key, frames_.size() + 1);
    if (is_new) {
        frames_.push_back(key);
        if (const std::optional<uint64_t> function = module.find_inferred(key.address)) {
            new_inferred_.emplace_back(known->second, key.address - *function);
        }
        if (name) {
            add_name(known->second, *name);
        }
    }
    return known->second;
}

void SegmentTables::name(const Frame& frame) {
    add_name(
        frame_id({frame.address, module_id(*frame.module), frame.flags}, *frame.module, nullptr),
        *frame.name);
}

void SegmentTables::rename(const Frame& frame) {
    frame_ids_.erase({frame.address, module_id(*frame.module), frame.flags});
    name(frame);
    renamed_nodes_.assign(1, 0);
}

// Stacks that the kernel counts keep their ids, so a rename is applied to the rows.
uint32_t SegmentTables::with_newest_frames(uint32_t stack) {
    renamed_nodes_.resize(nodes_.size());
    std::vector<uint32_t> path;
    for (; stack != 0 && renamed_nodes_[stack] == 0; stack = nodes_[stack].parent) {
        path.push_back(stack);
    }
    uint32_t newest = renamed_nodes_[stack];
    for (; !path.empty(); path.pop_back()) {
        const uint32_t frame = nodes_[path.back()].frame;
        // One that was carried from an earlier segment is not there.
        const auto renamed = frame_ids_.find(frames_[frame - 1]);
        newest = renamed_nodes_[path.back()] =
            node_id(newest, renamed != frame_ids_.end() ? renamed->second : frame);
    }
    return newest;
}

void SegmentTables::take_newest_names(ecap::SeriesRow& row) {
    if (!renamed_nodes_.empty()) {
        row.stacks.user = with_newest_frames(row.stacks.user);
    }
}

void SegmentTables::add_resident(uint32_t process, uint64_t bytes) {
    rows_->mutable_residents()->add_process(process);
    rows_->mutable_residents()->add_kib(bytes >> 10);
}

uint32_t SegmentTables::node_id(uint32_t parent, uint32_t frame) {
    const auto key_of = [parent](uint32_t child_frame) {
        return uint64_t{parent} << 32 | child_frame;
    };
    const auto next = static_cast<uint32_t>(nodes_.size());
    uint32_t id = next;
    if (const uint32_t last = nodes_[parent].last_child) {
        if (nodes_[last].frame == frame) {
            return last;
        }
        if (!nodes_[parent].has_more_children) {
            nodes_[parent].has_more_children = true;
            children_.emplace(key_of(nodes_[last].frame), last);
        }
        id = children_.try_emplace(key_of(frame), next).first->second;
    }
    if (id == next) {
        nodes_.push_back({parent, frame});
    }
    return nodes_[parent].last_child = id;
}

uint32_t SegmentTables::stack_id(std::span<const Frame> frames) {
    const auto key_of = [this](uint32_t node) -> const FrameKey& {
        return frames_[nodes_[node].frame - 1];
    };
    uint32_t node = 0;
    for (size_t depth = frames.size(); depth-- > 0;) {
        const Frame& frame = frames[depth];
        const FrameKey key{frame.address, module_id(*frame.module), frame.flags};
        const uint32_t guess = nodes_[node].last_child;
        // As a branch, the usual case does not wait for `guess` to be loaded.
        if (guess == node + 1 && key_of(node + 1) == key) [[likely]] {
            ++node;
        } else {
            node = guess && key_of(guess) == key
                       ? guess
                       : node_id(node, frame_id(key, *frame.module, frame.name));
        }
    }
    return node;
}

uint32_t SegmentTables::cut_before(uint32_t stack, std::span<const CodeModule* const> modules) {
    std::vector<uint32_t> kept;
    for (uint32_t node = stack; node != 0; node = nodes_[node].parent) {
        const uint32_t frame = nodes_[node].frame;
        const auto holds_frame = [&](const CodeModule* module) {
            return module->written_in_segment == serial_ &&
                   module->id_in_segment == frames_[frame - 1].module;
        };
        if (std::ranges::any_of(modules, holds_frame)) {
            uint32_t cut = 0;
            for (; !kept.empty(); kept.pop_back()) {
                cut = node_id(cut, kept.back());
            }
            return cut;
        }
        kept.push_back(frame);
    }
    return stack;
}

bool SegmentTables::is_large() const {
    return nodes_.size() > carried_.nodes + kLargeNodes ||
           processes_.size() > carried_.processes + kLargeProcesses ||
           row_bytes_ > carried_row_bytes_ + kLargeRowBytes ||
           threads_.size() + functions_.size() >
               carried_.threads + carried_.functions + kLargeOtherRows ||
           series_rows_ > kLargeSamples || estimate_bytes() > kFullBytes * 3 / 4;
}

void SegmentTables::begin_growing() {
    carried_ = counts();
    carried_row_bytes_ = row_bytes_;
}

bool SegmentTables::is_half_full(size_t rows) const {
    return estimate_bytes() + kSampleBytes * rows > kFullBytes / 2 ||
           nodes_.size() > kFullNodes / 2;
}

size_t SegmentTables::estimate_bytes() const {
    return row_bytes_ + row_overhead_ + kNodeBytes * nodes_.size() +
           kFrameBytes * (frames_.size() + inlined_names_) + kSampleBytes * series_rows_;
}

bool SegmentTables::is_full() const {
    return estimate_bytes() > kFullBytes || nodes_.size() > kFullNodes;
}

SegmentTables::Counts SegmentTables::counts() const {
    const auto size = [](const auto& table) { return static_cast<uint32_t>(table.size()); };
    return {modules_,         size(processes_), size(threads_),
            size(functions_), size(frames_),    size(nodes_) - 1};
}

void SegmentTables::flush_stacks(ecap::pb::Chunk& chunk) {
    const auto frames = std::span(frames_).subspan(flushed_.frames);
    if (!frames.empty()) {
        ecap::pb::Frames& columns = *chunk.mutable_frames();
        ecap::fill_column(*columns.mutable_module(), frames, &FrameKey::module);
        ecap::fill_deltas(*columns.mutable_address_delta(), frames, &FrameKey::address);
        ecap::fill_column(*columns.mutable_flags(), frames, &FrameKey::flags);
        if (!new_inferred_.empty()) {
            columns.mutable_flags()->Resize(static_cast<int>(frames.size()), 0);
            columns.mutable_function_distance()->Resize(static_cast<int>(frames.size()), 0);
        }
        for (const auto& [id, distance] : std::exchange(new_inferred_, {})) {
            const auto row = static_cast<int>(id - 1 - flushed_.frames);
            columns.set_flags(row, columns.flags(row) | ecap::pb::Frames::INFERRED);
            columns.set_function_distance(row, distance);
            if (kept_) {
                kept_->inferred[id] = distance;
            }
        }
    }
    const auto nodes = std::span(nodes_).subspan(flushed_.nodes + 1);
    if (!nodes.empty()) {
        ecap::pb::Nodes& columns = *chunk.mutable_nodes();
        uint32_t id = flushed_.nodes;
        for (const Node& node : nodes) {
            ++id;
            columns.add_parent_distance(node.parent ? id - node.parent : 0);
        }
        ecap::fill_deltas(*columns.mutable_frame_delta(), nodes, &Node::frame);
    }
    if (!names_.empty()) {
        // Only a frame's newest chain: two side by side would read as one.
        std::ranges::stable_sort(names_, {},
                                 [](NameRow row) { return std::pair(row.frame, ~row.chain); });
        const auto is_outdated = [](NameRow kept, NameRow next) {
            return kept.frame == next.frame && kept.chain != next.chain;
        };
        size_t kept = 0;
        for (const NameRow row : names_) {
            if (kept == 0 || !is_outdated(names_[kept - 1], row)) {
                names_[kept++] = row;
            }
        }
        names_.resize(kept);
        for (size_t row = 0; kept_ && row < names_.size(); ++row) {
            std::vector<NameRow>& chain = kept_->names[names_[row].frame];
            chain.resize(row > 0 && names_[row - 1].frame == names_[row].frame ? chain.size() : 0);
            chain.push_back(names_[row]);
        }
        ecap::pb::Names& columns = *chunk.mutable_names();
        ecap::fill_deltas(*columns.mutable_frame_delta(), names_, &NameRow::frame);
        ecap::fill_column(*columns.mutable_function(), names_, &NameRow::function);
        ecap::fill_column(*columns.mutable_line(), names_, &NameRow::line);
        names_.clear();
    }
}

void SegmentTables::flush_series(ecap::pb::Chunk& chunk) {
    for (auto& [type, rows] : series_) {
        if (rows.empty()) {
            continue;
        }
        ecap::merge_rows(rows);
        if (is_counter(*type)) {
            ecap::fill_counted(chunk, type->name, rows);
        } else {
            ecap::fill_series(chunk, series_of(*type), rows);
        }
        rows.clear();
    }
    if (!ended_.empty()) {
        ecap::fill_ended_waits(chunk, std::exchange(ended_, {}));
    }
    series_rows_ = 0;
}

void SegmentTables::flush(ecap::pb::Chunk& chunk) {
    for (Series& series : series_) {
        for (ecap::SeriesRow& row : series.rows) {
            take_newest_names(row);
        }
    }
    for (ecap::EndedWaitRow& row : ended_) {
        take_newest_names(row.waiter);
        take_newest_names(row.waker);
    }
    if (kept_) {
        kept_->rows->MergeFrom(*rows_);
    }
    chunk.Swap(rows_.get());
    rows_->Clear();
    ecap::pb::FirstIds& first = *chunk.mutable_first_ids();
    first.set_module(flushed_.modules + 1);
    first.set_process(flushed_.processes + 1);
    first.set_thread(flushed_.threads + 1);
    first.set_function(flushed_.functions + 1);
    first.set_frame(flushed_.frames + 1);
    first.set_node(flushed_.nodes + 1);
    flush_stacks(chunk);
    flush_series(chunk);
    flushed_ = counts();
}

}  // namespace erecord
