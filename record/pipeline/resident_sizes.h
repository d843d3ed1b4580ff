#pragma once

#include <map>
#include <memory>

#include "record/aggregate/aggregator.h"
#include "record/process/host.h"
#include "record/process/process_table.h"

namespace erecord {

// Reads how much memory the targets have, a bounded number of them in each period.
class ResidentSizes {
public:
    // `aggregator` takes what has changed.
    void read(const ProcessTable& processes, Host& host, Aggregator& aggregator);
    void end_segment() { written_.clear(); }

private:
    struct Written {
        std::shared_ptr<Process> process;
        uint32_t row = 0;
        uint64_t bytes = 0;
    };

    // By serial.
    std::map<uint64_t, Written> written_;
};

}  // namespace erecord
