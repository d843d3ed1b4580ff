#include "report/profile/wait_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "format/base/length_classes.h"
#include "format/base/text.h"

namespace ereport {
namespace {

using ecap::EndedBy;
using Members = std::vector<const EndedWaits*>;

// `key_of` gives none for those that are in no part.
template <typename KeyOf>
std::vector<WaitTable::Part> parts_of(const Members& members, KeyOf key_of) {
    std::map<typename decltype(key_of(*members.front()))::value_type, WaitTable::Part> by_key;
    for (const EndedWaits* waits : members) {
        if (const auto key = key_of(*waits)) {
            WaitTable::Part& part = by_key[*key];
            part.sum.add(waits->sum);
            part.example = part.example && part.example->sum.total_ns >= waits->sum.total_ns
                               ? part.example
                               : waits;
        }
    }
    std::vector<WaitTable::Part> parts;
    parts.reserve(by_key.size());
    for (const auto& [key, part] : by_key) {
        parts.push_back(part);
    }
    std::ranges::stable_sort(parts, std::greater(),
                             [](const WaitTable::Part& part) { return part.sum.total_ns; });
    return parts;
}

// Their mean, where it is. Brief waits also carry the time of those that were passed over.
uint64_t typical_length(uint32_t length_class, const WaitSum& sum) {
    const uint64_t start_ns = start_of_length_class(length_class);
    const uint64_t end_ns =
        length_class < LAST_LENGTH_CLASS ? start_of_length_class(length_class + 1) : UINT64_MAX;
    return std::clamp(sum.total_ns / std::max<uint64_t>(sum.count, 1), start_ns, end_ns);
}

void measure_tail(const Members& members, WaitTable::Row& row) {
    std::map<uint32_t, WaitSum, std::greater<>> by_class;
    for (const EndedWaits* waits : members) {
        by_class[waits->length_class].add(waits->sum);
    }
    if (by_class.contains(0)) {
        return;
    }
    const auto& [top_class, top] = *by_class.begin();
    row.longest_ns = std::max(typical_length(top_class, top), row.sum.longest.length_ns);
    // By the nearest rank.
    uint64_t above = row.sum.count / 100;
    row.p99_ns = row.longest_ns;
    for (auto entry = by_class.begin(); row.sum.count >= 100 && entry != by_class.end(); ++entry) {
        if (entry->second.count > above) {
            row.p99_ns = typical_length(entry->first, entry->second);
            break;
        }
        above -= entry->second.count;
    }
}

void sum_up(const Profile& profile, const Members& members, WaitTable::Row& row) {
    for (const EndedWaits* waits : members) {
        row.longest =
            waits->sum.longest.length_ns > row.sum.longest.length_ns ? waits : row.longest;
        row.sum.add(waits->sum);
        row.unfinished += waits->by == EndedBy::kNothingYet ? waits->sum.count : 0;
    }
    row.example =
        std::ranges::max(members, {}, [](const EndedWaits* waits) { return waits->sum.total_ns; });
    measure_tail(members, row);
    row.locks = parts_of(members, [&](const EndedWaits& waits) {
        const TextId lock = profile.threads[waits.thread].lock;
        return lock != 0 ? std::optional(lock) : std::nullopt;
    });
    row.wakers = parts_of(members, [&](const EndedWaits& waits) {
        const NamedFrame& site = profile.frames[waits.waker_site];
        return waits.by != EndedBy::kUnknown
                   ? std::optional(std::tuple(waits.by, site.function, site.line,
                                              waits.waker_site != 0 ? 0 : waits.waker_name))
                   : std::nullopt;
    });
    // A timer ends one try for a lock, and its holder the last.
    if (row.cause == Cause::kLock) {
        std::ranges::stable_partition(row.wakers, [](const WaitTable::Part& part) {
            return part.example->by == EndedBy::kThread;
        });
    }
}

uint64_t figure_of(const WaitTable::Row& row, WaitTable::Order order) {
    const uint64_t figures[] = {row.sum.total_ns, row.longest_ns.value_or(0),
                                row.p99_ns.value_or(0), row.sum.count};
    return figures[static_cast<size_t>(order)];
}

}  // namespace

WaitTable::WaitTable(const Profile& profile, const Grouping& grouping, Order order)
    : groups(profile, grouping) {
    std::map<std::tuple<bool, Cause, uint32_t>, Members> members;
    for (const EndedWaits& waits : profile.ended_waits) {
        const Thread& thread = profile.threads[waits.thread];
        members[{thread.is_idle != 0, thread.cause,
                 groups.members()[grouping.is_of_frames() ? waits.site : waits.thread]}]
            .push_back(&waits);
        (thread.is_idle ? idle : busy).add(waits.sum);
    }
    for (const auto& [key, of_row] : members) {
        const auto [is_idle, cause, group] = key;
        sum_up(profile, of_row, rows.emplace_back(Row{cause, is_idle, group}));
    }
    std::ranges::stable_sort(rows, {}, [order](const Row& row) {
        return std::tuple(row.is_idle, ~figure_of(row, order), ~row.sum.total_ns);
    });
}

std::string name_of_site(const Profile& profile, uint32_t frame) {
    const Function& function = profile.function_of(frame);
    const uint32_t line = profile.frames[frame].line;
    return line == 0 ? profile.texts[function.name]
                     : fmt::format("{} {}:{}", profile.texts[function.name],
                                   ecap::file_name_of(profile.texts[function.file]), line);
}

std::string describe_waker(const Profile& profile, const EndedWaits& waits) {
    const std::string& thread = profile.texts[waits.waker_name];
    switch (waits.by) {
        case EndedBy::kThread:
            return waits.waker_site != 0
                       ? fmt::format("{} ({})", name_of_site(profile, waits.waker_site), thread)
                       : fmt::format("({})", thread);
        case EndedBy::kInterrupt:
            return "a timer or a device";
        case EndedBy::kNothingYet:
            return "nothing yet";
        default:
            return {};
    }
}

std::string describe_locks(const Profile& profile, const WaitTable::Row& row) {
    if (row.locks.empty()) {
        return {};
    }
    const std::string& first =
        profile.texts[profile.threads[row.locks.front().example->thread].lock];
    return row.locks.size() == 1 ? first
                                 : fmt::format("{} and {} more", first, row.locks.size() - 1);
}

std::string describe_wakers(const Profile& profile, const WaitTable::Row& row) {
    constexpr uint64_t kNearlyAllPercent = 90;
    if (row.wakers.empty()) {
        return {};
    }
    const WaitTable::Part& first = row.wakers.front();
    // Brief waits have no waker, and a lock's tries that timed out say nothing of its holder.
    const bool is_holder = row.cause == Cause::kLock && first.example->by == EndedBy::kThread;
    uint64_t known_ns = 0;
    for (const WaitTable::Part& part : row.wakers) {
        known_ns += !is_holder || part.example->by == EndedBy::kThread ? part.sum.total_ns : 0;
    }
    const auto percent =
        static_cast<uint64_t>(100 * static_cast<double>(first.sum.total_ns) /
                              static_cast<double>(std::max<uint64_t>(known_ns, 1)));
    const std::string waker = describe_waker(profile, *first.example);
    return percent >= kNearlyAllPercent ? waker : fmt::format("{}% {}", percent, waker);
}

}  // namespace ereport
