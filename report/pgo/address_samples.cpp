#include "report/pgo/address_samples.h"

#include <optional>
#include <vector>

namespace ereport {

AddressSamples collect_address_samples(const Profile& profile, const std::set<uint32_t>& modules) {
    // Inlined and interpreted frames only say more about the machine's frame below them.
    const auto machine_node = [&](uint32_t node) {
        for (; node != 0; node = profile.nodes[node].parent) {
            const FrameKind kind = profile.frames[profile.nodes[node].frame].kind;
            if (kind != FrameKind::kInlined && kind != FrameKind::kInterpreted) {
                break;
            }
        }
        return node;
    };
    const auto address_of = [&](uint32_t node) -> std::optional<uint64_t> {
        const uint32_t frame = profile.nodes[node].frame;
        if (node == 0 || !modules.contains(profile.function_of(frame).module)) {
            return std::nullopt;
        }
        return profile.frames[frame].address;
    };

    double taken = 0;
    for (const Sample& sample : profile.samples()) {
        taken += static_cast<double>(sample.weight.samples(profile.event->report));
    }
    const double samples_per_amount =
        taken / std::max(static_cast<double>(profile.total.amount), 1.0);
    std::vector<double> ended_at(profile.nodes.size());
    std::vector<bool> is_used(profile.nodes.size());
    for (const Sample& sample : profile.samples()) {
        const uint32_t leaf = machine_node(sample.stack);
        ended_at[leaf] += static_cast<double>(sample.weight.amount) * samples_per_amount;
        is_used[leaf] = true;
    }

    AddressSamples samples;
    for (uint32_t node = profile.nodes.size() - 1; node > 0; --node) {
        if (!is_used[node]) {
            continue;
        }
        const uint32_t caller = machine_node(profile.nodes[node].parent);
        is_used[caller] = true;
        if (const std::optional<uint64_t> address = address_of(node)) {
            samples.own[*address] += ended_at[node];
            samples.total += ended_at[node];
            if (const std::optional<uint64_t> call = address_of(caller)) {
                samples.through_calls[{*call, *address}] += ended_at[node];
            }
        }
    }
    return samples;
}

}  // namespace ereport
