#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "record/stack/runtime/jvm/vm_tables.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

inline constexpr uint64_t kWord = 8;

// Where one JVM keeps what a walk needs. layout.cpp has HotSpot's name for each field, and says
// which only some versions have.
struct Layout {
    // As in "Java 17".
    uint32_t version = 0;
    // For messages.
    std::string release;
    // HotSpot's name for the first thing that its tables lack. Empty where all is there.
    std::string lacking;

    // Variables.
    Field only_heap, heaps, interpreter, call_stub_return, collector, counters;

    Field list_length, list_items;
    Field heap_memory, heap_map, heap_segment_bits, space_start, space_end;
    Field block_length, block_is_used;

    Field blob_name, blob_size, frame_words, frame_complete, code_offset, code_address;
    Field compile_id, compiled_method, stubs_offset, handlers_offset, original_pc_offset;
    Field deopt_offset, deopt_address, handle_deopt_offset, handle_deopt_address;
    Field points_offset, dependencies_offset, scopes_offset, scopes_address, immutable_data;
    Field metadata_offset, data_offset, mutable_data, relocation_size;
    Field point_pc, point_scope;

    Field queue_buffer, queue_end, codelet_size, codelet_description;

    Field const_method, access_flags, method_flags, const_flags;
    Field pool, const_words, code_size, name_index, signature_index;
    Field pool_cache, pool_class, pool_length, pool_file_index;
    Field class_name, class_loader, class_file_index, class_next, loader_classes;
    Field symbol_length, symbol_text;

    Field collections, counters_first, counters_used, counter_length, counter_name, counter_value;

    // Only for versions that have a sweeper.
    Field traversal_mark, compiled_state, entry_bytecode, flags, flag_count, flag_name, flag_value;
    Field hotness, method_counters, code_age;

    // Only for waits.
    Field pending_monitor;

    // Only for virtual threads.
    Field known_classes, class_pool, class_fields, object_bytes, thread_stack_end,
        thread_stack_size;
    Field heap_base, reference_shift, colours, good_colour;

    // The sizes of classes.
    uint32_t block_bytes = 0, compiled_bytes = 0, point_bytes = 0, codelet_bytes = 0;
    uint32_t method_bytes = 0, const_method_bytes = 0, pool_bytes = 0, flag_bytes = 0;

    // The bit that keeps a method out of backtraces: in `method_flags`, else in `const_flags`.
    uint32_t hidden_bit = 0;
    // By entry point, of the stubs that have a variable of their own.
    std::map<std::string, uint64_t> stub_variables;

    static Layout of(const VmTables& tables, TargetMemory& memory);
};

// A member of the object at `address`, or with none a variable. Empty where it cannot be read.
std::optional<uint64_t> read_field(TargetMemory& memory, const Field& field, uint64_t address = 0);
// Empty unless all of it can be read.
std::string read_bytes(TargetMemory& memory, uint64_t address, size_t count);

}  // namespace erecord::jvm
