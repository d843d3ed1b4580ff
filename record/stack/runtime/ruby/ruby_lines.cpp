#include "record/stack/runtime/ruby/ruby_lines.h"

#include "format/base/byte_reader.h"
#include "record/stack/runtime/ruby/ruby_layout.h"

namespace erecord {

namespace {

constexpr uint32_t kCountBits = 7;

}  // namespace

CodeLines read_ruby_lines(std::string_view entries, std::string_view index, uint32_t words) {
    CodeLines lines;
    const auto add_entry = [&](uint32_t position, uint64_t count) {
        lines.add(position,
                  ecap::ByteReader(entries, (count - 1) * RUBY_ENTRY_BYTES).read<int32_t>());
    };
    add_entry(0, 1);
    ecap::ByteReader reader(index);
    uint64_t count = 0;
    uint64_t bits = 0;
    for (uint32_t position = 0; position < words && !index.empty() && reader.ok(); ++position) {
        const uint64_t count_before = count;
        if (position < RUBY_COUNTED_WORDS) {
            bits = position % RUBY_COUNTS_PER_WORD == 0 ? reader.u64() : bits >> kCountBits;
            count = bits & ((1 << kCountBits) - 1);
        } else {
            const uint32_t bit = position - RUBY_COUNTED_WORDS;
            reader.skip(bit % RUBY_BLOCK_BITS == 0 ? RUBY_BLOCK_HEADER_BYTES : 0);
            bits = bit % 64 == 0 ? reader.u64() : bits >> 1;
            count += bits & 1;
        }
        if (count != count_before) {
            add_entry(position, count);
        }
    }
    lines.add(words, 0);
    lines.shrink_to_fit();
    return lines;
}

}  // namespace erecord
