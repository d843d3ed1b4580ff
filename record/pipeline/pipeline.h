#pragma once

#include <string>
#include <vector>

#include "record/aggregate/aggregator.h"
#include "record/model/event_source.h"
#include "record/model/kernel_walker.h"
#include "record/model/raw_event.h"
#include "record/pipeline/resident_sizes.h"
#include "record/process/binary_cache.h"
#include "record/process/host.h"
#include "record/process/placer.h"
#include "record/process/process_table.h"
#include "record/stack/resolver.h"

namespace erecord {

// Joins the stages between a source and a chunk. An event passes each once, in this order.
class Pipeline final : public EventSink {
public:
    struct Settings {
        // When the recording began.
        uint64_t start_ns = 0;
        Placer::Settings process;
        Resolver::Settings stack;
        bool keeps_times = false;
    };

    // What it refers to must outlive it. `walker` is null where the source cannot walk stacks.
    Pipeline(const Settings& settings, EventSource& source, ProcessFeed& feed, Host& host,
             SourceWalker* walker);

    // Before the first event.
    void take_up_targets() { placer_.take_up_targets(); }
    // Says whether any was new.
    bool take_up(const std::vector<Sighting>& targets) { return placer_.take_up(targets); }

    // As HeapFinder::foresee.
    void foresee(const std::string& path, uint32_t pid) { resolver_.foresee(path, pid); }

    void on_event(const RawEvent& event) override;
    void on_count(const RawCount& count) override;
    void on_ended(const RawEndedWaits& ended) override;
    void on_block(const BlockChange& change) override { aggregator_.apply(change); }
    bool is_of_target(const RawEvent& event) override { return placer_.is_of_target(event); }

    // Takes in what is waiting.
    void drain();
    // Moves every event up to now into the chunk. After `ends_segment` the tables start afresh.
    void end_period(ecap::pb::Chunk& chunk, bool ends_segment);
    void on_sampling_stopped() { resolver_.on_sampling_stopped(); }

    // When to drain again, at the latest.
    uint64_t next_look_ns(uint64_t now_ns) { return resolver_.next_look_ns(now_ns); }
    bool wants_new_segment() const;
    // Gives back descriptors and address space.
    void close_files() { binaries_.close_half(); }

    uint64_t unfamiliar_files() const { return binaries_.unfamiliar_files(); }
    uint64_t gaps() const { return placer_.gaps(); }
    const AggregateTotals& totals() const { return aggregator_.totals(); }
    const ProcessTable& processes() const { return placer_.processes(); }
    std::vector<std::string> warnings() const;

private:
    template <typename Count>
    struct Early {
        Count count;
        std::string thread_name;
    };

    void carry_over(uint64_t stack_id);

    EventSource& source_;
    Host& host_;
    BinaryCache binaries_;
    Aggregator aggregator_;
    Resolver resolver_;
    Placer placer_;
    ResidentSizes residents_;
    uint64_t period_start_ns_;
    // Counts that came before their definitions, and wait for the end of the next period.
    std::vector<Early<RawCount>> early_counts_;
    std::vector<Early<RawEndedWaits>> early_ends_;
    bool may_postpone_ = false;
};

}  // namespace erecord
