#include "record/source/perf/sample_stacks.h"

#include <algorithm>

#include "format/base/byte_reader.h"
#include "record/source/leaving_program.h"

namespace erecord {

void SampleStacks::turn_to(const PerfSample& sample) {
    kernel_frames_.clear();
    for (ecap::ByteReader chain(sample.call_chain); !chain.at_end();) {
        if (const auto address = chain.u64(); address < PERF_CONTEXT_MAX) {
            kernel_frames_.push_back(address);
        }
    }
    has_user_stack_ = sample.has_registers() && !is_inside_exec_or_exit();
}

bool SampleStacks::is_inside_exec_or_exit() const {
    return std::ranges::any_of(outermost_of(kernel_frames_), [this](uint64_t address) {
        const auto symbol = kallsyms_.find(address - 1);
        return symbol && leaves_program(*symbol);
    });
}

bool SampleStacks::has_kernel_frame(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(kernel_frames_, [&](uint64_t address) {
        const auto symbol = kallsyms_.find(address);
        return symbol && std::ranges::count(names, symbol->name) != 0;
    });
}

StackCopy& SampleStacks::add_to(RawEvent& event, const PerfSample& sample) {
    copy_ = {.registers = sample.registers,
             .address = sample.sp,
             .bytes = std::as_bytes(std::span(sample.stack))};
    event.cgroup_id = sample.cgroup_id;
    if (has_user_stack_) {
        event.stack.copy = &copy_;
        event.stack.is_32_bit = sample.abi == PERF_SAMPLE_REGS_ABI_32;
    } else {
        event.is_kernel_thread =
            !sample.has_registers() && has_kernel_threads_ && !is_inside_exec_or_exit();
    }
    if (sample.link != 0 && !kernel_frames_.empty()) {
        kernel_frames_.insert(kernel_frames_.begin() + 1, sample.link | 1);
    }
    event.stack.kernel_frames = kernel_frames_;
    return copy_;
}

}  // namespace erecord
