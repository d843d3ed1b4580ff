#include "record/stack/unwind/plain_walk.h"

#include <algorithm>
#include <cstring>

#include "record/stack/unwind/plain_step.h"
#include "record/stack/unwind/unwind_table.h"

namespace erecord {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);
// Each frame's place depends on the last, so the cache misses would otherwise come one at a time.
constexpr size_t kReadAheadBytes = 1024;

// The part of a copy that lies on one side of its gap.
class Stretch {
public:
    Stretch(const StackBytes& stack, uint64_t sp) : address_(stack.address) {
        std::span<const std::byte> bytes = stack.bytes;
        if (stack.gap_bytes != 0) {
            const uint64_t before = std::min(stack.gap_address - stack.address, bytes.size());
            const bool is_past = sp >= stack.gap_address;
            address_ += is_past ? before + stack.gap_bytes : 0;
            bytes = is_past ? bytes.subspan(before) : bytes.first(before);
        }
        bytes_ = bytes.data();
        starts_ = bytes.size() - std::min(bytes.size(), kWord - 1);
    }

    bool holds(uint64_t address) const { return address - address_ < starts_; }
    uint64_t word_at(uint64_t address) const {
        uint64_t word = 0;
        std::memcpy(&word, bytes_ + (address - address_), kWord);
        return word;
    }
    void read_ahead_of(uint64_t address) const {
        __builtin_prefetch(bytes_ + std::min(address - address_ + kReadAheadBytes, starts_));
    }

private:
    uint64_t address_;
    const std::byte* bytes_;
    // At how many of its bytes a word may start.
    uint64_t starts_;
};

}  // namespace

std::optional<Ending> walk_plain_frames(CodeView& code, const Cursor& start, size_t max_depth,
                                        std::vector<UserFrame>& frames) {
    using enum PlainStep::Kind;
    const Arch& arch = start.arch;
    if (arch.word_bytes != kWord || !start.registers.get(arch.bp)) {
        return std::nullopt;
    }
    bool is_exact = start.pc_is_exact;
    uint64_t address = start.pc() - !is_exact;
    uint64_t sp = start.sp();
    uint64_t bp = start.bp();
    Stretch stack(start.stack, sp);
    const Mapping* mapping = nullptr;
    UnwindTable* table = nullptr;
    for (size_t depth = frames.size() + 1;; ++depth, is_exact = false) {
        if (!mapping || !mapping->contains(address)) {
            mapping = code.find(address);
            table = mapping ? code.table(*mapping) : nullptr;
            if (!table) {
                return std::nullopt;
            }
        }
        const ecap::FileOffset offset = mapping->to_file_offset(address);
        UnwindTable::Entry& entry = table->entry_at(offset);
        const PlainStep& plain = entry.plain;
        if (plain.kind == kUnknown) {
            entry.plain = PlainStep::of(entry.span.rule, arch);
        }
        // What follows the last call of a function may be a planted return address.
        if (plain.kind == kNotPlain || (!is_exact && !entry.span.bytes_after)) {
            return std::nullopt;
        }
        if (plain.kind == kEnd || depth >= max_depth) {
            if (plain.is_inferred) {
                return std::nullopt;
            }
            frames.push_back({mapping, address, entry.span});
            return entry.span.rule->ending.value_or(Ending::kTruncated);
        }
        const uint64_t cfa = (plain.kind == kFromSp ? sp : bp) + plain.cfa_offset;
        const uint64_t pc_place = cfa + plain.pc_offset;
        const uint64_t bp_place = plain.bp_offset ? cfa + plain.bp_offset : pc_place;
        if (!stack.holds(pc_place)) {
            stack = Stretch(start.stack, pc_place);
        }
        if (cfa <= sp || !stack.holds(pc_place) || !stack.holds(bp_place)) {
            return std::nullopt;
        }
        const uint64_t caller = stack.word_at(pc_place) & arch.address_mask;
        if (caller == 0 || (plain.is_inferred && !table->knows_caller(offset, caller - address))) {
            return std::nullopt;
        }
        stack.read_ahead_of(pc_place);
        // Field by field: a whole frame would be put together on the stack first, and stall.
        UserFrame& frame = frames.emplace_back();
        frame.mapping = mapping;
        frame.address = address;
        frame.span = entry.span;
        address = caller - 1;
        sp = cfa;
        bp = plain.bp_offset ? stack.word_at(bp_place) : bp;
    }
}

}  // namespace erecord
