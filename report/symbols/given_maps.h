#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/symbols/file_tree.h"
#include "report/symbols/module_user.h"
#include "report/symbols/perf_map.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

// The perf maps of --symbols. A pid is all that a map says of its process, and pids repeat. So a
// map is used only where the addresses fit too, and fit no other process.
class GivenMaps {
public:
    explicit GivenMaps(const std::vector<FileTree::PerfMapPath>& paths);

    // As Symbolizer::name_jit_code.
    std::map<uint32_t, JitNames> name(const JitRequests& requests);
    // Of the maps that have named nothing so far, or less than they cover.
    std::vector<Warning> warnings() const;

private:
    struct Map {
        FileTree::PerfMapPath file;
        // Read when a process has its pid.
        std::optional<PerfMap> contents;
        uint64_t modified_unix_ns = 0;
        std::optional<ModuleUser> owner;
        bool fits_several = false;
        bool has_named = false;
        std::optional<Warning> why_unused;
        std::set<uint64_t> reused_addresses;
        bool misses_last_line = false;

        const PerfMap& read();
        bool fits(const JitRequest& request);
        void claim(const ModuleUser& user);
        void add_warnings(std::vector<Warning>& warnings) const;
    };

    static JitNames name_from(std::span<Map* const> maps, const JitRequest& request);
    Warning about_other_pids(std::span<const std::string_view> names) const;

    std::vector<Map> maps_;
    std::set<uint32_t> jit_pids_;
};

}  // namespace ereport
