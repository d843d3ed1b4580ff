#pragma once

#include <tsl/robin_set.h>

#include <cstdint>

#include "report/fleet/rows.h"
#include "report/fleet/table_writer.h"
#include "report/profile/table.h"

namespace ereport::fleet {

// The rows that this process has sent to a shard lately. One that it has forgotten is sent again,
// and the engine drops the repeat.
class SentRows {
public:
    // Notes it. `day` is until when the row is kept.
    bool is_new(const StackId& id, uint32_t day);

private:
    using Ids = tsl::robin_set<StackId, BytesHash>;

    Ids newer_;
    Ids older_;
};

// The rows for one shard. What a row refers to is sent before it, and the segments last.
struct Batch {
    TableWriter<ModuleRow> modules;
    TableWriter<FrameRow> frames;
    TableWriter<StackRow> stacks;
    TableWriter<RecordingRow> recordings;
    TableWriter<ThreadRow> threads;
    TableWriter<SampleRow> samples;
    TableWriter<SegmentRow> segments;

    void send_to(Server& shard);
};

}  // namespace ereport::fleet
