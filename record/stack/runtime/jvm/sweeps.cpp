#include "record/stack/runtime/jvm/sweeps.h"

#include <algorithm>
#include <string>

#include "record/stack/runtime/block_reader.h"
#include "record/system/clock.h"

namespace erecord::jvm {
namespace {

constexpr size_t kWitnesses = 4;
constexpr size_t kLongestName = 64;

// The address of its value, or 0.
uint64_t find_flag(const Layout& layout, TargetMemory& memory, std::string_view name) {
    constexpr uint64_t kMostFlags = 4096;
    const uint64_t count = std::min(read_field(memory, layout.flag_count).value_or(0), kMostFlags);
    const std::string flags =
        read_bytes(memory, read_field(memory, layout.flags).value_or(0), count * layout.flag_bytes);
    BlockReader names(memory);
    for (size_t at = 0; at < flags.size(); at += layout.flag_bytes) {
        const std::string_view flag = std::string_view(flags).substr(at);
        if (names.text(layout.flag_name.in(flag), kLongestName) == name) {
            return layout.flag_value.in(flag);
        }
    }
    return 0;
}

// Two for each megabyte of the code cache.
int64_t read_first_hotness(const Layout& layout, TargetMemory& memory) {
    const uint64_t flag = find_flag(layout, memory, "ReservedCodeCacheSize");
    return static_cast<int64_t>(memory.load<uint64_t>(flag).value_or(0) >> 20) * 2;
}

}  // namespace

bool Sweeps::leave_traces(const Layout& layout, TargetMemory& memory) {
    return memory.load<uint8_t>(find_flag(layout, memory, "UseCodeCacheFlushing")) == 1;
}

Sweeps::Sweeps(const Layout& layout, TargetMemory& memory)
    : layout_(layout),
      memory_(memory),
      heaps_(read_code_heaps(layout, memory)),
      first_hotness_(read_first_hotness(layout, memory)) {}

std::optional<Sweeps::Witness> Sweeps::witness_in(uint64_t address, std::string_view block) const {
    constexpr int64_t kUsualEntry = -1;
    const Layout& at = layout_;
    const std::string_view header = ecap::slice(block, at.block_bytes);
    if (at.block_is_used.in(block) == 0 || at.compiled_state.in(header) != 0 ||
        at.entry_bytecode.signed_in(header) != kUsualEntry) {
        return std::nullopt;
    }
    return Witness{address, at.compile_id.in(header), at.hotness.signed_in(header)};
}

// A method that was once discarded as cold counts its calls. While it has any, the sweeper makes it
// hot again every so many sweeps, so a round of those would go unseen.
bool Sweeps::is_aged(std::string_view block) const {
    const uint64_t method = layout_.compiled_method.in(ecap::slice(block, layout_.block_bytes));
    const uint64_t counters = read_field(memory_, layout_.method_counters, method).value_or(0);
    return layout_.code_age && counters != 0 &&
           read_field(memory_, layout_.code_age, counters) != INT32_MAX;
}

// The coldest of the first few, as one that is on a stack at each sweep never changes.
void Sweeps::find_witnesses() {
    constexpr int kMostBlocks = 20'000;
    constexpr size_t kCandidates = 32;
    searched_ns_ = memory_.now_ns();
    BlockReader reader(memory_);
    std::vector<Witness> candidates;
    bool has_compiled_code = false;
    for (const CodeHeap& heap : heaps_) {
        uint64_t address = heap.addresses.start;
        for (int count = 0; count < kMostBlocks && candidates.size() < kCandidates; ++count) {
            const std::string block =
                reader.bytes(address, layout_.block_bytes + layout_.compiled_bytes).value_or("");
            const uint64_t name = layout_.blob_name.in(ecap::slice(block, layout_.block_bytes));
            if (reader.text(name, kLongestName) == "nmethod") {
                has_compiled_code = true;
                const std::optional<Witness> witness = witness_in(address, block);
                if (witness && std::ranges::count(witnesses_, address, &Witness::block) == 0 &&
                    !is_aged(block)) {
                    candidates.push_back(*witness);
                }
            }
            const uint64_t bytes = layout_.block_length.in(block) << heap.segment_bits;
            if (address += bytes; bytes == 0 || !heap.addresses.contains(address)) {
                break;
            }
        }
    }
    std::ranges::stable_sort(candidates, {}, &Witness::hotness);
    candidates.resize(std::min(candidates.size(), kWitnesses - witnesses_.size()));
    witnesses_.insert(witnesses_.end(), candidates.begin(), candidates.end());
    notice(has_compiled_code && witnesses_.empty() ? kManySweeps : 0);
}

void Sweeps::notice(int64_t sweeps) {
    const auto older = std::shift_right(noticed_ns_.begin(), noticed_ns_.end(), sweeps);
    std::fill(noticed_ns_.begin(), older, memory_.now_ns());
}

// The sweeps that have cooled it came after those that made way for it.
bool Sweeps::may_have_made_way(int64_t hotness, bool has_collected) const {
    // What a collection discards takes one sweep, which may have passed the witnesses before.
    const uint64_t under_way_ns = has_collected ? kSecond / 10 : 0;
    const int64_t needed = std::max<int64_t>(first_hotness_ - hotness, 0) + (has_collected ? 1 : 2);
    const uint64_t earliest_ns = noticed_ns_[std::min(needed, kManySweeps) - 1];
    return earliest_ns != 0 && earliest_ns + under_way_ns > memory_.event_ns();
}

// Keeps those that have seen the most sweeps.
std::optional<bool> Sweeps::question_witnesses(size_t old) {
    std::vector<Witness> lasting;
    int64_t most = 0;
    bool was_freed = false;
    for (const Witness& known : witnesses_) {
        const std::string block =
            read_bytes(memory_, known.block, layout_.block_bytes + layout_.compiled_bytes);
        if (block.empty()) {
            witnesses_.resize(old);
            return std::nullopt;
        }
        std::optional<Witness> witness = witness_in(known.block, block);
        if (layout_.block_is_used.in(block) == 0 ||
            layout_.compile_id.in(ecap::slice(block, layout_.block_bytes)) != known.compile_id) {
            was_freed = true;
        } else if (witness && witness->hotness <= known.hotness) {
            witness->drop = known.hotness - witness->hotness;
            witness->is_old = &known < witnesses_.data() + old;
            most = std::max(most, witness->drop);
            lasting.push_back(*witness);
        }
    }
    std::erase_if(lasting, [=](const Witness& witness) { return witness.drop < most; });
    witnesses_ = std::move(lasting);
    notice(was_freed ? kManySweeps : most);
    return std::ranges::any_of(witnesses_, &Witness::is_old);
}

void Sweeps::look(bool is_needed) {
    const size_t had = witnesses_.size();
    if (had == 0 && !is_needed) {
        return;
    }
    std::optional<bool> has_lasted = question_witnesses(had);
    const size_t left = witnesses_.size();
    if (has_lasted == true && left < kWitnesses &&
        (left < had || memory_.now_ns() > searched_ns_ + kSecond / 10)) {
        find_witnesses();
        // The old ones answer for the time until the new ones joined.
        has_lasted = question_witnesses(left);
    }
    if (has_lasted != false) {
        return;
    }
    // Nothing has lasted, so all that can be told is that there has never been a sweep.
    find_witnesses();
    const bool has_swept =
        noticed_ns_[0] != 0 ||
        std::ranges::any_of(witnesses_, [this](auto& one) { return one.hotness < first_hotness_; });
    notice(has_swept ? kManySweeps : 0);
}

}  // namespace erecord::jvm
