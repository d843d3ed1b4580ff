#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <span>
#include <vector>

#include "record/model/kernel_walker.h"
#include "record/model/mapping.h"
#include "record/model/placed_event.h"
#include "record/process/binary.h"
#include "record/process/host.h"
#include "record/process/process.h"
#include "record/stack/look_schedule.h"
#include "record/stack/process_state.h"
#include "record/stack/registry.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/runtime/runtime_warnings.h"
#include "record/stack/runtime/target_memory.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord {

// Finds the runtimes in what processes map, and attaches to them.
class RuntimeTracker {
public:
    // What it refers to must outlive it. `walker` may be null.
    RuntimeTracker(const Registry& registry, Host& host, SourceWalker* walker, TargetMemory& memory,
                   NameCache& names, RuntimeWarnings& warnings);

    void on_fork(const Process& parent, const Process& child);
    // Of a file.
    void on_mapping(const Process& process, const Mapping& mapping);
    // Unwinding has opened these frames' files again, if that could be done.
    void examine_again(const PlacedEvent& event, std::span<const UserFrame> frames);

    void forget_closed_files();
    LookSchedule& looks() { return looks_; }

private:
    struct Found {
        const Runtime* runtime;
        Recognition recognition;
    };
    struct Examined {
        std::weak_ptr<Binary> binary;
        std::vector<Found> runtimes;
    };

    // Null where the file cannot be read now. It lasts until the next call.
    const Examined* examine(const std::shared_ptr<Binary>& binary);
    void adopt_runtimes(const Process& process, const Mapping& mapping);
    void adopt(const Process& process, const Mapping& mapping, const Found& found);
    bool make_way(const Process& process, const LoadedRuntime& newcomer);
    void attach(const Process& process, LoadedRuntime loaded, bool is_forked);

    const Registry& registry_;
    Host& host_;
    SourceWalker* walker_;
    TargetMemory& memory_;
    NameCache& names_;
    RuntimeWarnings& warnings_;
    tsl::robin_map<const Binary*, Examined> examined_;
    uint64_t last_serial_ = 0;
    LookSchedule looks_;
};

}  // namespace erecord
