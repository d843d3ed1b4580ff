#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "format/capture/segment.h"

namespace ereport {

// A process that was sampled in a module. For JIT code it is the only one.
struct ModuleUser {
    static constexpr uint64_t kPageBytes = 4096;

    bool is_known = false;
    uint64_t recording_id = 0;
    uint64_t serial = 0;
    uint32_t pid = 0;
    std::string name;
    std::string executable;
    std::string container_id;
    std::string host;
    std::string kernel_release;
    // When erecord started it or an ancestor. 0 where it may have run before the recording.
    uint64_t launched_unix_ns = 0;
    bool is_redacted = false;
    // perf recorded it.
    bool is_imported = false;

    // Of JIT code: the starts of its sampled pages, and the names of the files that call it and of
    // those that its process was sampled in.
    std::set<uint64_t> pages;
    std::set<std::string> callers;
    std::set<std::string> neighbours;
};

// Adds what a segment tells to `users`, which grows as needed. `place_of_module` has, for each of
// the segment's modules, its index there.
void note_module_users(const ecap::Segment& segment, std::span<const uint32_t> place_of_module,
                       std::vector<ModuleUser>& users);

// Whether it stands for all the code without a file in one process.
inline bool is_jit_code(const ecap::Module& module) {
    return module.kind == ecap::ModuleKind::kAnonymous && module.path.starts_with("[jit:");
}

}  // namespace ereport
