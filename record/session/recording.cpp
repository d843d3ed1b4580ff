#include "record/session/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "format/base/error.h"
#include "record/aggregate/aggregator.h"
#include "record/model/mapping.h"
#include "record/output/handover.h"
#include "record/session/advice.h"
#include "record/session/command_hints.h"
#include "record/session/origin.h"
#include "record/session/summary.h"
#include "record/source/bpf/bpf_source.h"
#include "record/source/perf/nap_schedule.h"
#include "record/source/perf/perf_events.h"
#include "record/system/clock.h"
#include "record/system/reserves.h"

namespace erecord {
namespace {

// A flight recorder drops whole segments, so it holds up to a tenth more than was asked for. They
// divide into seconds, or the other way round, so that no second of a report gets more than its
// due.
uint64_t segment_ns(const Options& options) {
    constexpr uint64_t kLongest = 60 * kSecond;
    const uint64_t tenth =
        options.output.flight_ns ? std::min(options.output.flight_ns / 10, kLongest) : kLongest;
    if (tenth >= kSecond) {
        return tenth / kSecond * kSecond;
    }
    const uint64_t at_least = std::max(tenth, 50 * kMillisecond);
    return kSecond / ((kSecond + at_least - 1) / at_least);
}

Pipeline::Settings pipeline_settings(const Options& options, const Targets& targets,
                                     const Backend& backend, uint64_t start_ns) {
    return {.start_ns = start_ns,
            .process = {.table = {targets.membership(), options.keeps_arguments, targets.name},
                        .pids = targets.pids,
                        .awaits_exec = targets.is_command,
                        .source_names_threads = backend.bpf != nullptr},
            .stack = {.max_depth = options.sampling.max_depth,
                      .unwind = backend.unwind,
                      .embeds_symbols = options.embeds_symbols,
                      .label_keys = options.sampling.label_keys},
            .keeps_times = options.sampling.timeline};
}

}  // namespace

Recording::Recording(const Options& options, const Targets& targets, Poller& poller,
                     const ShortageWatch& start_up, Handover* handover)
    : options_(options),
      targets_(targets),
      poller_(poller),
      handover_(handover),
      cpus_(options.cpus),
      backend_(Backend::open(options, targets, cpus_, poller)),
      destination_(open_destination(options.output, handover)),
      start_ns_(now_ns()),
      writer_(describe_origin(options, targets, backend_.name, cpus_.sampled().size()),
              draw_recording_id(), options.output.flight_ns != 0),
      host_([this](uint64_t address) { return backend_.source->kernel_symbol(address); }),
      pipeline_(pipeline_settings(options, targets, backend_, start_ns_), *backend_.source,
                *backend_.events, host_, &backend_.source->walker()),
      keeper_(options.sampling, targets, backend_, pipeline_),
      chunk_start_ns_(start_ns_),
      segment_start_ns_(start_ns_),
      file_start_ns_(start_ns_),
      cpus_seen_ns_(start_ns_),
      // Arguments can be read only from a process that is still there.
      alertness_(options.keeps_arguments) {
    start_up.check(kCannotStart);
    if (options.sampling.limits_rate()) {
        limit_.emplace(*options.sampling.max_overhead_percent, options.sampling.frequency_hz,
                       now_ns());
    }
    set_reserves_aside();
    backend_.source->learn_targets_from([this] { return live_targets(); });
    pipeline_.take_up_targets();
    keeper_.take_up_running();
    start_sampling();
    keeper_.take_up_latecomers();
    if (options.sampling.has_probes()) {
        set_first_probes();
    }
    if (backend_.bpf) {
        const auto is_target = targets.membership();
        // The command is asleep too, but it is not yet itself.
        backend_.bpf->take_up_running(
            [&](uint32_t pid) { return is_target ? is_target(pid) : !targets.is_command; },
            pipeline_);
    }
}

void Recording::start_sampling() {
    try {
        backend_.source->sample_on(cpus_.sampled());
    } catch (const ecap::Error&) {
        // The targets' files may have taken what the timers need.
        pipeline_.close_files();
        backend_.source->sample_on(cpus_.sampled());
    }
}

// No tick will tell of a target, and the command must have its probes before it runs.
void Recording::set_first_probes() {
    if (targets_.is_command) {
        pipeline_.foresee(targets_.sampler, 0);
        pipeline_.foresee(find_program(options_.command.front()), targets_.pids.front());
    }
    keeper_.take_up_members();
    pipeline_.drain();
}

void Recording::follow_cpus() {
    const uint64_t last_look_ns = std::exchange(cpus_seen_ns_, now_ns());
    if (!cpus_.refresh() && !has_missed_cpus_) {
        return;
    }
    try {
        backend_.events->watch(cpus_.online(), last_look_ns);
        start_sampling();
        has_missed_cpus_ = false;
    } catch (const ecap::Error& error) {
        // The other CPUs are still worth recording.
        lasting_warnings_.insert(fmt::format("{}, so a CPU that came online goes unsampled; {}",
                                             error.what(), error.hint()));
        has_missed_cpus_ = true;
        pipeline_.close_files();
    }
}

void Recording::commit() {
    destination_->commit();
    if (!options_.quiet) {
        announce_targets(options_, targets_, keeper_.running());
    }
    // From here on the file is a capture, however the recording ends.
    write_chunk(Boundary::kChunk);
}

// It leaves room for two more chunks like the last: the one in progress, and a margin.
bool Recording::is_file_full() const {
    const uint64_t bytes = destination_->open_bytes();
    return options_.output.max_bytes && bytes &&
           bytes + 2 * last_chunk_bytes_ >= options_.output.max_bytes;
}

uint64_t Recording::chunk_end_ns() const {
    return std::min(
        {chunk_start_ns_ + kSecond, segment_start_ns_ + segment_ns(options_),
         options_.output.rotate_ns ? file_start_ns_ + options_.output.rotate_ns : kForever});
}

ecap::Boundary Recording::boundary_at(uint64_t now_ns) const {
    if (options_.output.rotate_ns &&
        (now_ns >= file_start_ns_ + options_.output.rotate_ns || is_file_full())) {
        return Boundary::kFile;
    }
    return pipeline_.wants_new_segment() || destination_->wants_new_segment() ||
                   now_ns >= segment_start_ns_ + segment_ns(options_)
               ? Boundary::kSegment
               : Boundary::kChunk;
}

uint64_t Recording::work() {
    // First, since what ran unwatched on a new CPU bears on the samples that are waiting.
    if (now_ns() >= std::min(chunk_end_ns(), cpus_seen_ns_ + kSecond)) {
        follow_cpus();
    }
    pipeline_.drain();
    const uint64_t now = now_ns();
    if (now >= chunk_end_ns() || pipeline_.wants_new_segment()) {
        keeper_.keep_up();
        write_chunk(boundary_at(now));
    }
    limit_overhead(now);
    plan_nap(now);
    return std::min({chunk_end_ns(), pipeline_.next_look_ns(now), backend_.events->next_look_ns(),
                     backend_.source->next_look_ns(now)});
}

void Recording::limit_overhead(uint64_t now) {
    if (!limit_ || !limit_->wants_reading(now)) {
        return;
    }
    const SourceTotals source = backend_.source->totals();
    if (limit_->adjust({.time_ns = now,
                        .cost_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID) + source.busy_ns,
                        .targets_cpu_ns = options_.sampling.has_timer
                                              ? source.taken * options_.sampling.period_ns()
                                              : targets_cpu_.read_ns(live_targets())})) {
        backend_.source->set_weight(limit_->weight());
    }
}

