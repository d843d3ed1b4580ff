#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/capture/capture_writer.h"
#include "record/model/process_facts.h"
#include "record/output/destination.h"
#include "record/pipeline/pipeline.h"
#include "record/process/live/live_host.h"
#include "record/session/alertness.h"
#include "record/session/backend.h"
#include "record/session/options.h"
#include "record/session/overhead_limit.h"
#include "record/session/target_keeper.h"
#include "record/session/targets.h"
#include "record/session/targets_cpu.h"
#include "record/source/live_source.h"
#include "record/system/cpus.h"
#include "record/system/poller.h"
#include "record/system/shortage_watch.h"

namespace erecord {

inline constexpr const char* kCannotStart = "cannot start recording";

// From the kernel to the file: sampling runs from its construction until `finish`. The references
// must outlive it, and every method throws Error.
class Recording {
public:
    // It does not start on what was learnt of the machine during a shortage since `start_up`.
    Recording(const Options& options, const Targets& targets, Poller& poller,
              const ShortageWatch& start_up, Handover* handover = nullptr);

    // The target is running, so an earlier file may be replaced.
    void commit();
    // Does what is due, and returns when to be called again at the latest.
    uint64_t work();
    // The capture has reached --max-size, and the recording should end.
    bool is_full() const { return !options_.output.rotate_ns && is_file_full(); }
    // With --flight, writes what is in memory.
    void dump();
    // Returns the summary.
    std::string finish();

    // After a failure, so that it can outlive the rest.
    std::unique_ptr<Destination> take_destination() { return std::move(destination_); }

    uint64_t start_ns() const { return start_ns_; }
    std::vector<Sighting> live_targets() const { return pipeline_.processes().live_targets(); }

private:
    using Boundary = ecap::Boundary;

    void start_sampling();
    void set_first_probes();
    void follow_cpus();
    bool is_file_full() const;
    uint64_t chunk_end_ns() const;
    Boundary boundary_at(uint64_t now_ns) const;
    void limit_overhead(uint64_t now);
    void plan_nap(uint64_t now_ns);
    // Returns the totals that it holds.
    ecap::RunningTotals write_chunk(Boundary boundary);
    ecap::RunningTotals add_up(const SourceTotals& source, Boundary boundary) const;
    std::vector<ecap::RunningNote> gather_notes(const SourceTotals& source) const;
    std::vector<std::string> gather_warnings(const SourceTotals& source) const;

    const Options& options_;
    const Targets& targets_;
    Poller& poller_;
    Handover* handover_;
    Cpus cpus_;
    Backend backend_;
    std::unique_ptr<Destination> destination_;
    uint64_t start_ns_;
    ecap::CaptureWriter writer_;
    LiveHost host_;
    Pipeline pipeline_;
    TargetKeeper keeper_;
    std::optional<OverheadLimit> limit_;
    TargetsCpu targets_cpu_;
    uint64_t chunk_start_ns_;
    uint64_t segment_start_ns_;
    uint64_t file_start_ns_;
    uint64_t cpus_seen_ns_;
    Alertness alertness_;
    bool has_missed_cpus_ = false;
    std::set<std::string> lasting_warnings_;
    uint64_t last_chunk_bytes_ = 0;
    std::set<std::string> warned_;
};

}  // namespace erecord
