#include "record/stack/infer/far_jumps.h"

#include <tsl/robin_set.h>

#include <algorithm>

namespace erecord::infer {
namespace {

constexpr size_t kMostPlaces = 4;
constexpr size_t kMostInstructions = 1024;
constexpr size_t kMostScannedBytes = 16 << 20;
// Scanning so many costs about as much as analysing one instruction.
constexpr size_t kBytesPerInstruction = 32;
constexpr size_t kPieceBytes = 64 << 10;

bool is_far(uint64_t from, uint64_t to) {
    return to - from + FarJumps::kNearBytes > 2 * FarJumps::kNearBytes;
}

}  // namespace

std::vector<uint64_t> FarJumps::from(uint64_t start) {
    std::vector<uint64_t> exits;
    tsl::robin_set<uint64_t> seen;
    for (std::vector<uint64_t> paths{start}; !paths.empty() && exits.size() < kMostPlaces;) {
        uint64_t address = paths.back();
        paths.pop_back();
        if (is_far(start, address)) {
            exits.push_back(address);
            continue;
        }
        for (bool goes_on = true;
             goes_on && seen.size() < kMostInstructions && seen.insert(address).second;) {
            const Effect effect = code_.at(address);
            if (effect.jumps_directly() && code_.text.contains(effect.target)) {
                paths.push_back(effect.target);
            }
            goes_on = callees_.goes_on_after(effect);
            address += effect.length;
        }
    }
    return exits;
}

std::vector<uint64_t> FarJumps::into(uint64_t first, uint64_t last) {
    if (!all_) {
        read_all();
    }
    const uint64_t start = code_.text.start;
    std::vector<uint64_t> sources;
    const auto low = std::ranges::lower_bound(*all_, first - start, {}, &Jump::to);
    auto jump = std::ranges::upper_bound(*all_, last - start, {}, &Jump::to);
    for (; jump > low && sources.size() < kMostPlaces; --jump) {
        sources.push_back(start + jump[-1].from);
    }
    return sources;
}

void FarJumps::read_all() {
    const MachineCode& text = code_.text;
    std::vector<Jump>& all = all_.emplace();
    if (!can_read_all()) {
        return;
    }
    code_.charge(text.bytes.size() / kBytesPerInstruction);
    for (uint64_t piece = text.start; piece < text.end(); piece += kPieceBytes) {
        const std::string_view bytes =
            text.from(piece).substr(0, kPieceBytes + code_.arch.longest_instruction);
        for (const auto& [from, to] : code_.arch.find_branches(bytes, piece, false)) {
            if (text.contains(to) && is_far(from, to)) {
                all.push_back({static_cast<uint32_t>(to - text.start),
                               static_cast<uint32_t>(from - text.start)});
            }
        }
    }
    std::ranges::sort(all);
}

bool FarJumps::can_read_all() const {
    return code_.text.bytes.size() <= kMostScannedBytes;
}

}  // namespace erecord::infer
