#include "record/source/bpf/interpreter_stages.h"

#include <bpf/libbpf.h>
#include <fmt/format.h>

#include <algorithm>

#include "format/base/error.h"
#include "format/base/text.h"
#include "record/model/mapping.h"
#include "record/source/bpf/libbpf_support.h"
#include "record/source/kernel_bugs.h"
#include "record/system/clock.h"
#include "record/system/reserves.h"
#include "record/system/shortage_watch.h"

namespace erecord {

namespace {

// Between tries during a shortage.
constexpr uint64_t kShortestPauseNs = 50 * kMillisecond;
constexpr uint64_t kLongestPauseNs = kSecond;

// The kernel lets a program pass only to one of its own type, on its own hook.
void make_like(bpf_program& program, const EventObject& event) {
    const bpf_program& model = event.last_stage;
    bpf_program__set_type(&program, bpf_program__type(&model));
    bpf_program__set_expected_attach_type(&program, bpf_program__expected_attach_type(&model));
    if (bpf_program__type(&model) == BPF_PROG_TYPE_TRACING) {
        set_hook(program, event.hook
                              ? event.hook
                              : ecap::file_name_of(bpf_program__section_name(&model)).data());
    }
}

}  // namespace

void InterpreterStages::load(std::string_view interpreter) {
    if (config_.lacks_tail_calls) {
        const std::optional<KernelBug> bug = find_kernel_bug(KernelPath::kPerfInKernelCode);
        throw ecap::Error(
            "this kernel's BPF cannot pass a sample on to a walker by a tail call",
            fmt::format(
                "use Linux 6.1 or later with net.core.bpf_jit_enable=1, or {}--backend perf",
                bug ? bug->cure + " and use " : ""));
    }
    for (size_t& done = stages_[object_number(interpreter)].events; done < events_.size(); ++done) {
        load_for(interpreter, events_[done]);
    }
}

uint32_t InterpreterStages::try_to_load(std::string_view interpreter) {
    const uint32_t number = object_number(interpreter);
    Stage& stage = stages_[number];
    if (stage.events < events_.size() && now_ns() >= stage.next_try_ns) {
        const ShortageWatch shortage;
        try {
            load(interpreter);
        } catch (const ecap::Error& error) {
            const bool may_pass = shortage.error_number() != 0;
            stage.pause_ns = std::clamp(2 * stage.pause_ns, kShortestPauseNs, kLongestPauseNs);
            stage.next_try_ns = may_pass ? now_ns() + stage.pause_ns : kForever;
            if (!may_pass) {
                warnings_.insert(fmt::format("{}, so some {} stacks have only native frames; {}",
                                             error.what(), interpreter, error.hint()));
            }
        }
    }
    return stage.events != 0 ? number : LAST_STAGE;
}

// The event's `stages` holds the program, and that its maps, so no descriptor stays open.
void InterpreterStages::load_for(std::string_view interpreter, const EventObject& event) {
    const SpareDescriptors spare;
    BpfObject object(interpreter, event.object, event.config);
    bpf_program& walker = object.program("stage");
    make_like(walker, event);
    object.load();
    set_stage(event.object, object_number(interpreter), walker);
    if (const bpf_map* lasting = bpf_object__find_map_by_name(&object.get(), "lasting")) {
        map_bytes_ += memory_bytes(lasting);
    }
}

void InterpreterStages::add_warnings(std::vector<std::string>& warnings) const {
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
}

}  // namespace erecord
