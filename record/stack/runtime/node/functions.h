#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/node/objects.h"

namespace erecord::node {

struct Script {
    std::string file;
    int32_t first_line = 1;
    // Where each line ends. Empty where the source is not in the heap.
    std::vector<uint32_t> line_ends;

    // Of a position that counts characters. 0 where it has none.
    uint32_t line_of(int64_t position) const;
};

struct Function {
    // It has no line.
    const NamedFrame* name = nullptr;
    const Script* script = nullptr;
};

// The functions and scripts of one isolate. `shared` is a SharedFunctionInfo throughout.
class Functions {
public:
    explicit Functions(NameCache& names) : names_(names) {}

    // No other function of the isolate has ever had it.
    static std::optional<uint64_t> identity_of(Objects& objects, Tagged shared);
    // As V8's profiler has it, and empty where it has none.
    static std::optional<std::string> name_of(Objects& objects, Tagged shared);

    // It lasts until `clear`.
    std::optional<Function> read(Objects& objects, Tagged shared);
    // After a job that a collection has crossed, as that may have read anything.
    void forget_job();
    void end_job() { new_functions_.clear(), new_scripts_.clear(); }
    void clear();

private:
    const Script* read_script(Objects& objects, Tagged script);

    NameCache& names_;
    std::map<uint64_t, Function> functions_;
    std::map<uint32_t, Script> scripts_;
    std::vector<uint64_t> new_functions_;
    std::vector<uint32_t> new_scripts_;
};

}  // namespace erecord::node
