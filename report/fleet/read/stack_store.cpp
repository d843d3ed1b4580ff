#include "report/fleet/read/stack_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "format/capture.pb.h"
#include "format/capture/module_row.h"
#include "report/profile/frame_identity.h"

namespace ereport::fleet {
namespace {

// A row may come more than once, until the engine has merged its copies.
template <typename Row, typename Ids, typename OnRow>
void look_up(Server& shard, std::string_view column, const Ids& ids, OnRow on_row) {
    if (!ids.empty()) {
        shard.for_each<Row>(fmt::format("SELECT {} FROM {} WHERE {} IN (SELECT id FROM given)",
                                        column_list<Row>(), Row::kTable, column),
                            Given::of_ids(ids), on_row);
    }
}

auto rank_of(const FrameRow& row) {
    const int worth =
        row.names.empty() ? 0 : worth_of_name(row.names.front(), !row.files.at(0).empty());
    return std::tuple(worth, row.seen_ns, row.naming);
}

}  // namespace

void StackStore::fetch(Server& shard, const ShardAnswers& answers) {
    const size_t first_frame = frames_.size();
    fetch_stacks(shard, answers);
    fetch_frames(shard, first_frame);
    fetch_modules(shard, answers, first_frame);
}

void StackStore::fetch_stacks(Server& shard, const ShardAnswers& answers) {
    std::vector<StackId> ids;
    for (const Answer& answer : answers.answers) {
        for (const Measure& row : answer.rows) {
            for (const StackId* id : {&row.stack, &row.waker_stack, &row.lock_stack}) {
                if (*id != StackId() && !stacks_.contains(*id)) {
                    ids.push_back(*id);
                }
            }
        }
    }
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    const size_t expected = stacks_.size() + ids.size();
    std::array<Trail, 3> trails;
    look_up<StackRow>(shard, "stack", ids, [&](const StackRow& row) {
        stacks_[row.stack] = {
            add_path(row.user_frames, trails[0]), add_path(row.kernel_frames, trails[1]),
            add_path(row.interpreter_frames, trails[2]), row.ending, row.interpreter_ending};
    });
    if (stacks_.size() != expected) {
        throw_incomplete(shard, "stacks");
    }
}

uint32_t StackStore::add_path(const std::vector<uint64_t>& frames, Trail& trail) {
    if (frames.empty()) {
        return 0;
    }
    trail.nodes.resize(std::ranges::mismatch(frames, trail.frames).in1 - frames.begin());
    trail.frames = frames;
    while (trail.nodes.size() < frames.size()) {
        const uint64_t id = frames[trail.nodes.size()];
        const auto [found, is_new] = frame_numbers_.try_emplace(id, frames_.size());
        if (is_new) {
            frames_.push_back({.frame = id});
        }
        trail.nodes.push_back(
            nodes_.intern({trail.nodes.empty() ? 0 : trail.nodes.back(), found->second}));
    }
    return trail.nodes.back();
}

// Another shard may have a name for one that is known already, so those without are asked for too.
void StackStore::fetch_frames(Server& shard, size_t first) {
    std::vector<uint64_t> ids;
    for (size_t number = 1; number < frames_.size(); ++number) {
        if (number >= first || frames_[number].names.empty()) {
            ids.push_back(frames_[number].frame);
        }
    }
    look_up<FrameRow>(shard, "frame", ids, [&](const FrameRow& row) {
        if (FrameRow& best = frames_[frame_numbers_.at(row.frame)]; rank_of(row) >= rank_of(best)) {
            best = row;
        }
    });
    if (std::any_of(frames_.begin() + 1, frames_.end(),
                    [](const FrameRow& row) { return row.last_day == 0; })) {
        throw_incomplete(shard, "frames");
    }
}

void StackStore::fetch_modules(Server& shard, const ShardAnswers& answers, size_t first_frame) {
    std::set<uint64_t> ids;
    for (size_t number = first_frame; number < frames_.size(); ++number) {
        ids.insert(frames_[number].module);
    }
    for (const auto& [id, thread] : answers.threads) {
        ids.insert(thread.executable);
    }
    std::erase_if(ids, [this](uint64_t id) { return modules_.contains(id); });
    const size_t expected = modules_.size() + ids.size();
    look_up<ModuleRow>(shard, "module", ids, [&](const ModuleRow& row) {
        if (ecap::pb::Module encoded; encoded.ParseFromString(row.encoded)) {
            modules_.try_emplace(row.module, ecap::from_proto(encoded));
        }
    });
    if (modules_.size() != expected) {
        throw_incomplete(shard, "modules");
    }
}

}  // namespace ereport::fleet
