#pragma once

#include <cstdint>
#include <optional>
#include <set>

namespace ereport {

// In Unix time, and without its end.
struct Window {
    uint64_t from_ns = 0;
    uint64_t to_ns = UINT64_MAX;
};

// When the captures that the filters keep were recorded.
class Calendar {
public:
    virtual ~Calendar() = default;

    virtual bool has_any_in(const Window& window) = 0;
    // Empty where there are none.
    virtual std::optional<uint64_t> start_unix_ns() = 0;
    virtual uint64_t end_unix_ns() = 0;
    // The days since 1970 that they touch, in UTC.
    virtual std::set<int64_t> days() = 0;
};

}  // namespace ereport
