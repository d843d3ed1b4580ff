#include "record/source/bpf/alloc/alloc.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <set>

#include "record/source/bpf/alloc/alloc_object.h"
#include "record/source/bpf/alloc/earlier_blocks.h"
#include "record/source/bpf/alloc/probed_processes.h"
#include "record/source/bpf/alloc/sampled_blocks.h"
#include "record/source/bpf/map_drainer.h"
#include "record/source/bpf/ring_records.h"
#include "record/system/clock.h"

namespace erecord {
namespace {

constexpr double kUsualMostPercent = 10;

// Of being sampled. Samplers draw exponential distances, and BPF keeps a share of what they pass.
double chance_of(const heap_note& note) {
    const auto as_double = [](uint64_t number) { return static_cast<double>(number); };
    const double first = note.first_interval
                             ? -std::expm1(-as_double(note.size) / as_double(note.first_interval))
                             : 1;
    return first * chance_of_keeping(note);
}

// Adds to a sample what its note says.
class NotedSample final : public EventSink {
public:
    NotedSample(const Measurement& noted, EventSink& sink) : noted_(noted), sink_(sink) {}

    void on_event(const RawEvent& event) override { sink_.on_event(amended(event)); }
    void on_count(const RawCount& count) override { sink_.on_count(amended(count)); }

private:
    template <typename Raw>
    Raw amended(Raw raw) const {
        raw.measured.count = noted_.count;
        raw.measured.values = noted_.values;
        raw.measured.block_id = noted_.block_id;
        raw.measured.awaits_confirmation = noted_.awaits_confirmation;
        return raw;
    }

    const Measurement& noted_;
    EventSink& sink_;
};

class Alloc final : public BpfEvent, HeapProber {
public:
    Alloc(const BpfPrograms& programs, const MapSizes& sizes, const SamplingSettings& sampling)
        : sizes_(sizes),
          interval_bytes_(sampling.alloc_interval_bytes),
          object_(programs, sizes),
          stats_(&object_.map("heap_by_cpu")),
          uprobes_(object_.make_uprobes()),
          processes_({interval_bytes_, sampling.max_overhead_percent.value_or(kUsualMostPercent),
                      object_.most_processes(), object_.map_fd("probed")},
                     uprobes_, remarks_),
          blocks_(sizes.blocks, [map = object_.map_fd("blocks")](
                                    const block_key& key) { bpf_map_delete_elem(map, &key); }),
          earlier_(sizes.blocks, blocks_),
          map_bytes_(memory_bytes(&object_.map("blocks")) +
                     memory_bytes(&object_.map("open_calls")) +
                     memory_bytes(&object_.map("scratch"))) {}

    std::vector<EventObject> objects() const override {
        return {{object_.get(), object_.program("last_stage"), object_.config()}};
    }
    HeapProber* prober() override { return this; }

    void probe(const ProbePlan& plan) override { processes_.plan(plan); }
    void take_up(EarlierHeap heap) override { earlier_.add(std::move(heap)); }
    void on_end(const EndOfProgram& end) override { ends_.push_back(end); }
    void remark(const char* reason, const char* text) override {
        add_remark(remarks_, reason, text);
    }

    void sample_on(int cpu) override {
        cpus_.insert(cpu);
        set_weight(weight_);
    }

    void set_weight(uint32_t weight) override {
        weight_ = weight;
        for (const int cpu : cpus_) {
            std::atomic_ref(stats_.entries()[cpu].interval).store(interval_bytes_ * weight);
        }
    }

    // Frees are followed to the end.
    void stop() override {
        set_weight(0);
        processes_.stop();
    }

    void on_record(const sample_header& header, EventSink& sink) override {
        if (header.type != RECORD_OWN) {
            return on_sample(header, sink);
        }
        const auto& note = *reinterpret_cast<const heap_note*>(&header + 1);
        if (note.kind <= NOTE_MAPPING) {
            notes_[header.tid] = note;
        } else {
            blocks_.apply(note, header.time_ns, sink);
        }
    }

    void after_drain(EventSink& sink) override {
        earlier_.pass_on(sink);
        // Or else what it had freed untold would count as held at its exit.
        if (!ends_.empty()) {
            make_up_for_untold(ends_.front().time_ns, sink);
        }
        for (const EndOfProgram& end : std::exchange(ends_, {})) {
            earlier_.on_end(end, sink);
            blocks_.on_end(end, sink);
        }
        processes_.look(now_ns());
        stop_following(sink);
    }

    uint64_t next_look_ns() const override { return processes_.next_look_ns(); }

    void end_period(uint32_t, uint64_t end_ns, bool, EventSink& sink) override {
        earlier_.check(end_ns, sink);
        const Untold untold_now{lost(HEAP_UNTOLD_FREE), lost(HEAP_UNTOLD_UNMAPPING)};
        make_up_for_untold(end_ns, sink);
        // Each is made up for in two periods, as its block's sample may come only in the second.
        made_up_ = std::exchange(untold_by_last_period_, untold_now);
    }

