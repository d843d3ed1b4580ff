#pragma once

#include <cstdint>

#include "record/process/binary_cache.h"
#include "record/process/process.h"

namespace erecord {

// A process's code as it was at one moment.
class CodeView {
public:
    CodeView(const Process& process, uint64_t time_ns, BinaryCache& binaries)
        : process_(process), time_ns_(time_ns), binaries_(binaries) {}

    const Mapping* find(uint64_t address) {
        if (last_ && last_->contains(address)) {
            return last_;
        }
        return last_ = process_.space.find(address, time_ns_);
    }

    // Null for code that has no file, or whose file cannot be read.
    UnwindTable* table(const Mapping& mapping) { return binaries_.unwind_table(process_, mapping); }

private:
    const Process& process_;
    uint64_t time_ns_;
    BinaryCache& binaries_;
    const Mapping* last_ = nullptr;
};

}  // namespace erecord
