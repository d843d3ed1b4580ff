#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "record/model/placed_event.h"
#include "record/process/host.h"
#include "record/stack/runtime/frame_words.h"

namespace erecord {

// The first bytes of an object in a target, as field_at takes them.
using Object = std::array<__u64, OBJECT_WORDS>;

// Reads the memory of the thread that a sample was taken of. Nothing in it is to be trusted.
class TargetMemory {
public:
    // The longest name or path, and the largest table.
    static constexpr size_t kMostTextBytes = 16 << 10;
    static constexpr size_t kMostTableBytes = 2 << 20;

    explicit TargetMemory(Host& host) : host_(host) {}

    // Opens nothing until something is read that the event has not brought along.
    void turn_to(const PlacedEvent& event);
    void turn_to(const Process& process);
    // Lets go of the process, which stays open from one of its events to the next.
    void close() { process_.reset(); }
    uint64_t event_ns() const { return event_ns_; }
    uint64_t now_ns() const { return host_.now_ns(); }
    // A target could keep us reading for ever, so each period has an allowance.
    void renew_allowance();
    void add_warnings(std::vector<std::string>& warnings) const;
    // Since `turn_to`, we have lacked descriptors or memory. Nothing more is read after that.
    bool had_shortage() const { return had_shortage_; }
    // A read fails now whatever the target holds, so its failure is nothing to remember.
    bool is_cut_off() const { return had_shortage_ || allowance_bytes_ < 0; }

    // What the event has brought along, in the order in which it was taken.
    struct Piece {
        uint64_t address = 0;
        std::string_view bytes;
    };
    std::vector<Piece> pieces() const;

    // Something that the event needs was replaced before it could be read.
    void note_lateness() { was_late_ = true; }
    bool was_late() const { return was_late_; }

    // From the process as it is now, as much as can be read. One call costs about a microsecond.
    size_t read(uint64_t address, void* to, size_t bytes);
    std::string read(uint64_t address, size_t most);
    template <typename Value>
    std::optional<Value> load(uint64_t address) {
        Value value{};
        return read(address, &value, sizeof(value)) == sizeof(value) ? std::optional(value)
                                                                     : std::nullopt;
    }

    // It cannot be read, and not for want of a privilege or of our own means.
    bool is_unmapped(uint64_t address) {
        return !load<char>(address) && !is_cut_off() && !(process_ && process_->was_refused());
    }

    // What the event has not brought along is read afresh. The other two take what they can from
    // the bytes after the last object.
    std::optional<Object> object(uint64_t address, size_t bytes);
    // An object that was read when `reads` was `since`. If anything has come from the process since
    // then, this does too, to show whether it was still there.
    std::optional<Object> object_again(uint64_t address, size_t bytes, uint64_t since);
    uint64_t reads() const { return reads_; }
    // 0 where it cannot be read.
    uint64_t word(uint64_t address);
    std::optional<std::string> bytes(const text_place& place, size_t most);

private:
    static constexpr int64_t kAllowanceBytes = 256 << 20;

    bool read_from_event(uint64_t address, void* to, size_t bytes) const;
    std::optional<Object> read_object(uint64_t address, size_t bytes);
    bool read_or_recall(uint64_t address, void* to, size_t bytes);

    Host& host_;
    uint64_t serial_ = 0;
    uint64_t event_ns_ = 0;
    std::span<const uint64_t> pieces_;
    uint32_t pid_ = 0;
    uint32_t tid_ = 0;
    std::unique_ptr<ProcessMemory> process_;
    // Of the process, and not of what events brought.
    uint64_t reads_ = 0;
    Object last_object_{};
    text_place last_place_{};
    int64_t allowance_bytes_ = kAllowanceBytes;
    bool was_refused_ = false;
    bool ran_out_ = false;
    bool had_shortage_ = false;
    bool has_ended_ = false;
    bool was_late_ = false;
};

// What BPF makes of the same text.
uint64_t text_print(std::string_view text);

}  // namespace erecord
