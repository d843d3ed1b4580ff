#include "record/source/bpf/alloc/alloc_object.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "record/source/bpf/alloc/alloc.h"
#include "record/source/bpf/kernel_features.h"
#include "record/source/bpf/skeleton.h"

namespace erecord {
namespace {

// Beyond one for each CPU, for the threads that are preempted in the middle of a sample.
constexpr uint32_t kSpareScratch = 30;
// Threads that are inside the allocator at one time.
constexpr uint32_t kOpenCalls = 8192;

settings choose_settings(settings config) {
    config.event = series_of(kAllocMaker.type);
    // Each sample has a block of its own, so none is only counted.
    config.timeline = config.holds_scratch = true;
    return config;
}

}  // namespace

AllocObject::AllocObject(const BpfPrograms& programs, const MapSizes& sizes)
    : AllocObject(programs, sizes, choose_settings(programs.config())) {}

AllocObject::AllocObject(const BpfPrograms& programs, const MapSizes& sizes, const settings& config)
    : BpfObject(of_event(kAllocMaker.type.name, *programs.object().obj, config)),
      config_(config),
      attach_type_(attach_type_for_sets()) {
    const uint32_t cpus = bpf_map__max_entries(&map("stats"));
    const uint32_t places = cpus + kSpareScratch;
    for (const char* name : {"scratch", "stats", "scratch_holders", "free_scratch"}) {
        bpf_map__set_max_entries(&map(name), places);
    }
    bpf_map__set_max_entries(&map("heap_by_cpu"), cpus);
    bpf_map__set_max_entries(&map("blocks"), sizes.blocks);
    bpf_map__set_max_entries(&map("open_calls"), kOpenCalls + 256 * cpus);
    bpf_map__set_max_entries(&map("probed"), most_processes());
    for (bpf_program* each = nullptr; (each = bpf_object__next_program(&get(), each));) {
        bpf_program__set_expected_attach_type(each, static_cast<bpf_attach_type>(attach_type_));
    }
    load();
    set_stage(get(), LAST_STAGE, program("last_stage"));
    set_stage(get(), FIRST_STAGE, program("on_probe"));
    for (uint32_t place = 0; place < places; ++place) {
        if (bpf_map_update_elem(map_fd("free_scratch"), nullptr, &place, BPF_ANY) != 0) {
            fail_to("set up", errno);
        }
    }
}

int AllocObject::map_fd(const char* name) const {
    return bpf_map__fd(&map(name));
}

// Without sets, taking one process's probes out takes seconds.
size_t AllocObject::most_processes() const {
    return attach_type_ != 0 ? 1024 : 32;
}

Uprobes AllocObject::make_uprobes() const {
    const bool has_cookies = !kernel_features().is_old();
#define PROGRAM_OF(name) bpf_program__fd(&program(has_cookies ? "on_probe" : "on_" #name)),
    return {{FOR_EACH_HEAP_CALL(PROGRAM_OF)}, has_cookies, attach_type_ != 0};
}

}  // namespace erecord
