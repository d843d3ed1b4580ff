#include "format/perf_data/ordered_records.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "format/perf_data/records.h"

namespace ecap::perf {

OrderedRecords::OrderedRecords(const Description& file, const Survey& survey,
                               size_t most_waiting_bytes)
    : file_(file), most_waiting_bytes_(most_waiting_bytes) {
    for (const Survey::Part& part : survey.parts) {
        if (!part.blocks.empty()) {
            readers_.push_back({RecordStream(part.extent), part.blocks});
        }
    }
}

void OrderedRecords::add(const Record& record) {
    uint64_t time_ns = 0;
    if (record.type != PERF_RECORD_SAMPLE) {
        time_ns = Trailer::read(record, file_).time_ns;
    } else if (const std::optional<Sample> sample = Sample::read(record, file_)) {
        time_ns = sample->time_ns;
    } else {
        return;
    }
    waiting_.push_back(
        {time_ns, ++last_serial_, record.type, record.misc, std::string(record.body)});
    std::ranges::push_heap(waiting_, std::greater());
    waiting_bytes_ += sizeof(Waiting) + record.body.size();
}

void OrderedRecords::read_block(Reader& reader) {
    for (uint32_t left = reader.blocks.front().records; left > 0;) {
        const std::optional<Record> record = reader.stream.next();
        if (!record) {
            throw Error(file_.data.name + " changed while it was read",
                        "try again once perf has ended");
        }
        if (bears_on_samples(*record)) {
            add(*record);
            --left;
        }
    }
    reader.blocks = reader.blocks.subspan(1);
}

std::optional<uint64_t> OrderedRecords::next_time_ns() {
    while (!readers_.empty() && (waiting_.empty() || (waiting_.front().time_ns > floor_ns_ &&
                                                      waiting_bytes_ < most_waiting_bytes_))) {
        const auto earliest = std::ranges::min_element(readers_, {}, &Reader::floor_ns);
        read_block(*earliest);
        if (earliest->blocks.empty()) {
            readers_.erase(earliest);
        }
        floor_ns_ = UINT64_MAX;
        for (const Reader& reader : readers_) {
            floor_ns_ = std::min(floor_ns_, reader.floor_ns());
        }
    }
    return waiting_.empty() ? std::nullopt : std::optional(waiting_.front().time_ns);
}

Record OrderedRecords::take() {
    std::ranges::pop_heap(waiting_, std::greater());
    taken_ = std::move(waiting_.back());
    waiting_.pop_back();
    waiting_bytes_ -= sizeof(Waiting) + taken_.body.size();
    late_records_ += taken_.time_ns < latest_ns_;
    latest_ns_ = std::max(latest_ns_, taken_.time_ns);
    return {taken_.type, taken_.misc, taken_.body};
}

}  // namespace ecap::perf