void Recording::plan_nap(uint64_t now_ns) {
    if (backend_.events->waking() == Waking::kByEachRecord) {
        return;
    }
    NapSchedule& naps = backend_.events->naps();
    const uint64_t lives = pipeline_.processes().lives_begun();
    // Only BPF tells one exec from another.
    const uint64_t notable_execs = backend_.bpf ? backend_.bpf->notable_execs() : lives;
    if (alertness_.on_news({pipeline_.unfamiliar_files(), notable_execs, lives}, now_ns)) {
        naps.on_new_code(backend_.events->horizon_ns());
    }
    if (backend_.bpf) {
        backend_.bpf->wake_on_exec(!naps.is_in_long_nap(now_ns)          ? NO_EXEC
                                   : alertness_.minds_every_exec(now_ns) ? ANY_EXEC
                                                                         : NOTABLE_EXEC);
    }
    poller_.nap_until(naps.nap_until_ns());
}

void Recording::dump() {
    pipeline_.drain();
    const uint64_t files = destination_->written().files;
    write_chunk(Boundary::kFile);
    if (destination_->written().files == files) {
        ecap::print_message("erecord", "a shortage kept the file from being written",
                            "the samples are still held; send SIGUSR1 again");
    } else if (!options_.quiet) {
        ecap::print_message("erecord", "wrote " + destination_->written().path);
    }
}

