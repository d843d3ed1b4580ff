#include "record/stack/runtime/node/known_code.h"

#include <algorithm>

namespace erecord::node {
namespace {

// From the time between two collections to the next such time.
constexpr Phase kOneCollection = 2;
constexpr uint64_t kAgePerRetry = 2;

}  // namespace

KnownCode::Entry* KnownCode::entry_at(uint64_t address) {
    const auto next = entries_.upper_bound(address);
    return next != entries_.end() && next->second.start <= address ? &next->second : nullptr;
}

bool KnownCode::held(const Entry& entry, std::optional<PhaseRange> phases) const {
    const uint64_t time_ns = memory_.event_ns();
    return (entry.from_ns <= time_ns && time_ns <= entry.until_ns) ||
           (phases && phases->first == entry.live_in &&
            phases->last <= std::max(entry.live_in, entry.gone_in));
}

bool KnownCode::is_sure(PhaseRange phases) const {
    return phases.is(collections_.last_seen()) && is_between_collections(phases.last);
}

KnownCode::Entry* KnownCode::learn(Entry* entry, std::optional<PhaseRange> phases,
                                   const Look& look) {
    if (phases && (entry || is_sure(*phases)) && !names_.is_full()) {
        entry = look_again(entry, *phases, look);
    }
    return entry && held(*entry, phases) ? entry : nullptr;
}

KnownCode::Entry* KnownCode::look_again(Entry* earlier, PhaseRange phases, const Look& look) {
    const Phase phase = collections_.last_seen();
    const uint64_t begun_ns = memory_.now_ns();
    Objects objects(memory_, version_, maps_);
    const Sighting sighting =
        look(objects, earlier ? Hints{earlier->start, earlier->hint} : Hints{});
    if (sighting.result == Sighting::Result::kUnsure) {
        return earlier;
    }
    const bool is_found = sighting.result == Sighting::Result::kFound;
    if (is_found && earlier && earlier->start == sighting.start &&
        earlier->identity == sighting.identity) {
        earlier->until_ns = begun_ns;
        earlier->hint = sighting.hint;
        // What is dead stays as it was for a while, and is then replaced without a collection.
        earlier->live_in = phases.is(phase) ? phase : earlier->live_in;
        if (earlier->retry_ns != kForever) {
            const uint64_t time_ns = std::max(memory_.event_ns(), earlier->from_ns);
            earlier->retry_ns = time_ns + (time_ns - earlier->from_ns) / kAgePerRetry;
        }
        return earlier;
    }
    std::optional<Body> body = is_found && is_sure(phases) ? sighting.read() : std::nullopt;
    const bool is_steady = !memory_.is_cut_off() && collections_.look() == phase;
    is_steady ? functions_.end_job() : functions_.forget_job();
    if (body && is_steady) {
        return add(sighting, std::move(*body), phase);
    }
    if (earlier && is_steady && sighting.result == Sighting::Result::kNothing &&
        phase <= earlier->live_in + kOneCollection && is_between_collections(phase)) {
        earlier->gone_in = phase;
    }
    return earlier;
}

KnownCode::Entry* KnownCode::add(const Sighting& sighting, Body body, Phase phase) {
    const uint64_t end = sighting.start + sighting.size;
    auto next = entries_.upper_bound(sighting.start);
    while (next != entries_.end() && next->second.start < end) {
        next = entries_.erase(next);
    }
    names_.charge(sizeof(Entry) + body.memory_bytes());
    const uint64_t time_ns = memory_.event_ns();
    return &entries_
                .emplace_hint(next, end,
                              Entry{sighting.start, sighting.size, sighting.identity, sighting.hint,
                                    std::move(body), phase, time_ns, time_ns, 0,
                                    sighting.is_partial ? time_ns : kForever})
                ->second;
}

}  // namespace erecord::node
