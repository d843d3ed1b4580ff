#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <vector>

#include "format/elf/module.h"
#include "report/fleet/read/sample_reader.h"
#include "report/profile/node_table.h"

namespace ereport::fleet {

// The stacks that came back, each fetched once whichever shards have it. Its own ids count from 1.
class StackStore {
public:
    struct Stack {
        // Nodes.
        uint32_t user = 0;
        uint32_t kernel = 0;
        uint32_t interpreter = 0;
        uint32_t ending = 0;
        uint32_t interpreter_ending = 0;
    };

    // Throws Error unless it finds all that the answers refer to.
    void fetch(Server& shard, const ShardAnswers& answers);

    const Stack& stack(const StackId& id) const { return stacks_.at(id); }
    const NodeTable& nodes() const { return nodes_; }
    const std::vector<FrameRow>& frames() const { return frames_; }
    const ecap::Module& module(uint64_t id) const { return modules_.at(id); }

private:
    // The nodes of the last path of its kind. The next mostly starts alike.
    struct Trail {
        std::vector<uint64_t> frames;
        std::vector<uint32_t> nodes;
    };

    void fetch_stacks(Server& shard, const ShardAnswers& answers);
    uint32_t add_path(const std::vector<uint64_t>& frames, Trail& trail);
    void fetch_frames(Server& shard, size_t first);
    void fetch_modules(Server& shard, const ShardAnswers& answers, size_t first_frame);

    tsl::robin_map<StackId, Stack, BytesHash> stacks_{{StackId(), Stack()}};
    NodeTable nodes_;
    tsl::robin_map<uint64_t, uint32_t, BytesHash> frame_numbers_;
    std::vector<FrameRow> frames_{FrameRow()};
    std::map<uint64_t, ecap::Module> modules_{{0, {}}};
};

}  // namespace ereport::fleet
