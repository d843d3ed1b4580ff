#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "record/kernel/sampler.h"
#include "record/process/process.h"
#include "record/unwind/unwinder.h"

namespace erecord {

// What it takes to book a wait that outlasts its chunk, its segment or its file.
class WaitBook {
public:
    // A wait's stack, in a form that can be resolved again in a later segment.
    struct Stack {
        std::shared_ptr<Process> process;
        sample_header header{};
        std::vector<__u64> words;
        // BPF may begin more waits under its ID.
        bool is_reusable = false;
        uint64_t needed_in_period = 0;

        RawSample sample() const;
    };

    void keep(std::shared_ptr<Process> process, const RawSample& sample,
              std::span<const UserFrame> user_frames, Ending ending);
    const Stack* find(uint64_t stack_id) const;

    // The part of a wait up to `end_ns` that was not booked before.
    count book(const struct wait& wait, uint64_t end_ns);
    void end_period(bool ends_segment);

private:
    struct Booked {
        count so_far{};
        uint64_t period = 0;
    };

    uint64_t period_ = 0;
    std::unordered_map<uint64_t, Stack> stacks_;
    // By thread and start.
    std::map<std::pair<uint32_t, uint64_t>, Booked> booked_;
};

}  // namespace erecord
