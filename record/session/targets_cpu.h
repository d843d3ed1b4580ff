#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "record/model/process_facts.h"
#include "record/system/cpu_time.h"

namespace erecord {

// The targets' CPU time since they were first seen, for a recording without the timer.
class TargetsCpu {
public:
    uint64_t read_ns(const std::vector<Sighting>& targets) {
        std::map<uint32_t, uint64_t> now;
        for (const Sighting& target : targets) {
            const uint64_t used_ns = now[target.pid] = cpu_time_ns(target.pid);
            const auto before = last_ns_.find(target.pid);
            total_ns_ += before != last_ns_.end() ? used_ns - std::min(before->second, used_ns) : 0;
        }
        last_ns_ = std::move(now);
        return total_ns_;
    }

private:
    std::map<uint32_t, uint64_t> last_ns_;
    uint64_t total_ns_ = 0;
};

}  // namespace erecord
