#include "record/stack/runtime/go/go_heap.h"

#include <string_view>
#include <utility>

#include "format/elf/go/go_table.h"
#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/go/go_buckets.h"

namespace erecord::go {
namespace {

// Only entries are probed: Go moves stacks, and would not know another return address.
constexpr std::pair<std::string_view, HeapCall> kFunctions[] = {
    {"runtime.setprofilebucket", HeapCall::kCollectedSample},
    {"runtime.freeSpecial", HeapCall::kCollectedFree},
    {"runtime.gcSweep", HeapCall::kEndOfMarking},
};

constexpr const char* kNotSampled =
    "a Go heap is not seen, as its program does not sample it: that takes Go 1.18 or later, and an "
    "import of net/http/pprof or a use of runtime/pprof";
constexpr const char* kLags =
    "as in Go's own profile, a Go block is in `live` only once a whole collection has left it";
constexpr const char* kStripped =
    "a Go block is in `live` only once a whole collection has left it; of a stripped program, only "
    "new ones are seen, and sizes hold only if it leaves runtime.MemProfileRate alone";

}  // namespace

CollectedHeap find_sampled_heap(const ElfCode& file, const std::string& version) {
    const auto table = ecap::GoTable::open(file.elf);
    if (!table) {
        return {};
    }
    // The linker switches the sampling off where these are unreachable.
    const bool has_profiler = table->runtime_function("runtime.memProfileInternal") ||
                              table->runtime_function("runtime.MemProfile");
    CollectedHeap heap{.remark = kLags, .read_earlier = read_buckets};
    for (const auto& [name, call] : kFunctions) {
        const std::optional<ecap::ElfAddress> entry = table->runtime_function(name);
        if (!entry || !has_profiler || version.empty()) {
            return {.remark = kNotSampled};
        }
        heap.probes.push_back({ecap::raw(*entry), call, true});
    }
    // Only runtime.GC calls it.
    if (const auto entry = table->runtime_function("runtime.mProf_PostSweep")) {
        heap.probes.push_back({ecap::raw(*entry), HeapCall::kEndOfSweeping, true});
    }
    if (const auto rate = find_symbol(file.view, "runtime.MemProfileRate")) {
        heap.interval_distance = static_cast<int64_t>(rate->address - heap.probes[0].file_offset);
    } else {
        heap.remark = kStripped;
    }
    return heap;
}

}  // namespace erecord::go
