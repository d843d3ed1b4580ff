#include "format/perf_data/record_stream.h"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

#include "format/base/byte_reader.h"
#include "format/base/units.h"
#include "format/perf_data/limits.h"

namespace ecap::perf {
namespace {

// Twice the largest record.
constexpr size_t kWindowBytes = size_t{128} << 10;
// Far beyond the last type that perf has.
constexpr uint32_t kImpossibleType = 256;

size_t read_at(const Extent& extent, uint64_t offset, char* into, uint64_t bytes) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        ::pread(extent.fd, into, std::min(bytes, extent.end - offset), static_cast<off_t>(offset)));
    if (got < 0) {
        throw system_error("cannot read " + extent.name, errno, "copy the file again");
    }
    return got;
}

}  // namespace

std::string Extent::read(uint64_t offset, uint64_t bytes) const {
    std::string text(offset < end ? std::min(bytes, end - offset) : 0, '\0');
    text.resize(text.empty() ? 0 : read_at(*this, offset, text.data(), text.size()));
    return text;
}

Error refusal(std::string_view name, std::string_view reason) {
    return Error(fmt::format("refusing {}: {}", name, reason),
                 "if `perf report` reads it, record less with perf; otherwise copy it again");
}

RecordStream::RecordStream(Extent extent)
    : extent_(std::move(extent)),
      read_until_(std::min(extent_.begin, extent_.end)),
      record_offset_(read_until_),
      zstd_(nullptr, ZSTD_freeDCtx) {}

void RecordStream::Window::make_room() {
    bytes.resize(kWindowBytes);
    std::memmove(bytes.data(), bytes.data() + start, end - start);
    end -= std::exchange(start, 0);
}

void RecordStream::give_up(std::string_view reason) {
    if (damage_.empty()) {
        damage_ = fmt::format("{} at byte {}", reason, format_count(record_offset_));
    }
}

std::optional<Record> RecordStream::cut_record(Window& window) {
    ByteReader bytes(window.waiting());
    const auto header = bytes.read<perf_event_header>();
    if (bytes.ok() &&
        (header.size < sizeof(header) || header.type == 0 || header.type >= kImpossibleType)) {
        give_up("it has no valid record");
        return std::nullopt;
    }
    const std::string_view body = bytes.bytes(header.size - sizeof(header));
    if (!bytes.ok()) {
        return std::nullopt;
    }
    window.start += header.size;
    return Record{header.type, header.misc, body};
}

std::optional<Record> RecordStream::next_stored() {
    record_offset_ = position();
    while (true) {
        if (const auto record = cut_record(stored_); record || !damage_.empty()) {
            return record;
        }
        stored_.make_room();
        const size_t got =
            read_at(extent_, read_until_, &stored_.bytes[stored_.end], kWindowBytes - stored_.end);
        if (got == 0) {
            if (!stored_.waiting().empty() || !unpacked_.waiting().empty()) {
                give_up("it ends inside a record");
            }
            return std::nullopt;
        }
        stored_.end += got;
        read_until_ += got;
    }
}

void RecordStream::unpack_more() {
    if (!zstd_) {
        zstd_.reset(ZSTD_createDCtx());
        if (!zstd_) {
            throw std::bad_alloc();
        }
    }
    unpacked_.make_room();
    ZSTD_inBuffer from{packed_.data(), packed_.size(), 0};
    ZSTD_outBuffer to{&unpacked_.bytes[unpacked_.end], kWindowBytes - unpacked_.end, 0};
    if (ZSTD_isError(ZSTD_decompressStream(zstd_.get(), &to, &from))) {
        return give_up("it has a compressed record that cannot be unpacked");
    }
    packed_.remove_prefix(from.pos);
    unpacked_.end += to.pos;
    is_unpacking_ = !packed_.empty() || to.pos == to.size;
    const uint64_t limit = limits::kUnpackedBase + limits::kUnpackedPerByte * position();
    if ((unpacked_bytes_ += to.pos) > limit) {
        throw refusal(extent_.name, fmt::format("its first {} unpack to more than the limit of {}",
                                                format_size(position()), format_size(limit)));
    }
}

void RecordStream::skip_payload(uint64_t bytes) {
    if (bytes > extent_.end - position()) {
        return give_up("it ends inside a record");
    }
    const size_t waiting = std::min<uint64_t>(bytes, stored_.waiting().size());
    stored_.start += waiting;
    read_until_ += bytes - waiting;
}

std::optional<Record> RecordStream::next() {
    while (damage_.empty()) {
        if (const auto record = cut_record(unpacked_); record || !damage_.empty()) {
            return record;
        }
        if (is_unpacking_) {
            unpack_more();
            continue;
        }
        const std::optional<Record> record = next_stored();
        ByteReader fields(record ? record->body : "");
        switch (record ? record->type : 0) {
            case kCompressedRecord:
                packed_ = record->body;
                break;
            case kAlignedCompressedRecord:
                packed_ = fields.bytes(fields.u64());
                if (!fields.ok()) {
                    give_up("it has a compressed record with a wrong size");
                }
                break;
            // What follows these two is not counted in their size.
            case kTracingDataRecord:
                skip_payload(fields.u32());
                return record;
            case kHardwareTraceRecord:
                skip_payload(fields.u64());
                return record;
            default:
                return record;
        }
        is_unpacking_ = true;
    }
    return std::nullopt;
}

}  // namespace ecap::perf
