#include "record/stack/heap/heap_finder.h"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>

#include "record/process/load_bias.h"
#include "record/stack/heap/allocator_probes.h"
#include "record/system/clock.h"
#include "record/system/files.h"

namespace erecord {
namespace {

// A program has mapped its C library by then.
constexpr uint64_t kLoadingNs = 500 * kMillisecond;

// Null for no probes, or where one is not in the file's code.
std::shared_ptr<const ProbedFile> place_in_file(std::vector<Probe> probes, const ElfImage& image,
                                                const ecap::ElfView& view,
                                                int64_t interval_distance = 0) {
    for (Probe& probe : probes) {
        const auto code = std::ranges::find_if(view.segments(), [&](const ecap::ElfSegment& part) {
            return part.type == PT_LOAD && (part.flags & PF_X) &&
                   probe.file_offset - part.address < part.bytes.size();
        });
        if (code == view.segments().end()) {
            return nullptr;
        }
        probe.file_offset += code->offset - code->address;
    }
    if (probes.empty() || !image.is_intact()) {
        return nullptr;
    }
    std::ranges::stable_sort(probes, {}, &Probe::call);
    return std::make_shared<const ProbedFile>(ProbedFile{
        ecap::UniqueFd(::fcntl(image.descriptor(), F_DUPFD_CLOEXEC, 0)), image.version().device,
        image.version().inode, std::move(probes), interval_distance});
}

}  // namespace

HeapFinder::Found HeapFinder::examine(const ElfImage& image, const std::string& path,
                                      bool is_program) const {
    Found found;
    const ecap::ElfView view(image.elf());
    if (view.machine() != arch_.elf_machine || view.pointer_size() != arch_.word_bytes) {
        return found;
    }
    const ElfCode file{image.elf(), view, arch_, path};
    found.sampler = place_in_file(find_sampler_probes(file), image, view);
    if (!found.sampler) {
        found.allocator = place_in_file(find_allocator_probes(file, is_program), image, view);
    }
    for (const auto& runtime : runtimes_) {
        if (CollectedHeap heap = runtime->find_heap(file); heap.remark || !heap.probes.empty()) {
            found.collector =
                place_in_file(std::move(heap.probes), image, view, heap.interval_distance);
            found.remark = heap.remark;
            found.read_earlier = heap.read_earlier;
        }
    }
    image.release_pages();
    return found;
}

void HeapFinder::add(const Found& found, bool is_program, Heap& heap) {
    ProbePlan& plan = heap.plan;
    if (found.remark) {
        prober_.remark("collected_heap", found.remark);
        heap.is_known_to_lack_probes = true;
    }
    if (found.sampler && !plan.sampler) {
        plan.sampler = found.sampler;
        heap.sampler = found.binary.lock().get();
        heap.is_published = false;
    }
    if (found.allocator && std::ranges::count(plan.allocators, found.allocator) == 0) {
        plan.allocators.push_back(found.allocator);
        heap.has_own_allocator |= is_program;
        heap.is_published = false;
    }
    if (found.collector && !plan.collector) {
        plan.collector = found.collector;
        heap.is_published = false;
    }
}

void HeapFinder::foresee(const std::string& path, uint32_t pid) {
    ecap::UniqueFd file = open_file(path, O_RDONLY | O_NONBLOCK);
    struct stat status {};
    if (::fstat(file.get(), &status) != 0) {
        return;
    }
    if (const auto image = ElfImage::map(std::move(file), FileVersion::of(status))) {
        Heap heap{{.pid = pid}};
        add(examine(*image, path, true), true, heap);
        is_sampler_preloaded_ |= pid == 0 && heap.plan.sampler;
        publish(heap);
    }
}

void HeapFinder::on_fork(const Process& parent, const Process& child) {
    if (const auto known = heaps_.find(parent.serial); known != heaps_.end()) {
        Heap& heap = heaps_[child.serial] = known->second;
        heap.process = &child;
        heap.plan.parent_pid = parent.pid;
        heap.plan.began_ns = child.began_ns;
        heap.is_published = false;
    }
}

void HeapFinder::on_mapping(const Process& process, const Mapping& mapping) {
    const std::shared_ptr<Binary>& binary = mapping.binary;
    const bool is_program = binary == process.executable;
    Found& found = found_[binary.get()];
    if (found.binary.expired() && binary->image() && binary->image()->descriptor() >= 0) {
        found = examine(*binary->image(), binary->description().path, is_program);
        found.binary = binary;
    }
    Heap& heap = heaps_[process.serial];
    heap.process = &process;
    heap.plan.began_ns = process.snapshot_ns == 0 ? process.began_ns : heap.plan.began_ns;
    const bool is_loader = !is_program && !std::exchange(heap.has_loader, true);
    if (is_loader && found.allocator && is_sampler_preloaded_) {
        heap.awaits_sampler_until_ns = heap.plan.began_ns + kLoadingNs;
    }
    if (!found.binary.expired()) {
        if (found.collector && !heap.plan.collector && mapping.snapshot_ns != 0) {
            take_up_earlier(found, process, mapping);
        }
        add(found, is_program, heap);
    }
}

void HeapFinder::take_up_earlier(const Found& found, const Process& process,
                                 const Mapping& mapping) {
    const ElfImage* image = mapping.binary->image();
    const std::optional<uint64_t> load_bias = load_bias_of(mapping);
    if (!image || !load_bias || !found.read_earlier) {
        return;
    }
    const ecap::ElfView view(image->elf());
    EarlierHeap heap =
        found.read_earlier({image->elf(), view, arch_, mapping.binary->description().path},
                           *load_bias, *host_.open_memory(process.pid, process.pid));
    image->release_pages();
    heap.pid = process.pid;
    heap.name = host_.thread_name(process.pid).value_or("");
    heap.time_ns = host_.now_ns();
    prober_.take_up(std::move(heap));
}

void HeapFinder::on_end(const Process& process) {
    // Even a brief one has cost what its parent must answer for.
    if (const auto heap = heaps_.find(process.serial); heap != heaps_.end()) {
        if (!heap->second.is_published) {
            publish(heap->second);
        }
        heaps_.erase(heap);
    }
    const bool has_executed =
        std::any_of(heaps_.upper_bound(process.serial), heaps_.end(), [&](const auto& entry) {
            const Process& later = *entry.second.process;
            return later.pid == process.pid && later.began_ns == process.ended_ns;
        });
    prober_.on_end({process.pid, process.start_time, process.exec_id, process.ended_ns,
                    has_executed ? ecap::ReleaseCause::kFreed : ecap::ReleaseCause::kProcessEnded});
}

void HeapFinder::tell_last_ends() {
    for (auto next = heaps_.begin(); next != heaps_.end();) {
        const Process& process = *(next++)->second.process;
        if (process.ended_ns != kForever) {
            on_end(process);
        }
    }
}

void HeapFinder::publish(Heap& heap) {
    ProbePlan plan = heap.plan;
    if (heap.process) {
        plan.pid = heap.process->pid;
        plan.serial = heap.process->serial;
        plan.ended_ns = heap.process->ended_ns;
    }
    if (!heap.has_probed_allocators()) {
        plan.allocators.clear();
    }
    prober_.probe(plan);
    heap.is_published = true;
}

void HeapFinder::publish(uint64_t now_ns) {
    next_look_ns_ = kForever;
    // In the order of their serials, so that of two programs of one pid the later counts.
    for (auto& [serial, heap] : heaps_) {
        const ProbePlan& plan = heap.plan;
        if (!plan.sampler && now_ns < heap.awaits_sampler_until_ns) {
            next_look_ns_ = std::min(next_look_ns_, heap.awaits_sampler_until_ns);
        } else if (!heap.is_published) {
            publish(heap);
        }
        if (!plan.sampler && plan.allocators.empty() && !plan.collector &&
            now_ns > plan.began_ns + kLoadingNs &&
            !std::exchange(heap.is_known_to_lack_probes, true)) {
            prober_.remark("no_allocator",
                           "the allocations of some processes are missing, as no malloc was found "
                           "in them: a static program needs its symbols, and any must be 64-bit");
        }
    }
    std::erase_if(found_, [](const auto& entry) { return entry.second.binary.expired(); });
}

bool HeapFinder::follows_probe(const Process& process, const Mapping& mapping,
                               uint64_t address) const {
    const auto found = found_.find(mapping.binary.get());
    const auto heap = heaps_.find(process.serial);
    return found != found_.end() && found->second.allocator && heap != heaps_.end() &&
           heap->second.has_probed_allocators() &&
           std::ranges::count(found->second.allocator->probes,
                              ecap::raw(mapping.to_file_offset(address - 1)),
                              &Probe::file_offset) != 0;
}

const Binary* HeapFinder::sampler_of(const Process& process) const {
    const auto heap = heaps_.find(process.serial);
    return heap != heaps_.end() ? heap->second.sampler : nullptr;
}

}  // namespace erecord
