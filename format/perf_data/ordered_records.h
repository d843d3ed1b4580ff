#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "format/perf_data/description.h"
#include "format/perf_data/limits.h"
#include "format/perf_data/record_stream.h"
#include "format/perf_data/survey.h"

namespace ecap::perf {

// The records that bear on samples, in the order of their times. perf writes one CPU's buffer after
// the other; the survey tells how long each record must wait, so memory follows that disorder
// alone.
class OrderedRecords {
public:
    // Both must outlive it.
    OrderedRecords(const Description& file, const Survey& survey,
                   size_t most_waiting_bytes = limits::kWaitingBytes);

    // That of the next record, which is 0 for one without. Empty at the end.
    std::optional<uint64_t> next_time_ns();
    // Takes that record. It is good until the next is taken.
    Record take();
    // Those that were taken after a later one, for want of room.
    uint64_t late_records() const { return late_records_; }

private:
    struct Reader {
        RecordStream stream;
        std::span<const Survey::Block> blocks;

        uint64_t floor_ns() const { return blocks.front().floor_ns; }
    };
    struct Waiting {
        uint64_t time_ns = 0;
        uint64_t serial = 0;
        uint32_t type = 0;
        uint16_t misc = 0;
        std::string body;

        bool operator>(const Waiting& other) const {
            return time_ns != other.time_ns ? time_ns > other.time_ns : serial > other.serial;
        }
    };

    void read_block(Reader& reader);
    void add(const Record& record);

    const Description& file_;
    size_t most_waiting_bytes_;
    std::list<Reader> readers_;
    // The earliest time that any reader may still give.
    uint64_t floor_ns_ = 0;
    // A heap.
    std::vector<Waiting> waiting_;
    size_t waiting_bytes_ = 0;
    uint64_t last_serial_ = 0;
    Waiting taken_;
    uint64_t latest_ns_ = 0;
    uint64_t late_records_ = 0;
};

}  // namespace ecap::perf
