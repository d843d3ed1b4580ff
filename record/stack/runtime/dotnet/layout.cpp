#include "record/stack/runtime/dotnet/layout.h"

#include <fmt/format.h>

#include <charconv>

namespace erecord::dotnet {
namespace {

struct DescribedField {
    std::string_view type;
    // "!" stands for the type's size.
    std::string_view name;
    uint32_t Layout::*offset;
};

constexpr DescribedField kDescribedFields[] = {
    {"RangeSectionFragment", "Next", &Layout::fragment_next},
    {"RangeSectionFragment", "RangeBegin", &Layout::fragment_start},
    {"RangeSectionFragment", "RangeEndOpen", &Layout::fragment_end},
    {"RangeSectionFragment", "RangeSection", &Layout::fragment_range},
    {"RangeSection", "RangeBegin", &Layout::range_start},
    {"RangeSection", "RangeEndOpen", &Layout::range_end},
    {"RangeSection", "Flags", &Layout::range_flags},
    {"RangeSection", "R2RModule", &Layout::range_module},
    {"RangeSection", "HeapList", &Layout::range_heap},
    {"CodeHeapListNode", "EndAddress", &Layout::heap_end},
    {"CodeHeapListNode", "MapBase", &Layout::heap_map_base},
    {"CodeHeapListNode", "HeaderMap", &Layout::heap_map},
    {"RealCodeHeader", "MethodDesc", &Layout::header_method},
    {"RealCodeHeader", "NumUnwindInfos", &Layout::header_function_count},
    {"RealCodeHeader", "UnwindInfos", &Layout::header_functions},
    {"ReadyToRunInfo", "CompositeInfo", &Layout::precompiled_owner},
    {"ReadyToRunInfo", "RuntimeFunctions", &Layout::precompiled_functions},
    {"ReadyToRunInfo", "NumRuntimeFunctions", &Layout::precompiled_function_count},
    {"ReadyToRunInfo", "HotColdMap", &Layout::precompiled_cold_parts},
    {"ReadyToRunInfo", "NumHotColdMap", &Layout::precompiled_cold_part_count},
    {"ReadyToRunInfo", "EntryPointToMethodDescMap", &Layout::precompiled_methods},
    {"HashMap", "Buckets", &Layout::hash_map_buckets},
    {"MethodDesc", "Flags3AndTokenRemainder", &Layout::method_token},
    {"MethodDesc", "ChunkIndex", &Layout::method_place_in_chunk},
    {"MethodDesc", "Flags", &Layout::method_flags},
    {"DynamicMethodDesc", "MethodName", &Layout::method_dynamic_name},
    {"MethodDescChunk", "MethodTable", &Layout::chunk_type},
    {"MethodDescChunk", "FlagsAndTokenRange", &Layout::chunk_tokens},
    {"MethodDescChunk", "!", &Layout::chunk_bytes},
    {"MethodTable", "MTFlags2", &Layout::type_flags},
    {"MethodTable", "Module", &Layout::type_module},
    {"Module", "PEAssembly", &Layout::module_file},
    {"Module", "ReadyToRunInfo", &Layout::module_precompiled},
    {"Module", "DynamicMetadata", &Layout::module_emitted_metadata},
    {"DynamicMetadata", "Data", &Layout::emitted_bytes},
    {"PEAssembly", "PEImage", &Layout::file_image},
    {"PEImage", "LoadedImageLayout", &Layout::image_loaded},
    {"PEImageLayout", "Base", &Layout::loaded_base},
    {"PEImageLayout", "Flags", &Layout::loaded_flags},
};

std::string_view after(std::string_view text, std::string_view mark) {
    const size_t at = text.find(mark);
    return at != text.npos ? text.substr(at + mark.size()) : std::string_view();
}

}  // namespace

// The text has no spaces. A type is "NAME":{FIELDS}, and a field "NAME":N or "NAME":[N,"TYPE"].
void take_described_offsets(std::string_view descriptor, Layout& layout) {
    for (const auto& [type, name, offset] : kDescribedFields) {
        const std::string_view rest = after(descriptor, fmt::format("\"{}\":{{", type));
        std::string_view value =
            after(rest.substr(0, rest.find('}')), fmt::format("\"{}\":", name));
        value.remove_prefix(value.starts_with('[') ? 1 : 0);
        std::from_chars(value.data(), value.data() + value.size(), layout.*offset);
    }
}

}  // namespace erecord::dotnet
