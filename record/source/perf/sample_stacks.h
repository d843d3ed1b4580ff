#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "record/model/raw_event.h"
#include "record/source/kallsyms.h"
#include "record/source/perf/perf_sample.h"

namespace erecord {

// The stacks of one perf sample at a time.
class SampleStacks {
public:
    // `kallsyms` must outlive it. With `has_kernel_threads`, those may be targets.
    SampleStacks(Kallsyms& kallsyms, bool has_kernel_threads)
        : kallsyms_(kallsyms), has_kernel_threads_(has_kernel_threads) {}

    void turn_to(const PerfSample& sample);
    bool has_user_stack() const { return has_user_stack_; }
    bool has_kernel_frame(std::initializer_list<std::string_view> names) const;
    // The event then points into this and the sample. Returns its copy.
    StackCopy& add_to(RawEvent& event, const PerfSample& sample);

private:
    bool is_inside_exec_or_exit() const;

    Kallsyms& kallsyms_;
    bool has_kernel_threads_;
    bool has_user_stack_ = false;
    std::vector<uint64_t> kernel_frames_;
    StackCopy copy_;
};

}  // namespace erecord
