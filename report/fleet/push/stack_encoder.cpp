#include "report/fleet/push/stack_encoder.h"

#include <algorithm>
#include <span>

#include "format/base/text.h"
#include "format/capture.pb.h"
#include "format/capture/module_row.h"
#include "report/fleet/push/content_id.h"
#include "report/profile/frame_identity.h"

namespace ereport::fleet {
namespace {

using ecap::Segment;

// Ids that start alike are stored together, so a query for one program's stacks reads few others.
constexpr uint32_t kRootFrames = 6;

// A runtime's stubs are known by their names, so that its stacks are the same on all hosts.
bool is_of_one_process(const ecap::Module& module) {
    return module.kind == ecap::ModuleKind::kAnonymous && !module.path.ends_with(" stubs]");
}

}  // namespace

StackEncoder::StackEncoder(const Segment& segment, uint32_t last_day, SentRows& sent, Batch& batch)
    : segment_(segment),
      last_day_(last_day),
      sent_(sent),
      batch_(batch),
      modules_(segment.modules.size()),
      frames_(segment.frames.size()),
      paths_(segment.nodes.size()) {
    // Also those in no stack, which may bring the names for an earlier segment's.
    for (size_t id = 1; id < frames_.size(); ++id) {
        frames_[id] = add_frame(segment.frames[id]);
    }
    for (size_t id = 1; id < paths_.size(); ++id) {
        const Path& parent = paths_[segment.nodes[id].parent];
        const std::array parts{parent.hash[0], parent.hash[1], frames_[segment.nodes[id].frame]};
        const StackId hash = hash_of(&parts, sizeof parts);
        paths_[id] = {
            hash, parent.depth < kRootFrames ? static_cast<uint32_t>(hash[0]) : parent.root_hash,
            parent.depth + 1};
    }
}

uint64_t StackEncoder::module_id(uint32_t row) {
    const ecap::Module& module = segment_.modules[row];
    // A blank row is one that damage took.
    if (modules_[row] != 0 || module == segment_.modules[0]) {
        return modules_[row];
    }
    // Protocol Buffers do not promise to encode alike in each release.
    const ecap::ElfIdentity& identity = module.identity;
    const uint64_t id = content_id(
        module.kind, module.path, identity.build_id, identity.go_build_id, identity.content_hash,
        module.segments, module.image, is_of_one_process(module) ? segment_.recording_id : 0);
    if (sent_.is_new({id}, last_day_)) {
        ecap::pb::Module encoded;
        to_proto(module, encoded);
        batch_.modules.add({id, module.path, ecap::to_hex(identity.build_id),
                            encoded.SerializeAsString(), last_day_});
    }
    return modules_[row] = id;
}

void StackEncoder::put_names(const Segment::Frame& frame, FrameRow& row) const {
    const auto chain = std::span(segment_.names).subspan(frame.first_name, frame.name_count);
    const auto lacks_name = [&](const Segment::Name& level) {
        const Segment::Function& function = segment_.functions[level.function];
        return function.name.empty() && function.mangled.empty();
    };
    if (chain.empty() || std::ranges::any_of(chain, lacks_name)) {
        return;
    }
    for (const Segment::Name& level : chain) {
        const Segment::Function& function = segment_.functions[level.function];
        row.names.push_back(function.name);
        row.mangled_names.push_back(function.mangled);
        row.files.push_back(function.file);
        row.start_lines.push_back(function.start_line);
        row.lines.push_back(level.line);
    }
    row.naming = content_id(row.names, row.mangled_names, row.files, row.start_lines, row.lines);
    row.seen_ns = segment_.origin.start_unix_ns + segment_.end_ns;
}

uint64_t StackEncoder::add_frame(const Segment::Frame& frame) {
    const ecap::Module& module = segment_.modules[frame.module];
    FrameRow row{.module = module_id(frame.module),
                 .address = frame.address,
                 .flags = frame.flags,
                 .function_distance = frame.function_distance,
                 .last_day = last_day_};
    put_names(frame, row);
    const auto add_known_by = [&](uint64_t naming) {
        const std::array<uint64_t, 5> parts{row.module, row.address, row.flags,
                                            static_cast<uint32_t>(row.function_distance), naming};
        row.frame = hash_of(&parts, sizeof parts).front();
        send(row);
        return row.frame;
    };
    const bool is_anonymous = module.kind == ecap::ModuleKind::kAnonymous;
    if (row.naming == 0 || (has_stable_addresses(module) && !is_anonymous)) {
        return add_known_by(0);
    }
    if (is_of_one_process(module)) {
        // A JIT reuses its addresses, so this row only lends the name to segments that have none.
        add_known_by(0);
    } else if (!has_file_offsets(module)) {
        row.address = is_anonymous ? row.naming : 0;
    }
    return add_known_by(row.naming);
}

void StackEncoder::send(const FrameRow& row) {
    if (sent_.is_new({row.frame, row.naming}, last_day_)) {
        batch_.frames.add(row);
    }
}

std::vector<uint64_t> StackEncoder::frames_of(uint32_t node) const {
    std::vector<uint64_t> frames(paths_[node].depth);
    for (auto frame = frames.rbegin(); frame != frames.rend();
         ++frame, node = segment_.nodes[node].parent) {
        *frame = frames_[segment_.nodes[node].frame];
    }
    return frames;
}

StackId StackEncoder::stack_id(const Segment::Sample& row) {
    const Path& user = paths_[row.user_stack];
    const Path& interpreted = paths_[row.interpreter_stack];
    const std::array parts{user.hash, paths_[row.kernel_stack].hash, interpreted.hash,
                           StackId{row.ending, row.interpreter_ending}};
    StackId id = hash_of(&parts, sizeof parts);
    // The engine sorts by the low bytes first.
    id[0] = id[0] << 32 | (user.root_hash ^ interpreted.root_hash);
    if (sent_.is_new(id, last_day_)) {
        batch_.stacks.add({id, frames_of(row.user_stack), frames_of(row.kernel_stack),
                           frames_of(row.interpreter_stack), row.ending, row.interpreter_ending,
                           last_day_});
    }
    return id;
}

}  // namespace ereport::fleet
