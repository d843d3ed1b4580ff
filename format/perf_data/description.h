#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/perf_data/record_stream.h"

namespace ecap::perf {

bool starts_as_perf_data(std::string_view start);

struct Event {
    perf_event_attr attributes{};
    // As it was typed. Empty in a file that perf did not finish.
    std::string name;
};

// One moment on both clocks, which only `perf record -k` stores.
struct ClockReading {
    uint64_t unix_ns = 0;
    uint64_t event_ns = 0;
};

// What a perf.data says of its recording. Whatever it does not say is empty.
class Description {
public:
    // Reads the header. Throws Error for a file of which nothing can be used.
    explicit Description(const Extent& file);

    // In pipe mode, records tell what the header otherwise does.
    void learn_from(const Record& record);
    // Of `events`.
    std::optional<size_t> index_of(uint64_t id) const;

    // Where its records lie.
    Extent data;
    // Why the file is not all that perf would have written.
    std::string flaw;
    // The rest of its records are in the files data.N beside it.
    bool has_data_files = false;

    // It is one of the files of `perf record --switch-output`.
    bool is_of_series = false;

    std::vector<Event> events;
    std::string host_name;
    std::string kernel_release;
    std::string perf_version;
    std::string architecture;
    std::string cpu_model;
    uint32_t cpus = 0;
    std::optional<ClockReading> clock;
    // By path. Containers can give one path several.
    std::map<std::string, std::set<std::string>, std::less<>> build_ids;

private:
    std::optional<Extent> find_section(const Extent& file, std::string_view place);
    std::string read_section(const Extent& file, std::string_view place);
    void read_events(const Extent& file, uint64_t row_bytes, std::string_view place);
    void read_features(const Extent& file, std::string_view bits);
    void add_event(std::string_view attributes, std::string_view ids);
    void add_feature(uint64_t number, std::string_view bytes);
    void add_names(std::string_view bytes);
    void add_build_id(uint16_t misc, std::string_view body);

    std::unordered_map<uint64_t, size_t> by_id_;
    size_t listed_ids_ = 0;
    size_t build_id_bytes_ = 0;
    uint64_t section_bytes_ = 0;
};

}  // namespace ecap::perf
