#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/profile/grouping.h"

namespace ereport {

// The ended waits of a profile, by cause and group. The pointers lead into the profile.
struct WaitTable {
    enum class Order { kTotal, kLongest, kP99, kCount };

    // Some of a row's waits that have something in common.
    struct Part {
        WaitSum sum;
        // The one with the most time.
        const EndedWaits* example = nullptr;
    };
    struct Row {
        Cause cause = Cause::kNone;
        bool is_idle = false;
        uint32_t group = 0;
        WaitSum sum;
        // Empty where a capture has no lengths.
        std::optional<uint64_t> p99_ns;
        std::optional<uint64_t> longest_ns;
        // Null where none is long enough to have kept its time.
        const EndedWaits* longest = nullptr;
        // The one with the most time.
        const EndedWaits* example = nullptr;
        uint64_t unfinished = 0;
        // The heaviest first.
        std::vector<Part> locks;
        std::vector<Part> wakers;
    };

    // One of frames goes by a wait's site.
    WaitTable(const Profile& profile, const Grouping& grouping, Order order = Order::kTotal);

    Groups groups;
    // The idle ones come last.
    std::vector<Row> rows;
    WaitSum busy;
    WaitSum idle;
};

// "parse parser.c:12".
std::string name_of_site(const Profile& profile, uint32_t frame);
// "restock shop.c:30 (admin)", "a timer or a device". Empty where it is not known.
std::string describe_waker(const Profile& profile, const EndedWaits& waits);
// "stock_lock", "0x5581e2a0 and 3 more".
std::string describe_locks(const Profile& profile, const WaitTable::Row& row);
// With its share of the row's time, unless that is nearly all.
std::string describe_wakers(const Profile& profile, const WaitTable::Row& row);

}  // namespace ereport
