#pragma once

#include <map>
#include <memory>

#include "record/model/frame.h"
#include "record/model/mapping.h"
#include "record/process/host.h"
#include "record/process/process.h"

namespace erecord {

// Where one process's files have their variables, so that a lock among them can be named.
class LockPlaces {
public:
    struct Place {
        Frame frame;
        // Null for a lock that is no global.
        std::shared_ptr<Binary> binary;
    };

    void on_mapping(const Mapping& mapping);
    Place find(uint64_t address, bool is_runtime_lock, const Process& process, Host& host);

private:
    struct Variables {
        uint64_t start = 0;
        uint64_t load_bias = 0;
        std::shared_ptr<Binary> binary;
        uint64_t next_check_ns = 0;
    };

    static bool was_unloaded(Variables& variables, const Process& process, Host& host);

    // By their end.
    std::map<uint64_t, Variables> variables_;
};

}  // namespace erecord
