#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "record/model/ended_waits.h"
#include "record/model/ending.h"
#include "record/model/event_source.h"
#include "record/model/frame.h"
#include "record/model/kernel_walker.h"
#include "record/model/mapping.h"
#include "record/model/placed_event.h"
#include "record/model/process_event.h"
#include "record/model/raw_event.h"
#include "record/model/resolved_event.h"
#include "record/process/binary_cache.h"
#include "record/process/host.h"
#include "record/process/process.h"
#include "record/process/process_table.h"
#include "record/stack/embedded_names.h"
#include "record/stack/heap/heap_finder.h"
#include "record/stack/infer/analyser.h"
#include "record/stack/kernel_symbols.h"
#include "record/stack/labels/request_labels.h"
#include "record/stack/perf_map/perf_maps.h"
#include "record/stack/registry.h"
#include "record/stack/rule_uploader.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/runtime_warnings.h"
#include "record/stack/runtime/target_memory.h"
#include "record/stack/runtime_frames.h"
#include "record/stack/runtime_tracker.h"
#include "record/stack/stack_ids.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/unwind_table.h"
#include "record/stack/unwind/unwinder.h"
#include "record/stack/weaver.h"

namespace erecord {

// It points into the process and the name.
ProcessDescription describe_process(const Process& process, std::string_view name);

// The stack stage: turns what a source took of a stack into frames.
class Resolver final : public ProcessObserver {
public:
    struct Settings {
        Registry registry = Registry::built_in();
        // Of the machine that the events are from.
        const Arch* arch = &native_arch();
        uint32_t max_depth = 0;
        UnwindMode unwind = UnwindMode::kAuto;
        bool embeds_symbols = false;
        std::vector<std::string> label_keys;
    };

    // What it refers to must outlive it. `walker` is null where the source cannot walk stacks.
    Resolver(Settings settings, const EventSource& source, Host& host, BinaryCache& binaries,
             SourceWalker* walker, NameSink& late_names, uint64_t start_ns);

    ResolvedEvent resolve(const PlacedEvent& event);
    ResolvedCount resolve(const RawCount& count) const { return ids_.resolve(count); }
    // It refers to its argument.
    ResolvedEndedWaits resolve(const RawEndedWaits& ended);

    // Keeps a stack for another period. False where no event has defined it.
    bool renew(uint64_t stack_id) { return ids_.renew(stack_id); }
    // Defines a stack of an earlier segment in this one, if it is one.
    std::optional<ResolvedEvent> carry_over(uint64_t stack_id);

    // Does a little of what is too slow to do at once.
    void catch_up();
    // As HeapFinder::foresee, where allocations are recorded.
    void foresee(const std::string& path, uint32_t pid);
    void on_sampling_stopped();
    // The last chance to name frames in this chunk.
    void end_period(uint64_t period_start_ns, bool ends_segment);

    // When to look at the source again, at the latest.
    uint64_t next_look_ns(uint64_t now_ns);
    bool wants_new_segment() const;
    void add_warnings(std::vector<std::string>& warnings) const;

    void on_fork(const Process& parent, Process& child) override;
    void on_mapping(Process& process, const Mapping& mapping) override;
    void on_code_replaced(Process& process) override;
    void on_end(Process& process) override;
    void on_kernel_change(const ProcessEvent& event) override;

private:
    ResolvedEvent find_frames(const PlacedEvent& event, std::span<const RuntimeFrame> known);
    Ending walk(const PlacedEvent& event);
    void add_native_frames(const PlacedEvent& event);
    void mark_gaps();
    Ending add_interpreter_frames(const PlacedEvent& event);
    std::span<const Frame> without_probed_frames(const PlacedEvent& event) const;
    std::span<const RequestLabels::Label> read_labels(const PlacedEvent& event);
    std::span<const Frame> name_kernel_frames(const PlacedEvent& event);

    Settings settings_;
    Host& host_;
    BinaryCache& binaries_;
    SourceWalker* walker_;
    infer::Analyser analyser_;
    UnwindTables tables_;
    RuleUploader uploader_;
    TargetMemory memory_;
    NameCache names_;
    RuntimeWarnings warnings_;
    RuntimeTracker runtimes_;
    RuntimeFrames runtime_frames_;
    Weaver weaver_;
    PerfMaps perf_maps_;
    KernelSymbols kernel_symbols_;
    EmbeddedNames embedded_names_;
    StackIds ids_;
    std::optional<HeapFinder> heaps_;
    std::optional<RequestLabels> labels_;

    // Stands where a chain of frame pointers may lack callers.
    const CodeModule gap_module_{{ecap::ModuleKind::kAnonymous, "[skipped]"}};
    const FrameName gap_name_{"[skipped]"};

    // For a while after the kernel woke us for new code, it will not.
    uint64_t look_again_ns_ = 0;
    // The kernel counts stacks whose names could not be read for a shortage. Once that is over,
    // only a new segment has them sent again.
    bool has_stacks_to_name_again_ = false;
    bool can_name_again_ = false;

    // Kept between events for their memory.
    std::vector<UserFrame> user_frames_;
    std::vector<size_t> gaps_;
    WovenStack stack_;
    std::vector<Frame> kernel_frames_;
};

}  // namespace erecord
