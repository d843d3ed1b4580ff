#pragma once

#include <linux/perf_event.h>

#include <array>
#include <unordered_map>
#include <vector>

#include "format/perf_data/records.h"
#include "record/model/raw_event.h"
#include "record/source/perf_data/recorded_kernel.h"
#include "record/stack/unwind/arch.h"

namespace erecord {

// The stacks of one sample at a time, from whichever call graph perf was asked for.
class RecordedStack {
public:
    // Both must outlive it.
    RecordedStack(const Arch& arch, RecordedKernel& kernel) : arch_(arch), kernel_(kernel) {}

    // It points into this and the sample.
    RawStack read(const ecap::perf::Sample& sample, const perf_event_attr& attributes);

private:
    void split_chain(const ecap::perf::Sample& sample);
    uint64_t read_registers(const ecap::perf::Sample& sample, uint64_t mask);
    void add_calls(const ecap::perf::Sample& sample);
    bool is_inside_exec_or_exit();

    const Arch& arch_;
    RecordedKernel& kernel_;
    std::vector<uint64_t> kernel_frames_;
    std::vector<uint64_t> user_frames_;
    // The chain's user part is in a later record, or is a guest's.
    bool is_user_part_elsewhere_ = false;
    std::array<uint64_t, kMostRegisters> registers_{};
    StackCopy copy_;
    // By return address.
    std::unordered_map<uint64_t, bool> leaves_program_;
};

}  // namespace erecord