ecap::RunningTotals Recording::add_up(const SourceTotals& source, Boundary boundary) const {
    const AggregateTotals& aggregate = pipeline_.totals();
    ecap::RunningTotals totals{.taken = source.taken,
                               .unwound_in_kernel = aggregate.unwound_in_kernel,
                               .unwound_in_recorder = aggregate.unwound_in_recorder,
                               .losses = source.losses};
    aggregate.add_losses(totals.losses);
    if (boundary == Boundary::kRecording) {
        totals.losses.push_back({"unaccounted", totals.taken - totals.written() - totals.lost(),
                                 "none; this is a fault in erecord, please report it"});
    }
    std::erase_if(totals.losses, [](const ecap::Loss& loss) { return loss.samples == 0; });
    return totals;
}

std::vector<ecap::RunningNote> Recording::gather_notes(const SourceTotals& source) const {
    std::vector<ecap::RunningNote> notes = source.notes;
    pipeline_.totals().add_notes(*options_.sampling.events, notes);
    return notes;
}

std::vector<std::string> Recording::gather_warnings(const SourceTotals& source) const {
    std::vector<std::string> warnings = backend_.warnings();
    keeper_.add_warnings(warnings);
    std::ranges::move(pipeline_.warnings(), std::back_inserter(warnings));
    if (backend_.events->throttles() != 0) {
        warnings.emplace_back(kThrottledWarning);
    }
    warnings.insert(warnings.end(), source.warnings.begin(), source.warnings.end());
    destination_->add_warnings(warnings);
    if (handover_ && handover_->has_dropped_any()) {
        warnings.emplace_back("--keep has deleted files that --on-file did not take");
    }
    if (limit_) {
        limit_->add_warnings(warnings);
    }
    warnings.insert(warnings.end(), lasting_warnings_.begin(), lasting_warnings_.end());
    return warnings;
}

ecap::RunningTotals Recording::write_chunk(Boundary boundary) {
    chunk_start_ns_ = now_ns();
    if (boundary >= Boundary::kSegment) {
        segment_start_ns_ = chunk_start_ns_;
    }
    if (boundary >= Boundary::kFile) {
        file_start_ns_ = chunk_start_ns_;
    }
    // First, to make room for the chunk.
    const bool was_short = is_short_of_memory();
    if (was_short) {
        destination_->shrink();
    }
    pipeline_.end_period(writer_.begin(), boundary >= Boundary::kSegment);
    const SourceTotals source = backend_.source->totals();
    ecap::RunningTotals totals = add_up(source, boundary);
    std::vector<std::string> warnings = gather_warnings(source);
    const std::vector<ecap::RunningNote> notes = gather_notes(source);
    writer_.set_notes(notes);
    writer_.set_highest_weight(limit_ ? limit_->take_highest_weight() : 1);
    ecap::EncodedChunk chunk = writer_.finish(chunk_start_ns_ - start_ns_, boundary, totals,
                                              warnings, [&source] { return measure_cost(source); });
    last_chunk_bytes_ = chunk.bytes.size();
    {
        // The end of a file opens the next, and may list their folder.
        std::optional<SpareDescriptors> spare;
        if (boundary >= Boundary::kFile) {
            spare.emplace();
        }
        destination_->write(std::move(chunk));
    }
    // Once the tables have been given back too.
    if (was_short && boundary >= Boundary::kSegment) {
        refill_memory_reserve();
    }
    for (const ecap::RunningNote& note : notes) {
        if (note.samples == 0) {
            warnings.push_back(note.text);
        }
    }
    for (const std::string& warning : warnings) {
        if (!options_.quiet && warned_.insert(warning).second) {
            ecap::print_message("erecord", "warning: " + warning);
        }
    }
    return totals;
}

std::string Recording::finish() {
    // A signal can end the recording before the process events of a pause were read.
    pipeline_.drain();
    backend_.source->stop();
    if (options_.sampling.has_probes()) {
        // The last execs have ended what their programs held.
        pipeline_.drain();
    }
    pipeline_.on_sampling_stopped();
    const ecap::RunningTotals totals = write_chunk(Boundary::kRecording);
    Remarks remarks{.lowered_rate = limit_ ? limit_->describe() : "",
                    .notes = gather_notes(backend_.source->totals())};
    if (totals.taken == 0) {
        remarks.why_no_samples =
            explain_no_samples(options_, targets_,
                               {.duration_ns = chunk_start_ns_ - start_ns_,
                                .has_seen_a_process = pipeline_.processes().lives_begun() != 0,
                                .has_bpf = backend_.bpf != nullptr});
    }
    return summarize(options_, destination_->written(), totals, pipeline_.totals(),
                     measure_cost(backend_.source->totals()), remarks);
}

}  // namespace erecord
