#pragma once

#include <map>
#include <span>
#include <vector>

#include "report/profile/raw_profile.h"
#include "report/profile/stacks.h"
#include "report/profile/wait_reader.h"

namespace ereport {

// Gives the waits of a RawProfile their causes, once its frames have names.
class WaitCauses {
public:
    // The references must outlive it.
    WaitCauses(const RawProfile& raw, StackBuilder& stacks, Profile& profile);

    // The sample's thread, with the cause of its context if it has one.
    uint32_t thread_of(const SampleKey& sample, bool with_lock);
    // Fills Profile.ended_waits.
    void add_ended_waits(bool with_process_root);

private:
    struct Place : WaitReading {
        bool is_idle = false;
    };

    void find_idle_places(std::span<const uint32_t> of_one_task);
    TextId name_of_lock(const WaitContext& context, const Place& place);

    const RawProfile& raw_;
    StackBuilder& stacks_;
    Profile& profile_;
    std::vector<Place> places_;
    // By raw sample, of the wakers' whole stacks.
    std::map<uint32_t, uint32_t> waker_sites_;
};

}  // namespace ereport
