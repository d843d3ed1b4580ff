#include "record/stack/runtime/jvm/known_classes.h"

#include <algorithm>
#include <bit>

#include "record/stack/runtime/jvm/encodings.h"

namespace erecord::jvm {
namespace {

uint64_t find_known_class(const Layout& layout, TargetMemory& memory, std::string_view name) {
    constexpr uint64_t kMostClasses = 256;
    for (uint64_t index = 0; layout.known_classes && index < kMostClasses; ++index) {
        const uint64_t address =
            read_field(memory, layout.known_classes, index * kWord).value_or(0);
        if (address != 0 &&
            read_symbol(layout, memory, address + layout.class_name.offset) == name) {
            return address;
        }
    }
    return 0;
}

}  // namespace

std::optional<std::string> read_symbol(const Layout& layout, TargetMemory& memory, uint64_t place) {
    constexpr size_t kUsualBytes = 192;
    const uint64_t address = memory.load<uint64_t>(place).value_or(0);
    const std::string symbol = address ? memory.read(address, kUsualBytes) : "";
    const auto length = static_cast<uint16_t>(layout.symbol_length.in(symbol));
    std::string text(ecap::slice(symbol, layout.symbol_text.offset, length));
    if (text.size() < length) {
        text = read_bytes(memory, address + layout.symbol_text.offset, length);
    }
    // Class files spell a zero with two other bytes.
    return text.empty() || text.find('\0') != text.npos ? std::nullopt : std::optional(text);
}

// Its fields are packed numbers: how many it declares and how many the JVM adds, and for each its
// name, type, offset, access and flags. Three of the flags each add a number.
KnownClass read_known_class(const Layout& layout, TargetMemory& memory, std::string_view name) {
    constexpr uint32_t kMostBytes = 4096;
    constexpr uint32_t kFlagsWithNumber = 0b10101;
    const uint64_t address = find_known_class(layout, memory, name);
    const uint64_t pool = read_field(memory, layout.class_pool, address).value_or(0);
    const uint64_t array = read_field(memory, layout.class_fields, address).value_or(0);
    const std::string fields =
        read_bytes(memory, array + sizeof(uint32_t),
                   std::min(memory.load<uint32_t>(array).value_or(0), kMostBytes));
    ecap::ByteReader in(fields);
    const auto next = [&] { return read_packed(in, layout.version); };
    // Its lowest bit is a flag.
    KnownClass found{read_field(memory, layout.object_bytes, address).value_or(0) & -kWord};
    uint32_t declared = next();
    for (next(); declared != 0 && in.ok(); --declared) {
        const uint64_t name_index = next();
        next();
        found.offsets[read_symbol(layout, memory, pool + layout.pool_bytes + name_index * kWord)
                          .value_or("")] = next();
        next();
        for (int more = std::popcount(next() & kFlagsWithNumber); more > 0; --more) {
            next();
        }
    }
    return found;
}

}  // namespace erecord::jvm
