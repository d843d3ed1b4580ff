#include "record/stack/runtime/dotnet/jitted_code.h"

#include <algorithm>
#include <array>
#include <string>

#include "record/stack/runtime/dotnet/reads.h"

namespace erecord::dotnet {
namespace {

// A heap's map has a nibble for each 32 bytes: 0, or 1 + the 4-byte step at which code starts
// there. A word holds eight, the first one highest. From .NET 10 on, a word that lies within one
// method points to its start instead, which its last nibble shows by being over 8.
constexpr uint64_t kBytesPerNibble = 32;
constexpr uint32_t kNibblesPerWord = 8;
constexpr uint64_t kBytesPerWord = kBytesPerNibble * kNibblesPerWord;
constexpr uint64_t kCodeAlignment = 4;
constexpr uint32_t kLargestStep = 8;

constexpr uint64_t kWordsPerRead = 256;
constexpr uint64_t kMostMethodBytes = 16 << 20;
constexpr uint64_t kMostListedBytes = 16 << 20;
constexpr size_t kRecordBytes = 64;

// In place of the pointer to its header, a block of stubs has their kind.
constexpr uint64_t kLastStubKind = 15;
constexpr std::array<std::string_view, 10> kStubNames{
    "stub",       "jump stub",     "entry stub",    "helper stub",   "entry stub",
    "entry stub", "dispatch stub", "dispatch stub", "dispatch stub", "dispatch stub"};

class HeapMap {
public:
    HeapMap(const Target& target, const CodeRange& range) : memory_(target.memory) {
        const std::string heap = memory_.read(range.heap, kRecordBytes);
        base = field<uint64_t>(heap, target.layout.heap_map_base);
        end = std::min(field<uint64_t>(heap, target.layout.heap_end), range.end);
        words_ = field<uint64_t>(heap, target.layout.heap_map);
        end = std::max(base, end);
    }

    // The starts that words [first, first + count) tell, in order. Empty where they cannot be read.
    std::optional<std::vector<uint64_t>> starts(uint64_t first, uint64_t count) const {
        std::vector<uint32_t> words(count);
        const size_t bytes = count * sizeof(uint32_t);
        if (memory_.read(words_ + first * sizeof(uint32_t), words.data(), bytes) != bytes) {
            return std::nullopt;
        }
        std::vector<uint64_t> found;
        for (uint64_t index = 0; index < count; ++index) {
            uint32_t word = words[index];
            uint64_t place = base + (first + index) * kBytesPerWord;
            for (; word != 0 && (words[index] & 0xf) <= kLargestStep; word <<= 4) {
                if (const uint32_t step = word >> 28; step != 0) {
                    found.push_back(place + (step - 1) * kCodeAlignment);
                }
                place += kBytesPerNibble;
            }
        }
        return found;
    }

    uint64_t base = 0;
    uint64_t end = 0;

private:
    TargetMemory& memory_;
    uint64_t words_ = 0;
};

std::optional<uint64_t> find_entry(const HeapMap& map, uint64_t pc) {
    if (pc < map.base || pc >= map.end) {
        return std::nullopt;
    }
    uint64_t words_left = (pc - map.base) / kBytesPerWord + 1;
    for (uint64_t back = 0; words_left != 0 && back < kMostMethodBytes;
         back += kWordsPerRead * kBytesPerWord) {
        const uint64_t count = std::min(words_left, kWordsPerRead);
        words_left -= count;
        const auto starts = map.starts(words_left, count);
        if (!starts) {
            break;
        }
        const auto found = std::find_if(starts->rbegin(), starts->rend(),
                                        [pc](uint64_t start) { return start <= pc; });
        if (found != starts->rend()) {
            return *found;
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<CodePiece> read_jitted(const Target& target, const CodeRange& range, uint64_t entry,
                                     uint64_t pc) {
    const auto& [memory, layout, port, globals] = target;
    const std::optional<uint64_t> header = memory.load<uint64_t>(entry - sizeof(uint64_t));
    if (!header) {
        return std::nullopt;
    }
    if (*header <= kLastStubKind) {
        return stub_piece(entry, pc + 1, kStubNames[*header < kStubNames.size() ? *header : 0]);
    }
    const std::string fields = memory.read(*header, kRecordBytes);
    const uint64_t table = *header + layout.header_functions;
    const std::optional<Function> main =
        port.read_function(memory, range.start, ecap::slice(fields, layout.header_functions));
    if (!main || main->start != entry) {
        return std::nullopt;
    }
    std::optional<Function> function = main;
    if (pc >= main->end) {
        const std::optional<uint32_t> started = count_keys_up_to(
            field<uint32_t>(fields, layout.header_function_count), pc - range.start,
            [&](uint64_t index) {
                return target.memory.load<uint32_t>(table + index * target.port.entry_bytes);
            });
        const uint64_t place = table + uint64_t{started.value_or(1) - 1} * port.entry_bytes;
        function = port.read_function(memory, range.start, memory.read(place, port.entry_bytes));
    }
    if (!function || pc < function->start || pc >= function->end || function->end > range.end) {
        return std::nullopt;
    }
    return method_piece(port, field<uint64_t>(fields, layout.header_method), *main, *function);
}

std::optional<CodePiece> find_jitted(const Target& target, const CodeRange& range, uint64_t pc) {
    const std::optional<uint64_t> entry = find_entry(HeapMap(target, range), pc);
    return entry ? read_jitted(target, range, *entry, pc) : std::nullopt;
}

std::vector<uint64_t> list_entries(const Target& target, const CodeRange& range) {
    const HeapMap map(target, range);
    const uint64_t bytes = std::min(map.end - map.base, kMostListedBytes);
    return map.starts(0, (bytes + kBytesPerWord - 1) / kBytesPerWord)
        .value_or(std::vector<uint64_t>());
}

}  // namespace erecord::dotnet
