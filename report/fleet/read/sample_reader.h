#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/fleet/fleet.h"
#include "report/fleet/read/selection.h"

namespace ereport::fleet {

// What a report wants of every shard.
struct Question {
    // With its event chosen, and its filter's times set.
    const LoadOptions& options;
    Window window;
    Coverage coverage;
    Horizon horizon;
    // Lots stand in for the recordings of Detail.recording.
    bool has_lots = false;
};

// The merged rows of one query.
struct Answer {
    // Null for the rows of no event's own.
    const EventType* type = nullptr;
    bool is_resident = false;
    // The report would tell apart what their roll-up has merged.
    bool lacks_detail = false;
    std::vector<Measure> rows;
};

struct ShardAnswers {
    std::vector<Answer> answers;
    std::map<uint64_t, ThreadRow> threads;
    // Whether `prune` has taken something that the report would show.
    bool is_blurred = false;
};

// Has the engine filter and merge as much as leaves the report the same. Throws Error where a
// filter needs what `prune` has taken.
ShardAnswers read_samples(Server& shard, Selection& selection, const Question& question);

}  // namespace ereport::fleet