    void add_totals(SourceTotals& totals) const override {
        totals.maps.push_back({"blocks", sizes_.blocks, blocks_.peak(), map_bytes_});
        totals.busy_ns += processes_.cost_ns();
        if (!processes_.price().empty()) {
            totals.warnings.push_back(processes_.price());
        }
        const auto add = [&](const char* event, const char* reason, uint64_t samples,
                             const std::string& cure) {
            if (samples != 0) {
                totals.notes.push_back({event, reason, samples, cure});
            }
        };
        const std::string more_ring =
            fmt::format("--map-size ring={}M, or a larger --alloc-interval",
                        std::max<uint64_t>(sizes_.ring >> 18, 4));
        add("alloc", "ring_full", lost(HEAP_RING_FULL), more_ring);
        add("alloc", "too_many_preempted", lost(HEAP_NO_SCRATCH), "a larger --alloc-interval");
        add("alloc", "return_unseen", lost(HEAP_RETURN_UNSEEN), "preload the sampler");
        const uint64_t unheld =
            lost(HEAP_BLOCKS_FULL) + blocks_.refused_mappings() + earlier_.refused();
        add("live", "blocks_full", unheld,
            fmt::format("--map-size blocks={}, or a larger --alloc-interval", 4 * sizes_.blocks));
        add("live", "sampler_full", lost(HEAP_SAMPLER_FULL), "a larger --alloc-interval");
        add("live", "realloc_failed", lost(HEAP_RESIZE_FAILED),
            "none; a block is given up when realloc is called");
        add("live", "ring_full", given_up_mappings_, more_ring);
        add("live", "frees_not_followed", unfollowed_,
            "a higher --max-overhead, or preload the sampler");
        if (unheld + lost(HEAP_SAMPLER_FULL) != 0) {
            totals.notes.push_back(
                {"live", "overflow", 0,
                 "the table of live blocks has overflowed, so `live` lacks some of them"});
        }
        for (const auto& [reason, text] : remarks_) {
            totals.notes.push_back({"alloc", reason, 0, text});
        }
    }

private:
    // Those that found the ring full.
    struct Untold {
        uint64_t frees = 0;
        uint64_t unmappings = 0;
    };

    uint64_t lost(heap_loss reason) const {
        return stats_.sum([reason](heap_stats& cpu) -> __u64& { return cpu.lost[reason]; });
    }

    void make_up_for_untold(uint64_t time_ns, EventSink& sink) {
        if (lost(HEAP_UNTOLD_UNMAPPING) != made_up_.unmappings) {
            given_up_mappings_ += blocks_.give_up_mappings(time_ns, sink);
        }
        if (lost(HEAP_UNTOLD_FREE) != made_up_.frees) {
            std::set<std::pair<uint64_t, uint64_t>> held;
            for (const auto& entry :
                 drainer_.read<block_key, __u8>(object_.map_fd("blocks"), false)) {
                held.emplace(entry.first.life, entry.first.address);
            }
            blocks_.keep_only(
                [&](const block_key& key) {
                    return held.contains({key.life, key.address});
                },
                time_ns, sink);
        }
    }

    void stop_following(EventSink& sink) {
        for (const auto& [pid, kind] : processes_.take_unfollowed()) {
            unfollowed_ += blocks_.stop_following(pid, kind, now_ns(), sink);
        }
    }

    void on_sample(const sample_header& header, EventSink& sink) {
        const auto noted = notes_.find(header.tid);
        if (noted == notes_.end()) {
            return;
        }
        heap_note note = noted->second;
        notes_.erase(noted);
        stop_following(sink);
        const bool is_collected = note.kind == NOTE_COLLECTED_BLOCK;
        // BPF counts the others that it leaves unfollowed.
        unfollowed_ += note.kind == NOTE_UNFOLLOWED && note.block.address == 0;
        if (note.kind != NOTE_UNFOLLOWED &&
            !processes_.sees_frees_since(header.pid, note.kind, header.time_ns)) {
            bpf_map_delete_elem(object_.map_fd("blocks"), &note.block);
            note.kind = NOTE_UNFOLLOWED;
            ++unfollowed_;
        }
        const double blocks =
            processes_.scale_of(header.pid, is_collected ? NOTE_COLLECTED_BLOCK : NOTE_BLOCK) /
            chance_of(note);
        // Rounded at random, or else the many of about the interval's size would be biased.
        const double count = blocks + std::uniform_real_distribution()(random_);
        const Measurement measured{
            .count = static_cast<uint32_t>(std::min<double>(count, INT32_MAX)),
            .values = {static_cast<uint64_t>(std::llround(blocks * static_cast<double>(note.size))),
                       1},
            .block_id = blocks_.add(note, header.pid, header.time_ns, sink),
            .awaits_confirmation = is_collected};
        NotedSample amending(measured, sink);
        pass_on_record(header, kAllocMaker.type, amending);
    }

    MapSizes sizes_;
    uint64_t interval_bytes_;
    AllocObject object_;
    SharedArray<heap_stats> stats_;
    HeapRemarks remarks_;
    Uprobes uprobes_;
    ProbedProcesses processes_;
    SampledBlocks blocks_;
    EarlierBlocks earlier_;
    uint64_t map_bytes_;
    MapDrainer drainer_;
    std::set<int> cpus_;
    uint32_t weight_ = 1;
    // By thread, until its sample comes.
    tsl::robin_map<uint32_t, heap_note> notes_;
    std::vector<EndOfProgram> ends_;
    std::minstd_rand random_{static_cast<uint32_t>(now_ns())};
    Untold made_up_;
    Untold untold_by_last_period_;
    uint64_t given_up_mappings_ = 0;
    uint64_t unfollowed_ = 0;
};

}  // namespace

std::unique_ptr<BpfEvent> make_alloc(const BpfPrograms& programs, const MapSizes& sizes,
                                     const SamplingSettings& sampling) {
    return std::make_unique<Alloc>(programs, sizes, sampling);
}

}  // namespace erecord
