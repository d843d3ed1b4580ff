#include "record/recording.h"

#include <algorithm>

#include "format/error.h"
#include "record/clock.h"
#include "record/kernel/bpf_sampler.h"
#include "record/summary.h"

namespace erecord {
namespace {

constexpr uint64_t kChunkNs = kSecond;
constexpr uint64_t kSegmentNs = 60 * kSecond;

std::unique_ptr<Sampler> make_sampler(const Options& options, const Targets& targets,
                                      const Cpus& cpus, ProcessEvents& events, Poller& poller) {
    auto sampler = make_bpf_sampler(options, targets, cpus.sampled().size(), events, poller);
    events.watch(cpus.online());
    return sampler;
}

}  // namespace

Recording::Recording(const Options& options, const Targets& targets, Poller& poller)
    : options_(options),
      cpus_(options.cpus),
      events_({kEveryTask}, poller),
      sampler_(make_sampler(options, targets, cpus_, events_, poller)),
      destination_(open_destination(options)),
      start_ns_(now_ns()),
      writer_(options,
              {targets.description, "bpf", cpus_.sampled().size(), now_ns(CLOCK_REALTIME)}),
      processor_(options, targets, *sampler_, events_, start_ns_),
      chunk_start_ns_(start_ns_),
      segment_start_ns_(start_ns_) {
    sampler_->sample_on(cpus_.sampled());
}

void Recording::commit() {
    destination_->commit();
    // From here on the file is a capture, however the recording ends.
    write_chunk(Boundary::kChunk);
}

uint64_t Recording::work() {
    processor_.drain();
    const uint64_t now = now_ns();
    if (processor_.wants_new_segment()) {
        write_chunk(Boundary::kSegment);
    } else if (now >= chunk_start_ns_ + kChunkNs) {
        write_chunk(now >= segment_start_ns_ + kSegmentNs ? Boundary::kSegment : Boundary::kChunk);
        if (cpus_.refresh()) {
            events_.watch(cpus_.online());
            sampler_->sample_on(cpus_.sampled());
        }
    }
    return std::min(chunk_start_ns_ + kChunkNs, processor_.next_look_ns(now));
}

Accounts Recording::settle_accounts(Boundary boundary) {
    Tally tally = sampler_->tally();
    const Processed& processed = processor_.processed();
    Accounts accounts{.taken = tally.taken,
                      .unwound_in_kernel = processed.unwound_in_kernel,
                      .unwound_in_recorder = processed.unwound_in_recorder,
                      .losses = std::move(tally.losses),
                      .bpf_cpu_ns = tally.busy_ns,
                      .maps = std::move(tally.maps),
                      .warnings = processor_.warnings()};
    accounts.warnings.insert(accounts.warnings.end(), tally.warnings.begin(), tally.warnings.end());
    accounts.losses.push_back(
        {"too_many_stacks", processed.lost_to_full_segment, "a lower -F or --max-depth"});
    if (boundary == Boundary::kRecording) {
        accounts.losses.push_back({"unaccounted",
                                   tally.taken - accounts.written() - accounts.lost(),
                                   "none; this is a fault in erecord, please report it"});
    }
    std::erase_if(accounts.losses, [](const Loss& loss) { return loss.samples == 0; });
    return accounts;
}

Accounts Recording::write_chunk(Boundary boundary) {
    chunk_start_ns_ = now_ns();
    if (boundary >= Boundary::kSegment) {
        segment_start_ns_ = chunk_start_ns_;
    }
    processor_.end_period(writer_.begin(), boundary >= Boundary::kSegment);
    Accounts accounts = settle_accounts(boundary);
    destination_->write(writer_.finish(chunk_start_ns_ - start_ns_, accounts, boundary));
    for (const std::string& warning : accounts.warnings) {
        if (!options_.quiet && warned_.insert(warning).second) {
            ecap::print_message("erecord", "warning: " + warning);
        }
    }
    return accounts;
}

std::string Recording::finish() {
    sampler_->stop();
    const Accounts accounts = write_chunk(Boundary::kRecording);
    return summarize(options_, destination_->written(), accounts, processor_.processed(),
                     chunk_start_ns_ - start_ns_);
}

}  // namespace erecord
