#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "format/capture/segment.h"
#include "report/profile/load_options.h"
#include "report/profile/moment.h"
#include "report/profile/raw_profile.h"

namespace ereport {

// Adds segments to a RawProfile, and their modules, sources and threads to a Profile.
class Merger {
public:
    Merger(const LoadOptions& options, Profile& profile, RawProfile& raw);
    void add(const ecap::Segment& segment);
    // After the last segment.
    void finish();

private:
    // The id that each row of the current segment has in the profile; 0 until it is needed.
    struct Ids {
        std::vector<uint32_t> modules;
        std::vector<CarriedName> functions;
        std::vector<uint32_t> frames;
        std::vector<uint32_t> nodes;
        // The same stacks without native frames.
        std::vector<std::optional<uint32_t>> runtime_nodes;
        // Whether a stack has an inferred frame. Empty where none has.
        std::vector<bool> inferred_nodes;
        std::vector<uint32_t> processes;
        std::vector<uint32_t> threads;
        std::vector<bool> keeps_thread;
        // As in WaitPlace.
        std::vector<uint32_t> tasks;
    };
    // A row of ended waits, of which the ids are the raw profile's.
    struct Ended {
        uint32_t place = 0;
        bool is_blocked = false;
        WaitSum all;
        // What the filters leave of it. Each sample is 0 where it is not wanted.
        WaitSum kept;
        uint64_t queued_ns = 0;
        EndedWaitKey key;
        uint32_t as_time = 0;
        uint32_t as_wakeup = 0;
    };
    // The waits that had not ended with a recording's latest segment.
    struct Unfinished {
        uint64_t end_ns = 0;
        std::vector<Ended> rows;
    };
    using ModuleKey = std::tuple<ecap::ModuleKind, ecap::ElfIdentity, std::string, uint64_t>;

    uint32_t add_module(const ecap::Module& module);
    uint32_t add_source();
    void add_runtimes(uint32_t row, uint32_t process);
    uint32_t add_process(const ecap::Segment::Process& process, uint32_t source);
    uint32_t labels_id(const ecap::Labels& labels);
    uint32_t thread_id(uint32_t row, uint32_t source);
    uint32_t add_chain(const ecap::Segment::Frame& frame);
    uint32_t add_frame(const RawFrame& frame, uint32_t chain);
    uint32_t frame_id(uint32_t row);
    uint32_t stack_id(uint32_t row);
    uint32_t runtime_stack_id(uint32_t row);
    void add_samples();
    void add_series(const EventType& type, const ecap::Segment::Series& series, uint32_t source);
    bool wants(const EventType& type) const { return options_.wants(type, first_event_); }
    void add_processes(uint32_t source);
    void add_holdings(uint32_t source);
    void add_ended_waits(uint32_t source);
    std::optional<Ended> read_ended(const ecap::Segment::EndedWait& row, uint32_t source);
    void add_ended(const Ended& ended);
    void add_row_by_cause(const EventType& type, const ecap::Segment::Sample& row, uint32_t source,
                          uint64_t time_ns, const SplitWeight& weight);
    uint32_t place_id(const ecap::Segment::Sample& row);
    uint32_t whole_sample_id(const ecap::Segment::Sample& row);
    uint32_t with_context(uint32_t sample, const WaitContext& context);
    uint32_t intern(const SampleKey& sample);
    void add_event(const EventType& type, const ecap::Segment::Sample& row, ecap::Values values,
                   uint32_t source);
    void add_spans(const EventType& type, const ecap::Segment::Sample& row,
                   const ecap::Values& values, uint32_t source, uint64_t length_ns);
    void add_row(const EventType& type, const ecap::Segment::Sample& row, uint32_t source,
                 uint64_t time_ns, const SplitWeight& weight);
    uint32_t sample_id(size_t series, const ecap::Segment::Sample& row, uint32_t source,
                       uint64_t time_ns, std::optional<uint64_t> age_ns = {});
    void add_weight(const EventType& type, uint32_t sample, const SplitWeight& weight);
    uint64_t since_start(uint64_t recording_time_ns) const;

    const LoadOptions& options_;
    Detail detail_;
    Profile& profile_;
    RawProfile& raw_;
    std::map<ModuleKey, uint32_t> module_ids_;
    std::map<Source, uint32_t> source_ids_;
    // What to weigh by if nothing was asked for, and no capture has the default event.
    const EventType* first_event_ = nullptr;
    std::map<std::vector<Source::Label>, uint32_t> label_ids_;
    // By recording, process and tid.
    std::map<std::tuple<uint64_t, uint64_t, uint32_t>, uint32_t> tasks_;
    // By recording.
    std::map<uint64_t, Unfinished> unfinished_;
    Moment moment_;
    uint64_t bin_ns_;
    uint64_t total_amount_ = 0;
    uint64_t span_pieces_ = 0;

    const ecap::Segment* segment_ = nullptr;
    Ids ids_;
    std::vector<uint32_t> path_;
};

}  // namespace ereport
