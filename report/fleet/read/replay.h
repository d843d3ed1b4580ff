#pragma once

#include <functional>

#include "format/capture/segment.h"
#include "report/fleet/read/stack_store.h"

namespace ereport::fleet {

// Hands over a shard's answers as segments, in an order that leaves each recording's last one last.
void replay(const Selection& selection, const ShardAnswers& answers, const StackStore& store,
            const std::function<void(const ecap::Segment&)>& on_segment);

}  // namespace ereport::fleet
