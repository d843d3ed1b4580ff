#include "report/fleet/push/batch.h"

#include <utility>

#include "report/fleet/terms.h"

namespace ereport::fleet {

bool SentRows::is_new(const StackId& id, uint32_t day) {
    constexpr size_t kMostIds = 250'000;
    const StackId key{id[0], id[1] + day};
    if (newer_.size() >= kMostIds) {
        std::swap(newer_, older_);
        newer_.clear();
    }
    return newer_.insert(key).second && !older_.contains(key);
}

void Batch::send_to(Server& shard) {
    modules.send_to(shard);
    frames.send_to(shard);
    stacks.send_to(shard);
    recordings.send_to(shard);
    threads.send_to(shard);
    samples.send_to(shard);
    // A prune may have dropped their samples meanwhile.
    segments.send_to(
        shard, fmt::format("intDiv(start_ns, {}) >= (SELECT max(first_detailed_day) FROM horizons)",
                           start_of_day(1)));
}

}  // namespace ereport::fleet
