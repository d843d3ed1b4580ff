#include "report/profile/wait_causes.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/time_units.h"

namespace ereport {
namespace {

// A thread is parked where it spends this share of its waiting in waits that are this long.
constexpr double kParkedShare = 0.9;
constexpr uint64_t kParkedWaitNs = 250 * ecap::kMillisecond;

bool may_be_parking(Cause cause) {
    return cause == Cause::kCondition || cause == Cause::kSleep || cause == Cause::kChild ||
           cause == Cause::kPipe;
}

}  // namespace

WaitCauses::WaitCauses(const RawProfile& raw, StackBuilder& stacks, Profile& profile)
    : raw_(raw), stacks_(stacks), profile_(profile), places_(raw.waits.places.size()) {
    const RawWaits& waits = raw.waits;
    std::map<uint32_t, uint32_t> whole_stacks;
    for (uint32_t id = 1; id < waits.places.size(); ++id) {
        whole_stacks[waits.places[id].whole];
    }
    for (uint32_t id = 1; id < waits.ended.size(); ++id) {
        whole_stacks[waits.ended[id].whole_waker];
    }
    whole_stacks.erase(0);
    for (auto& [sample, stack] : whole_stacks) {
        stack = stacks.build_whole(raw.samples[sample]);
    }
    WaitReader reader(profile);
    for (const auto& [sample, stack] : whole_stacks) {
        reader.learn_from(stack);
    }
    std::map<uint32_t, WaitReading> readings;
    for (const auto& [sample, stack] : whole_stacks) {
        const uint32_t flags = raw.frames[raw.nodes[raw.samples[sample].kernel_stack].frame].flags;
        waker_sites_[sample] = (readings[sample] = reader.read(stack, flags)).site;
    }
    std::map<uint32_t, std::vector<uint32_t>> by_task;
    for (uint32_t id = 1; id < waits.places.size(); ++id) {
        places_[id] = {readings[waits.places[id].whole]};
        by_task[waits.places[id].task].push_back(id);
    }
    for (const auto& [task, places] : by_task) {
        find_idle_places(places);
    }
}

// Only a program knows when it has nothing to do. docs/waits.md has the reasons for these guesses.
void WaitCauses::find_idle_places(std::span<const uint32_t> of_one_task) {
    // One call may be reached in several ways, and sleep in several.
    using Site = std::pair<Cause, uint32_t>;
    const auto site_of = [this](uint32_t id) {
        return Site(places_[id].cause, profile_.frames[places_[id].site].function);
    };
    std::map<Site, WaitSum> sums;
    uint64_t all_ns = 0;
    uint32_t resting_place = 0;
    for (const uint32_t id : of_one_task) {
        const Place& place = places_[id];
        const WaitSum& sum = raw_.waits.blocked_at[id];
        sums[site_of(id)].add(sum);
        all_ns += sum.total_ns;
        const auto rank = [this](uint32_t other) {
            return std::tuple(places_[other].cause != Cause::kPolling, places_[other].depth,
                              ~raw_.waits.blocked_at[other].total_ns);
        };
        if (sum.total_ns != 0 &&
            (place.cause == Cause::kPolling || place.cause == Cause::kCondition) &&
            (resting_place == 0 || rank(id) < rank(resting_place))) {
            resting_place = id;
        }
    }
    for (const uint32_t id : of_one_task) {
        Place& place = places_[id];
        const WaitSum& sum = sums[site_of(id)];
        const bool is_parked =
            may_be_parking(place.cause) &&
            sum.total_ns >= kParkedWaitNs * std::max<uint64_t>(sum.count, 1) &&
            static_cast<double>(sum.total_ns) >= kParkedShare * static_cast<double>(all_ns);
        place.is_idle = place.cause == Cause::kPolling || is_parked ||
                        (resting_place != 0 && site_of(id) == site_of(resting_place));
    }
}

TextId WaitCauses::name_of_lock(const WaitContext& context, const Place& place) {
    Texts& texts = profile_.texts;
    if (place.global_lock) {
        return texts.intern(place.global_lock->name);
    }
    if (context.lock == 0 || (place.cause != Cause::kLock && place.cause != Cause::kCondition)) {
        return 0;
    }
    const uint32_t raw_frame = raw_.nodes[context.lock].frame;
    const uint64_t address = raw_.frames[raw_frame].address;
    const MergedModule& module = profile_.modules[raw_.frames[raw_frame].module];
    if (module.recorded.path == ecap::kRuntimeLockModule) {
        return place.cause == Cause::kLock ? texts.intern(fmt::format("monitor {:#x}", address))
                                           : 0;
    }
    if (place.has_own_futex) {
        return 0;
    }
    if (module.recorded.kind != ecap::ModuleKind::kElf) {
        // A condition's address says little, and many are used only once.
        return place.cause == Cause::kLock ? texts.intern(fmt::format("{:#x}", address)) : 0;
    }
    const Function& variable = profile_.function_of(stacks_.frame_of(raw_frame));
    return variable.has_name()
               ? variable.name
               : texts.intern(fmt::format("{}+{:#x}", texts[module.name],
                                          address & ~ecap::kVariableBit & -sizeof(uint64_t)));
}

uint32_t WaitCauses::thread_of(const SampleKey& sample, bool with_lock) {
    if (sample.context == 0) {
        return sample.thread;
    }
    const WaitContext& context = raw_.waits.contexts[sample.context];
    const Place& place = places_[context.place];
    Thread thread = profile_.threads[sample.thread];
    if (const auto queueing = static_cast<ecap::Queueing>(context.queueing);
        queueing != ecap::Queueing::kNone) {
        thread.cause =
            queueing == ecap::Queueing::kThrottled ? Cause::kThrottling : Cause::kRunQueue;
    } else {
        thread.cause = place.cause;
        thread.is_idle = place.is_idle;
        thread.lock = with_lock ? name_of_lock(context, place) : 0;
    }
    return profile_.threads.intern(thread);
}

void WaitCauses::add_ended_waits(bool with_process_root) {
    const RawWaits& waits = raw_.waits;
    for (uint32_t id = 1; id < waits.ended.size(); ++id) {
        const EndedWaitKey& key = waits.ended[id];
        const SampleKey& waiter = raw_.samples[key.waiter];
        const SampleKey& waker = raw_.samples[key.waker];
        WaitSum sum = waits.sum_of_ended[id];
        // It wraps for one that began before the file did.
        sum.longest.start_ns -= profile_.coverage.start_unix_ns;
        profile_.ended_waits.push_back(
            {.thread = thread_of(waiter, true),
             .stack = stacks_.build(waiter, with_process_root),
             .site = places_[waits.contexts[waiter.context].place].site,
             .waker_thread = waker.thread,
             .waker_stack = key.waker != 0 ? stacks_.build(waker, with_process_root) : 0,
             .waker_site = key.waker != 0 ? waker_sites_[key.whole_waker] : 0,
             .waker_name = key.waker_name,
             .waker_tid = key.waker_tid,
             .by = static_cast<ecap::EndedBy>(key.by),
             .length_class = key.length_class,
             .sum = sum});
    }
}

}  // namespace ereport
