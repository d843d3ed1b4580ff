#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "format/base/error.h"

struct ZSTD_DCtx_s;

namespace ecap::perf {

// The types that perf adds to the kernel's.
enum OwnRecordType : uint32_t {
    kAttributeRecord = 64,
    kTracingDataRecord = 66,
    kBuildIdRecord = 67,
    kHardwareTraceRecord = 71,
    kEventUpdateRecord = 78,
    kFeatureRecord = 80,
    kCompressedRecord = 81,
    kAlignedCompressedRecord = 83,
};

struct Record {
    uint32_t type = 0;
    uint16_t misc = 0;
    std::string_view body;
};

// A part of a file that its owner keeps open.
struct Extent {
    std::string name;
    int fd = -1;
    uint64_t begin = 0;
    uint64_t end = 0;

    // Fewer bytes where it ends first.
    std::string read(uint64_t offset, uint64_t bytes) const;
};

// For a file that is past one of the limits.
Error refusal(std::string_view name, std::string_view reason);

// The records of an extent as they lie there, with those that -z packed in their place.
class RecordStream {
public:
    explicit RecordStream(Extent extent);

    // Good until the next call. Empty at the end, and from the first damage on.
    std::optional<Record> next();
    // Empty while all is well.
    const std::string& damage() const { return damage_; }
    // Ends the stream at the last record.
    void give_up(std::string_view reason);

private:
    // Bytes that wait to be cut into records.
    struct Window {
        std::string bytes;
        size_t start = 0;
        size_t end = 0;

        std::string_view waiting() const { return {bytes.data() + start, end - start}; }
        void make_room();
    };

    std::optional<Record> cut_record(Window& window);
    std::optional<Record> next_stored();
    void unpack_more();
    void skip_payload(uint64_t bytes);
    uint64_t position() const { return read_until_ - stored_.waiting().size(); }

    Extent extent_;
    uint64_t read_until_;
    uint64_t record_offset_;
    Window stored_;
    Window unpacked_;
    // All of an extent's packed records are one zstd stream, and a record may span them.
    std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> zstd_;
    std::string_view packed_;
    bool is_unpacking_ = false;
    uint64_t unpacked_bytes_ = 0;
    std::string damage_;
};

}  // namespace ecap::perf
