#pragma once

#include <vector>

#include "format/capture/columns.h"
#include "format/capture/wait_end.h"

namespace ecap {

// A row of EndedWaits, on its way into a chunk.
struct EndedWaitRow {
    SeriesRow waiter;
    // Only its thread and its stacks.
    SeriesRow waker;
    WaitEnd end;
};

// Merges equal rows, and writes them.
void fill_ended_waits(pb::Chunk& chunk, std::vector<EndedWaitRow> rows);

}  // namespace ecap
