#pragma once

#include <map>
#include <memory>
#include <vector>

#include "record/model/heap_prober.h"
#include "record/process/binary.h"
#include "record/process/host.h"
#include "record/process/process.h"
#include "record/stack/runtime/runtime.h"

namespace erecord {

// Finds, in the files that processes map, where their heaps can be probed.
class HeapFinder {
public:
    // What it refers to must outlive it. `arch` is the machine's.
    HeapFinder(std::vector<std::shared_ptr<const Runtime>> runtimes, const Arch& arch, Host& host,
               HeapProber& prober)
        : runtimes_(std::move(runtimes)), arch_(arch), host_(host), prober_(prober) {}

    // Probes a file before the process maps it. A `pid` of 0 stands for all that will.
    void foresee(const std::string& path, uint32_t pid);

    void on_fork(const Process& parent, const Process& child);
    // Of a file.
    void on_mapping(const Process& process, const Mapping& mapping);
    void on_end(const Process& process);
    // Those that `on_end` would hear of only after the recording.
    void tell_last_ends();
    // Tells the prober what has changed. Not at each mapping, as the sampler's may come last.
    void publish(uint64_t now_ns);
    // When a change that is held back is due.
    uint64_t next_look_ns() const { return next_look_ns_; }

    // Whether the byte before that place may be a breakpoint on an allocator.
    bool follows_probe(const Process& process, const Mapping& mapping, uint64_t address) const;
    // Null where the process has none.
    const Binary* sampler_of(const Process& process) const;

private:
    struct Found {
        std::weak_ptr<Binary> binary;
        std::shared_ptr<const ProbedFile> sampler, allocator, collector;
        const char* remark = nullptr;
        decltype(CollectedHeap::read_earlier) read_earlier = nullptr;
    };
    struct Heap {
        ProbePlan plan;
        // Null for one that is foreseen.
        const Process* process = nullptr;
        const Binary* sampler = nullptr;
        // Where its loader has a malloc, as musl's does, the sampler is mapped after that.
        uint64_t awaits_sampler_until_ns = 0;
        bool has_loader = false;
        // Its malloc comes before the sampler's.
        bool has_own_allocator = false;
        bool is_published = false;
        bool is_known_to_lack_probes = false;

        bool has_probed_allocators() const { return !plan.sampler || has_own_allocator; }
    };

    Found examine(const ElfImage& image, const std::string& path, bool is_program) const;
    void add(const Found& found, bool is_program, Heap& heap);
    void take_up_earlier(const Found& found, const Process& process, const Mapping& mapping);
    void publish(Heap& heap);

    std::vector<std::shared_ptr<const Runtime>> runtimes_;
    const Arch& arch_;
    Host& host_;
    HeapProber& prober_;
    std::map<const Binary*, Found> found_;
    // By the serial of the process.
    std::map<uint64_t, Heap> heaps_;
    bool is_sampler_preloaded_ = false;
    uint64_t next_look_ns_ = kForever;
};

}  // namespace erecord
