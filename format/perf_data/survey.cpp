#include "format/perf_data/survey.h"

#include <algorithm>
#include <utility>

#include "format/base/byte_reader.h"
#include "format/base/mix.h"
#include "format/perf_data/limits.h"
#include "format/perf_data/records.h"

namespace ecap::perf {
namespace {

constexpr uint32_t kBlockRecords = 1024;
constexpr size_t kBlockBytes = size_t{256} << 10;
// On a count of samples that a BPF filter has dropped as it was told to.
constexpr uint16_t kFilteredOut = 1 << 15;

class Surveyor {
public:
    Surveyor(Survey& survey, Description& file) : survey_(survey), file_(file) {}

    void read(Survey::Part& part) {
        RecordStream stream(part.extent);
        size_t block_bytes = 0;
        while (const std::optional<Record> record = stream.next()) {
            note(*record);
            if (!bears_on_samples(*record)) {
                continue;
            }
            const std::optional<uint64_t> time_ns = time_of(*record);
            if (time_ns && !note_time(*time_ns)) {
                stream.give_up("its times are more than a year apart");
                break;
            }
            if (part.blocks.empty() || part.blocks.back().records == kBlockRecords ||
                block_bytes >= kBlockBytes) {
                part.blocks.emplace_back();
                block_bytes = 0;
            }
            Survey::Block& block = part.blocks.back();
            block.floor_ns = std::min(block.floor_ns, time_ns.value_or(UINT64_MAX));
            ++block.records;
            block_bytes += record->body.size();
            survey_.fingerprint =
                mix(survey_.fingerprint + record->body.size(), time_ns.value_or(0));
            if (time_ns && record->type == PERF_RECORD_SAMPLE) {
                count_sample();
            }
        }
        for (size_t index = part.blocks.size(); index > 1; --index) {
            uint64_t& floor_ns = part.blocks[index - 2].floor_ns;
            floor_ns = std::min(floor_ns, part.blocks[index - 1].floor_ns);
        }
        if (survey_.damage.empty()) {
            survey_.damage = stream.damage();
        }
    }

    // Where the kernel counts each event's losses, perf adds those counts at the end, and they
    // include what the buffers have told of. In a series, they include the earlier files' too.
    void settle_losses() {
        survey_.events.resize(file_.events.size());
        for (Survey::EventTally& event : survey_.events) {
            event.lost = file_.is_of_series ? 0 : event.lost;
        }
        const bool has_counts =
            std::ranges::any_of(survey_.events, &Survey::EventTally::lost) &&
            (file_.events.front().attributes.read_format & PERF_FORMAT_LOST) != 0;
        for (const auto& [event, lost] : has_counts ? decltype(overruns_)() : overruns_) {
            add_lost(event, lost);
        }
    }

private:
    Survey::EventTally& tally(size_t event) {
        survey_.events.resize(std::max(survey_.events.size(), event + 1));
        return survey_.events[event];
    }

    void add_lost(size_t event, uint64_t lost) {
        if (event < file_.events.size()) {
            tally(event).lost = std::min(tally(event).lost + std::min(lost, kMostLost), kMostLost);
        }
    }

    void note(const Record& record) {
        ByteReader fields(record.body);
        switch (record.type) {
            case PERF_RECORD_LOST: {
                const size_t event = file_.index_of(fields.u64()).value_or(0);
                overruns_[event] += std::min(fields.u64(), kMostLost);
                return;
            }
            case PERF_RECORD_LOST_SAMPLES:
                return add_lost(Trailer::read(record, file_).event,
                                record.misc & kFilteredOut ? 0 : fields.u64());
            case PERF_RECORD_THROTTLE:
                ++survey_.throttles;
                return;
            case PERF_RECORD_MMAP2:
                return note_path(record);
            case kHardwareTraceRecord:
                survey_.has_hardware_trace = true;
                return;
            default:
                file_.learn_from(record);
        }
    }

    void note_path(const Record& record) {
        const std::optional<Map> map = Map::read(record);
        if (!map || map->inode == 0) {
            return;
        }
        auto& [inode, generation] = inodes_[std::string(map->path)];
        // What perf found in /proc has no generation.
        if ((inode != 0 && inode != map->inode) || (generation != 0 && map->inode_generation != 0 &&
                                                    generation != map->inode_generation)) {
            survey_.reused_paths.emplace(map->path);
        }
        inode = map->inode;
        generation = map->inode_generation != 0 ? map->inode_generation : generation;
    }

    std::optional<uint64_t> time_of(const Record& record) {
        if (record.type != PERF_RECORD_SAMPLE) {
            return Trailer::read(record, file_).time_ns;
        }
        sample_ = Sample::read(record, file_);
        survey_.unreadable_samples += !sample_;
        return sample_ ? std::optional(sample_->time_ns) : std::nullopt;
    }

    bool note_time(uint64_t time_ns) {
        if (time_ns == 0 || time_ns >= kEndOfTime) {
            return true;
        }
        const uint64_t first_ns = survey_.first_ns ? std::min(survey_.first_ns, time_ns) : time_ns;
        const uint64_t last_ns = std::max(survey_.last_ns, time_ns);
        if (last_ns - first_ns > limits::kDurationNs) {
            return false;
        }
        survey_.first_ns = first_ns;
        survey_.last_ns = last_ns;
        return true;
    }

    void count_sample() {
        const Sample sample = sample_.value_or(Sample{});
        survey_.fingerprint = mix(survey_.fingerprint + sample.tid, sample.ip);
        ++tally(sample.event).samples;
        for (const Reading& reading : readings_of(sample, file_)) {
            if (const size_t event = file_.index_of(reading.id).value_or(sample.event);
                event != sample.event) {
                ++tally(event).samples;
            }
        }
    }

    // So that sums of them cannot overflow.
    static constexpr uint64_t kMostLost = uint64_t{1} << 40;

    Survey& survey_;
    Description& file_;
    std::optional<Sample> sample_;
    std::map<size_t, uint64_t> overruns_;
    std::map<std::string, std::pair<uint64_t, uint64_t>> inodes_;
};

}  // namespace

bool bears_on_samples(const Record& record) {
    constexpr uint32_t kTypes[] = {PERF_RECORD_SAMPLE, PERF_RECORD_MMAP,   PERF_RECORD_MMAP2,
                                   PERF_RECORD_COMM,   PERF_RECORD_FORK,   PERF_RECORD_EXIT,
                                   PERF_RECORD_CGROUP, PERF_RECORD_KSYMBOL};
    return std::ranges::find(kTypes, record.type) != std::end(kTypes);
}

Survey::Survey(Description& file, const std::vector<Extent>& extents) {
    Surveyor surveyor(*this, file);
    for (const Extent& extent : extents) {
        surveyor.read(parts.emplace_back(Part{extent}));
    }
    surveyor.settle_losses();
}

}  // namespace ecap::perf
