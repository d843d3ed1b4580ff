#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "bpf/core/walker_host.h"
#include "record/model/kernel_walker.h"

namespace erecord {

// The programs whose second stacks the recorder walks by itself. Any thread may `find` one.
class WalkPlans final : public SourceWalker {
public:
    struct Plan {
        void (*walker)(walker_host*) = nullptr;
        interpreter_layout layout{};
        uint64_t family = 0;
        uint64_t serial = 0;
        uint64_t known_since_ns = 0;
        bool has_jit = false;
    };

    // It is called whenever there was none.
    explicit WalkPlans(std::function<void()> on_first_plan)
        : on_first_plan_(std::move(on_first_plan)) {}

    bool publish(const WalkPlan& plan) override;
    void withdraw(uint32_t pid, uint64_t serial) override;

    std::optional<Plan> find(uint32_t pid) const;
    // Only for the thread that publishes.
    bool is_empty() const { return plans_.empty(); }

private:
    std::function<void()> on_first_plan_;
    mutable std::mutex mutex_;
    std::map<uint32_t, Plan> plans_;
};

}  // namespace erecord
