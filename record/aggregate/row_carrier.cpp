#include "record/aggregate/row_carrier.h"

#include "format/capture.pb.h"

namespace erecord {
namespace {

template <typename Rows>
const auto& row_with_id(const Rows& rows, uint32_t id) {
    return rows.Get(static_cast<int>(id) - 1);
}

}  // namespace

RowCarrier::RowCarrier(const SegmentTables& from, SegmentTables& to)
    : from_(from),
      to_(to),
      modules_(from.modules_ + 1),
      processes_(from.processes_.size() + 1),
      frames_(from.frames_.size() + 1),
      nodes_(from.nodes_.size()),
      process_keys_(processes_.size()) {
    for (const auto& [key, id] : from.processes_) {
        process_keys_[id] = &key;
    }
}

uint32_t RowCarrier::module_id(uint32_t old) {
    if (old != 0 && modules_[old] == 0) {
        const ecap::pb::Module& row = row_with_id(from_.kept_->rows->modules(), old);
        uint32_t& id = modules_by_content_[row.SerializeAsString()];
        modules_[old] = id = id != 0 ? id : to_.add_module_row(row);
    }
    return modules_[old];
}

uint32_t RowCarrier::process_id(uint32_t old) {
    uint32_t& id = processes_[old];
    if (id == 0) {
        ecap::pb::Process row = row_with_id(from_.kept_->rows->processes(), old);
        row.set_executable(module_id(row.executable()));
        id = to_.add_process_row(*process_keys_[old], row);
        if (const auto runtimes = from_.runtimes_.find(old); runtimes != from_.runtimes_.end()) {
            to_.note_runtimes(id, runtimes->second);
        }
    }
    return id;
}

uint32_t RowCarrier::frame_id(uint32_t old) {
    if (frames_[old] != 0) {
        return frames_[old];
    }
    const SegmentTables::Kept& kept = *from_.kept_;
    SegmentTables::FrameKey key = from_.frames_[old - 1];
    key.module = module_id(key.module);
    std::vector<uint32_t> name;
    if (const auto named = kept.names.find(old); named != kept.names.end()) {
        for (const SegmentTables::NameRow& level : named->second) {
            const ecap::pb::Function& row = row_with_id(kept.rows->functions(), level.function);
            name.insert(name.end(),
                        {to_.function_id({row.name(), row.mangled(), row.file(), row.start_line()}),
                         level.line});
        }
    }
    uint32_t& id = frames_by_content_[{key.address, key.module, key.flags, name}];
    if (id == 0) {
        to_.frames_.push_back(key);
        id = to_.frames_.size();
        const auto chain = static_cast<uint32_t>(to_.names_.size());
        for (size_t level = 0; level < name.size(); level += 2) {
            to_.names_.push_back({id, name[level], name[level + 1], chain});
            to_.inlined_names_ += level != 0;
        }
        if (const auto inferred = kept.inferred.find(old); inferred != kept.inferred.end()) {
            to_.new_inferred_.emplace_back(id, inferred->second);
        }
    }
    return frames_[old] = id;
}

uint32_t RowCarrier::stack_id(uint32_t old) {
    std::vector<uint32_t> path;
    for (; old != 0 && nodes_[old] == 0; old = from_.nodes_[old].parent) {
        path.push_back(old);
    }
    uint32_t node = nodes_[old];
    for (; !path.empty(); path.pop_back()) {
        node = nodes_[path.back()] = to_.node_id(node, frame_id(from_.nodes_[path.back()].frame));
    }
    return node;
}

void RowCarrier::carry(ecap::SeriesRow& row) {
    const ecap::pb::Thread& thread = row_with_id(from_.kept_->rows->threads(), row.thread);
    ecap::Labels labels;
    for (const ecap::pb::Label& label : thread.labels()) {
        labels.emplace_back(label.key(), label.value());
    }
    row.thread = to_.thread_id(process_id(thread.process()), thread.tid(), thread.name(),
                               to_.labels_id(labels));
    for (uint32_t* stack : {&row.stacks.user, &row.stacks.kernel, &row.stacks.interpreter}) {
        *stack = stack_id(*stack);
    }
}

}  // namespace erecord
