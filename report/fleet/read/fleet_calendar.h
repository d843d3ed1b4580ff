#pragma once

#include <string>

#include "report/fleet/fleet.h"
#include "report/input/calendar.h"

namespace ereport::fleet {

class FleetCalendar final : public Calendar {
public:
    // `condition` is for the table `segments`.
    FleetCalendar(Fleet& fleet, std::string condition)
        : fleet_(fleet), condition_(std::move(condition)) {}

    bool has_any_in(const Window& window) override;
    std::optional<uint64_t> start_unix_ns() override;
    uint64_t end_unix_ns() override;
    std::set<int64_t> days() override;

private:
    // The rows of all shards.
    std::vector<uint64_t> select(const std::string& what, const std::string& rest = "");

    Fleet& fleet_;
    std::string condition_;
};

}  // namespace ereport::fleet
