#include "record/stack/runtime/target_memory.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "record/process/process.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

// A system call takes about as long as decoding so many bytes.
constexpr int64_t kBytesPerCall = 1024;
// Larger pages are multiples of it.
constexpr size_t kPageBytes = 4096;

std::optional<TargetMemory::Piece> take_piece(std::span<const uint64_t>& rest) {
    const uint64_t size = rest.empty() ? 0 : rest[0] >> ADDRESS_BITS;
    const size_t words = 1 + (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    if (words > rest.size()) {
        return std::nullopt;
    }
    const uint64_t* first = std::exchange(rest, rest.subspan(words)).data();
    return TargetMemory::Piece{ADDRESS_OF(*first),
                               {reinterpret_cast<const char*>(first + 1), size}};
}

}  // namespace

void TargetMemory::turn_to(const Process& process) {
    if (std::exchange(serial_, process.serial) != process.serial ||
        (process_ && !process_->is_open())) {
        close();
    }
    pid_ = tid_ = process.pid;
    has_ended_ = process.ended_ns != kForever;
    pieces_ = {};
    last_place_ = {};
    had_shortage_ = false;
    was_late_ = false;
}

void TargetMemory::turn_to(const PlacedEvent& event) {
    turn_to(*event.process);
    tid_ = event.measured.tid;
    event_ns_ = event.measured.time_ns;
    pieces_ = event.stack.memory_words;
}

void TargetMemory::renew_allowance() {
    allowance_bytes_ = kAllowanceBytes;
}

void TargetMemory::add_warnings(std::vector<std::string>& warnings) const {
    if (was_refused_) {
        warnings.emplace_back(
            "no permission to read a runtime's memory, so its frames have no names; run as "
            "root, or add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
    }
    if (ran_out_) {
        warnings.emplace_back(
            "a runtime showed new code faster than it could be read, so some of its frames "
            "are [unknown]");
    }
}

std::vector<TargetMemory::Piece> TargetMemory::pieces() const {
    std::vector<Piece> pieces;
    for (auto rest = pieces_; const std::optional<Piece> piece = take_piece(rest);) {
        pieces.push_back(*piece);
    }
    return pieces;
}

bool TargetMemory::read_from_event(uint64_t address, void* to, size_t bytes) const {
    for (auto rest = pieces_; const std::optional<Piece> piece = take_piece(rest);) {
        const uint64_t offset = address - piece->address;
        if (offset < piece->bytes.size() && bytes <= piece->bytes.size() - offset) {
            std::memcpy(to, &piece->bytes[offset], bytes);
            return true;
        }
    }
    return false;
}

size_t TargetMemory::read(uint64_t address, void* to, size_t bytes) {
    ++reads_;
    // After an exec or an exit, the pid is another program's.
    if (!process_ && has_ended_) {
        return 0;
    }
    const ShortageWatch shortage;
    if (!process_) {
        process_ = host_.open_memory(pid_, tid_);
        was_refused_ |= process_->was_refused();
        had_shortage_ = !process_->is_open() && shortage.error_number() != 0;
    }
    if (!process_->is_open() || had_shortage_ || address > INT64_MAX) {
        return 0;
    }
    if ((allowance_bytes_ -= kBytesPerCall + static_cast<int64_t>(bytes)) < 0) {
        ran_out_ = true;
        return 0;
    }
    const size_t got = process_->read(address, to, bytes);
    had_shortage_ = got == 0 && shortage.error_number() != 0;
    return got;
}

std::string TargetMemory::read(uint64_t address, size_t most) {
    std::string bytes(most, '\0');
    bytes.resize(read(address, bytes.data(), most));
    return bytes;
}

bool TargetMemory::read_or_recall(uint64_t address, void* to, size_t bytes) {
    if (read_from_event(address, to, bytes)) {
        return true;
    }
    const uint64_t offset = address - last_place_.address;
    if (offset >= last_place_.bytes || bytes > last_place_.bytes - offset) {
        return read(address, to, bytes) == bytes;
    }
    ++reads_;
    std::memcpy(to, reinterpret_cast<const char*>(last_object_.data()) + offset, bytes);
    return true;
}

std::optional<Object> TargetMemory::object(uint64_t address, size_t bytes) {
    if (Object brought{}; read_from_event(address, brought.data(), bytes)) {
        return brought;
    }
    return read_object(address, bytes);
}

std::optional<Object> TargetMemory::object_again(uint64_t address, size_t bytes, uint64_t since) {
    return reads_ == since ? object(address, bytes) : read_object(address, bytes);
}

std::optional<Object> TargetMemory::read_object(uint64_t address, size_t bytes) {
    // Each page costs a lookup, so none is touched only to read ahead.
    const size_t wanted =
        std::min(std::max<size_t>(bytes, kPageBytes - address % kPageBytes), sizeof(Object));
    last_place_ = {address, read(address, last_object_.data(), wanted)};
    return last_place_.bytes >= bytes ? std::optional(last_object_) : std::nullopt;
}

uint64_t TargetMemory::word(uint64_t address) {
    uint64_t word = 0;
    return read_or_recall(address, &word, sizeof(word)) ? word : 0;
}

std::optional<std::string> TargetMemory::bytes(const text_place& place, size_t most) {
    if (place.bytes > most || is_cut_off()) {
        return std::nullopt;
    }
    std::string bytes(place.bytes, '\0');
    if (!bytes.empty() && !read_or_recall(place.address, bytes.data(), bytes.size())) {
        return std::nullopt;
    }
    return bytes;
}

uint64_t text_print(std::string_view text) {
    std::array<__u64, TAIL_WORDS> tail{};
    text.copy(reinterpret_cast<char*>(tail.data()), sizeof(tail),
              text.size() - std::min(text.size(), sizeof(tail)));
    return print_of_text(tail.data(), text.size());
}

}  // namespace erecord
