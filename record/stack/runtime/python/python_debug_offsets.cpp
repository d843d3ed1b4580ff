#include "record/stack/runtime/python/python_debug_offsets.h"

#include <algorithm>
#include <array>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/frame_words.h"

namespace erecord {
namespace {

constexpr std::string_view kCookie = "xdebugpy";

struct Entry {
    size_t place;
    __u8 python_layout::*field;
};

constexpr auto kEntries = std::to_array<Entry>({
    {208, &python_layout::thread_frame},
    {240, &python_layout::thread_id},
    {320, &python_layout::frame_previous},
    {328, &python_layout::frame_code},
    {336, &python_layout::frame_position},
    {344, &python_layout::frame_bytes},
    {352, &python_layout::frame_owner},
    {368, &python_layout::frame_copy},
    {384, &python_layout::code_file},
    {400, &python_layout::code_name},
    {408, &python_layout::code_lines},
    {416, &python_layout::code_first_line},
    {448, &python_layout::code_instructions},
    {456, &python_layout::code_copies},
    {736, &python_layout::ascii_header_bytes},
    {744, &python_layout::text_header_bytes},
});

}  // namespace

std::optional<uint64_t> read_interpreter_offsets(std::string_view runtime, python_layout& layout) {
    enum { kListPlace = 40, kNextPlace = 64, kThreadsPlace = 72 };
    if (!runtime.starts_with(kCookie)) {
        return std::nullopt;
    }
    layout.interpreter_next = ecap::ByteReader(runtime, kNextPlace).u64();
    layout.interpreter_threads = ecap::ByteReader(runtime, kThreadsPlace).u64();
    return ecap::ByteReader(runtime, kListPlace).u64();
}

bool agrees_with_debug_offsets(std::string_view runtime, const python_layout& layout) {
    return runtime.starts_with(kCookie) && std::ranges::all_of(kEntries, [&](const Entry& entry) {
               // The table has 0 for a field that the build lacks.
               const uint64_t offset = layout.*entry.field == NO_FIELD ? 0 : layout.*entry.field;
               return ecap::ByteReader(runtime, entry.place).u64() == offset;
           });
}

}  // namespace erecord
