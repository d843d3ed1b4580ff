#include "record/stack/runtime/dotnet/precompiled_code.h"

#include <array>
#include <string>

#include "record/stack/runtime/block_reader.h"
#include "record/stack/runtime/dotnet/reads.h"

namespace erecord::dotnet {
namespace {

constexpr size_t kRecordBytes = 128;
constexpr uint32_t kMostFunclets = 1024;
constexpr uint32_t kMostProbes = 64;

// The runtime notes each precompiled method under its entry before it first runs it.
class MethodMap {
public:
    MethodMap(const Target& target, uint64_t owner)
        : memory_(target.memory),
          place_(owner + target.layout.precompiled_methods + target.layout.hash_map_buckets),
          buckets_(pointer_in(memory_, place_, 0)),
          size_(pointer_in(memory_, buckets_, 0)) {}

    // 0 where no method starts there, and empty where that cannot be told.
    std::optional<uint64_t> find(uint64_t entry) const {
        if (size_ < 2) {
            return std::nullopt;
        }
        auto seed = static_cast<uint32_t>(entry >> 2);
        const uint32_t stride = 1 + (static_cast<uint32_t>(entry >> 5) + 1) % (size_ - 1);
        for (uint32_t probe = 0; probe < kMostProbes; ++probe, seed += stride) {
            // The first bucket holds only the size.
            const auto bucket =
                memory_.load<Bucket>(buckets_ + (1 + seed % size_) * sizeof(Bucket));
            if (!bucket) {
                break;
            }
            for (size_t slot = 0; slot < bucket->keys.size(); ++slot) {
                if (bucket->keys[slot] == entry) {
                    return bucket->values[slot] << 1;
                }
            }
            if (const bool has_overflowed = bucket->values[0] >> 63; !has_overflowed) {
                return 0;
            }
        }
        return std::nullopt;
    }

    // A map that grows frees its buckets.
    bool has_moved() const { return pointer_in(memory_, place_, 0) != buckets_; }

private:
    struct Bucket {
        std::array<uint64_t, 4> keys;
        // Halved, to make room for a flag.
        std::array<uint64_t, 4> values;
    };

    TargetMemory& memory_;
    uint64_t place_;
    uint64_t buckets_;
    uint32_t size_;
};

// An image's functions, by address. A method's funclets follow its main part.
class FunctionTable {
public:
    FunctionTable(const Target& target, uint64_t base, uint64_t table)
        : target_(target), blocks_(target.memory), base_(base), table_(table) {}

    std::optional<uint32_t> offset(uint32_t index) {
        return blocks_.number(place(index), sizeof(uint32_t));
    }
    std::optional<Function> read(uint32_t index) {
        return target_.port.read_function(
            target_.memory, base_,
            blocks_.bytes(place(index), target_.port.entry_bytes).value_or(""));
    }

private:
    uint64_t place(uint64_t index) const { return table_ + index * target_.port.entry_bytes; }

    const Target& target_;
    BlockReader blocks_;
    uint64_t base_;
    uint64_t table_;
};

// Such a part lies far from its method, after all that are not.
bool may_be_cold(const Target& target, std::string_view image, uint32_t index) {
    return field<uint32_t>(image, target.layout.precompiled_cold_part_count) != 0 &&
           target.memory
                   .load<uint32_t>(field<uint64_t>(image, target.layout.precompiled_cold_parts))
                   .value_or(0) <= index;
}

std::optional<CodePiece> find_method(const Target& target, uint64_t owner, FunctionTable& functions,
                                     uint32_t index, const Function& function) {
    const MethodMap methods(target, owner);
    std::optional<Function> main = function;
    for (uint32_t back = 1; main && back <= kMostFunclets; ++back) {
        const std::optional<uint64_t> method = methods.find(main->start);
        if (method != 0) {
            return method && !methods.has_moved()
                       ? method_piece(target.port, *method, *main, function)
                       : std::nullopt;
        }
        main = back <= index ? functions.read(index - back) : std::nullopt;
    }
    return std::nullopt;
}

}  // namespace

std::optional<CodePiece> find_precompiled(const Target& target, const CodeRange& range,
                                          uint64_t pc) {
    const Layout& layout = target.layout;
    const std::string image = target.memory.read(
        pointer_in(target.memory, range.module, layout.module_precompiled), kRecordBytes);
    const auto table = field<uint64_t>(image, layout.precompiled_functions);
    if (table < range.start || table >= range.end) {
        return std::nullopt;
    }
    FunctionTable functions(target, range.start, table);
    const std::optional<uint32_t> started =
        count_keys_up_to(field<uint32_t>(image, layout.precompiled_function_count),
                         pc - range.start, [&](uint32_t index) { return functions.offset(index); });
    if (!started) {
        return std::nullopt;
    }
    const std::optional<Function> function =
        *started != 0 ? functions.read(*started - 1) : std::nullopt;
    if (*started == 0 || (function && pc >= function->end)) {
        return stub_piece(pc, pc + 1, "import stub");
    }
    if (!function || function->end > range.end || may_be_cold(target, image, *started - 1)) {
        return std::nullopt;
    }
    // The assemblies of a composite image share one map.
    return find_method(target, field<uint64_t>(image, layout.precompiled_owner), functions,
                       *started - 1, *function);
}

}  // namespace erecord::dotnet
