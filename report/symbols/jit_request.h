#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "format/base/perf_map_line.h"
#include "report/symbols/module_user.h"

namespace ereport {

// Of what a capture calls a JIT frame.
inline bool is_jit_name(std::string_view carried) {
    return !carried.empty() && carried != ecap::kUnknownJitCode;
}

// The sampled JIT code of one process. The names must outlive it.
struct JitRequest {
    const ModuleUser* user = nullptr;
    std::set<uint64_t> unnamed;
    std::map<uint64_t, std::string_view> named;

    void add(uint64_t address, std::string_view carried) {
        if (is_jit_name(carried)) {
            named.emplace(address, carried);
        } else {
            unnamed.insert(address);
        }
    }
};

// By the id of its module.
using JitRequests = std::map<uint32_t, JitRequest>;

// What perf maps say of a request's unnamed addresses.
struct JitNames {
    std::string symbol_file;
    std::map<uint64_t, std::string> names;
};

}  // namespace ereport
