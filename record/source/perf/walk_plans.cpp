#include "record/source/perf/walk_plans.h"

#include <bit>
#include <string_view>

#include "bpf/walkers.h"
#include "record/system/clock.h"

#define DECLARE_WALKER(name) extern "C" void walk_##name(walker_host* host);
FOR_EACH_WALKER(DECLARE_WALKER)

namespace erecord {
namespace {

decltype(WalkPlans::Plan::walker) find_walker(std::string_view wanted) {
#define RETURN_IF_WANTED(name) \
    if (wanted == #name) {     \
        return walk_##name;    \
    }
    FOR_EACH_WALKER(RETURN_IF_WANTED)
    return nullptr;
}

}  // namespace

bool WalkPlans::publish(const WalkPlan& plan) {
    const auto walker = find_walker(plan.interpreter);
    const bool is_first = is_empty();
    {
        const std::scoped_lock lock(mutex_);
        if (!walker) {
            plans_.erase(plan.pid);
            return true;
        }
        Plan& known = plans_[plan.pid];
        known = {.walker = walker,
                 .layout = std::bit_cast<interpreter_layout>(plan.interpreter_layout),
                 .family = plan.interpreter_family,
                 .serial = plan.serial,
                 .known_since_ns = known.serial == plan.serial ? known.known_since_ns : now_ns(),
                 .has_jit = plan.has_jit};
    }
    if (is_first) {
        on_first_plan_();
    }
    return true;
}

void WalkPlans::withdraw(uint32_t pid, uint64_t serial) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = plans_.find(pid);
        known != plans_.end() && known->second.serial == serial) {
        plans_.erase(known);
    }
}

std::optional<WalkPlans::Plan> WalkPlans::find(uint32_t pid) const {
    const std::scoped_lock lock(mutex_);
    const auto known = plans_.find(pid);
    return known != plans_.end() ? std::optional(known->second) : std::nullopt;
}

}  // namespace erecord
