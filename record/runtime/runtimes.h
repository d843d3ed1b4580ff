#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "record/capture/segment_builder.h"
#include "record/kernel/sampler.h"
#include "record/process/binary_cache.h"
#include "record/runtime/interpreter.h"
#include "record/runtime/pairing.h"
#include "record/unwind/unwinder.h"

namespace erecord {

struct LoadedInterpreter;

// Names that only the running process knows: its interpreter's frames and its JIT code.
class Runtimes {
public:
    // Both must outlive it.
    Runtimes(Sampler& sampler, BinaryCache& binaries);

    void on_fork(const Process& parent, Process& child);
    void on_mapping(Process& process, const Mapping& mapping);
    void on_end(Process& process, SegmentBuilder& segment);

    // Adds the sample's interpreter frames, leaf first, and may flag or cut its native ones.
    // `native` has one frame for each of `user_frames`. The names last until the next call.
    Ending add_frames(const std::shared_ptr<Process>& process, const RawSample& sample,
                      std::span<const UserFrame> user_frames, std::vector<Frame>& native,
                      Ending& native_ending, std::vector<Frame>& interpreted);
    // When to look at the ring again: for a while after BPF woke us for new code, it will not.
    uint64_t next_look_ns(uint64_t now_ns) const;
    // The last chance to name frames in this chunk.
    void end_period(SegmentBuilder& segment, bool ends_segment);
    void add_warnings(std::vector<std::string>& warnings) const;

private:
    struct Examined {
        std::weak_ptr<Binary> binary;
        std::shared_ptr<const InterpreterBinary> interpreter;
    };

    std::shared_ptr<const InterpreterBinary> examine(const std::shared_ptr<Binary>& binary);
    void adopt_interpreter(Process& process, const Mapping& mapping);
    void give_interpreter(Process& process, LoadedInterpreter interpreter);
    void find_loops(const Process& process, std::span<const UserFrame> frames);
    void measure_first_loop(const Process& process, std::span<const UserFrame> frames);
    void note_jit_frames(const std::shared_ptr<Process>& process, std::span<const Frame> native);
    void name_jit_frames(Process& process, SegmentBuilder& segment, bool is_last_chance);
    void warn(std::string warning);

    Sampler& sampler_;
    BinaryCache& binaries_;
    const CodeModule python_{{ecap::ModuleKind::kInterpreted, "python"}};
    const CodeModule ruby_{{ecap::ModuleKind::kInterpreted, "ruby"}};
    tsl::robin_map<const Binary*, Examined> examined_;
    uint64_t last_serial_ = 0;
    TargetMemory memory_;
    NameCache names_;
    uint64_t look_again_ns_ = 0;
    // Those with samples in JIT code.
    std::set<std::shared_ptr<Process>> jit_processes_;
    std::set<std::string> warnings_;
    // Kept between samples for their memory.
    InterpretedStack stack_;
    NativeLoops loops_;
};

}  // namespace erecord
