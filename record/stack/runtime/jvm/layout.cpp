#include "record/stack/runtime/jvm/layout.h"

#include <array>

#include "record/stack/runtime/block_reader.h"

namespace erecord::jvm {
namespace {

struct FieldRow {
    Field Layout::*field;
    // Its names in different versions. The first that is there counts.
    std::array<std::string_view, 3> names;
    // It may be missing if this one is there.
    Field Layout::*unless = nullptr;
};

using L = Layout;

constexpr FieldRow kNeededRows[] = {
    {&L::only_heap, {"CodeCache::_heap"}, &L::heaps},
    {&L::heaps, {"CodeCache::_heaps"}, &L::only_heap},
    {&L::interpreter, {"AbstractInterpreter::_code"}},
    {&L::call_stub_return, {"StubRoutines::_call_stub_return_address"}},
    {&L::collector, {"Universe::_collectedHeap"}},

    {&L::list_length, {"GrowableArrayBase::_len", "GenericGrowableArray::_len"}},
    {&L::list_items, {"GrowableArray<int>::_data"}},
    {&L::heap_memory, {"CodeHeap::_memory"}},
    {&L::heap_map, {"CodeHeap::_segmap"}},
    {&L::heap_segment_bits, {"CodeHeap::_log2_segment_size"}},
    {&L::space_start, {"VirtualSpace::_low"}},
    {&L::space_end, {"VirtualSpace::_high_boundary"}},
    {&L::block_length, {"HeapBlock::Header::_length"}},
    {&L::block_is_used, {"HeapBlock::Header::_used"}},

    {&L::blob_name, {"CodeBlob::_name"}},
    {&L::blob_size, {"CodeBlob::_size"}},
    {&L::frame_words, {"CodeBlob::_frame_size"}},
    {&L::frame_complete, {"CodeBlob::_frame_complete_offset"}},
    {&L::code_offset, {"CodeBlob::_code_offset"}, &L::code_address},
    {&L::code_address, {"CodeBlob::_code_begin"}, &L::code_offset},
    {&L::compile_id, {"nmethod::_compile_id"}},
    {&L::compiled_method, {"nmethod::_method", "CompiledMethod::_method"}},
    {&L::stubs_offset, {"nmethod::_stub_offset"}},
    {&L::handlers_offset, {"nmethod::_exception_offset"}},
    {&L::original_pc_offset, {"nmethod::_orig_pc_offset"}},
    {&L::deopt_offset,
     {"nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset",
      "nmethod::_deopt_handler_entry_offset"},
     &L::deopt_address},
    {&L::deopt_address, {"CompiledMethod::_deopt_handler_begin"}, &L::deopt_offset},
    {&L::points_offset, {"nmethod::_scopes_pcs_offset"}},
    {&L::dependencies_offset, {"nmethod::_dependencies_offset"}, &L::immutable_data},
    {&L::scopes_offset, {"nmethod::_scopes_data_offset"}, &L::scopes_address},
    {&L::scopes_address, {"CompiledMethod::_scopes_data_begin"}, &L::scopes_offset},
    {&L::immutable_data, {"nmethod::_immutable_data"}, &L::dependencies_offset},
    {&L::metadata_offset, {"nmethod::_metadata_offset"}, &L::mutable_data},
    {&L::data_offset, {"CodeBlob::_data_offset"}},
    {&L::mutable_data, {"CodeBlob::_mutable_data"}, &L::metadata_offset},
    {&L::relocation_size, {"CodeBlob::_relocation_size"}, &L::metadata_offset},
    {&L::point_pc, {"PcDesc::_pc_offset"}},
    {&L::point_scope, {"PcDesc::_scope_decode_offset"}},

    {&L::queue_buffer, {"StubQueue::_stub_buffer"}},
    {&L::queue_end, {"StubQueue::_queue_end"}},
    {&L::codelet_size, {"InterpreterCodelet::_size"}},
    {&L::codelet_description, {"InterpreterCodelet::_description"}},

    {&L::const_method, {"Method::_constMethod"}},
    {&L::access_flags, {"Method::_access_flags"}},
    {&L::const_flags, {"ConstMethod::_flags", "ConstMethod::_flags._flags"}},
    {&L::pool, {"ConstMethod::_constants"}},
    {&L::const_words, {"ConstMethod::_constMethod_size"}},
    {&L::code_size, {"ConstMethod::_code_size"}},
    {&L::name_index, {"ConstMethod::_name_index"}},
    {&L::signature_index, {"ConstMethod::_signature_index"}},
    {&L::pool_cache, {"ConstantPool::_cache"}},
    {&L::pool_class, {"ConstantPool::_pool_holder"}},
    {&L::pool_length, {"ConstantPool::_length"}},
    {&L::pool_file_index, {"ConstantPool::_source_file_name_index"}, &L::class_file_index},
    {&L::class_file_index, {"InstanceKlass::_source_file_name_index"}, &L::pool_file_index},
    {&L::class_name, {"Klass::_name"}},
    {&L::class_loader, {"Klass::_class_loader_data", "InstanceKlass::_class_loader_data"}},
    {&L::symbol_length, {"Symbol::_length"}},
    {&L::symbol_text, {"Symbol::_body"}},

    {&L::collections, {"CollectedHeap::_total_collections"}},
};

constexpr FieldRow kOptionalRows[] = {
    {&L::class_next, {"Klass::_next_link"}},
    {&L::loader_classes, {"ClassLoaderData::_klasses"}},
    {&L::counters, {"PerfMemory::_prologue"}},
    {&L::handle_deopt_offset,
     {"nmethod::_deopt_mh_handler_offset", "nmethod::_deoptimize_mh_offset"}},
    {&L::handle_deopt_address, {"CompiledMethod::_deopt_mh_handler_begin"}},
    {&L::counters_first, {"PerfDataPrologue::entry_offset"}},
    {&L::counters_used, {"PerfDataPrologue::used"}},
    {&L::counter_length, {"PerfDataEntry::entry_length"}},
    {&L::counter_name, {"PerfDataEntry::name_offset"}},
    {&L::counter_value, {"PerfDataEntry::data_offset"}},

    {&L::traversal_mark, {"nmethod::_stack_traversal_mark"}},
    {&L::compiled_state, {"nmethod::_state", "CompiledMethod::_state"}},
    {&L::entry_bytecode, {"nmethod::_entry_bci"}},
    {&L::method_counters, {"Method::_method_counters"}},
    {&L::code_age, {"MethodCounters::_nmethod_age"}},
    {&L::flags, {"JVMFlag::flags", "Flag::flags"}},
    {&L::flag_count, {"JVMFlag::numFlags", "Flag::numFlags"}},
    {&L::flag_name, {"JVMFlag::_name", "Flag::_name"}},
    {&L::flag_value, {"JVMFlag::_addr", "Flag::_addr"}},

    {&L::known_classes, {"vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]"}},
    {&L::class_pool, {"InstanceKlass::_constants"}},
    {&L::class_fields, {"InstanceKlass::_fieldinfo_stream"}},
    {&L::object_bytes, {"Klass::_layout_helper"}},
    {&L::pending_monitor,
     {"JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor"}},
    {&L::thread_stack_end, {"JavaThread::_stack_base", "Thread::_stack_base"}},
    {&L::thread_stack_size, {"JavaThread::_stack_size", "Thread::_stack_size"}},
    {&L::heap_base, {"CompressedOops::_base", "CompressedOops::_narrow_oop._base"}},
    {&L::reference_shift, {"CompressedOops::_shift", "CompressedOops::_narrow_oop._shift"}},
    {&L::colours, {"ZGlobalsForVMStructs::_instance_p"}},
    {&L::good_colour, {"ZGlobalsForVMStructs::_ZPointerLoadGoodMask"}},
};

constexpr std::pair<uint32_t Layout::*, std::string_view> kSizeRows[] = {
    {&L::block_bytes, "HeapBlock"},   {&L::compiled_bytes, "nmethod"},
    {&L::point_bytes, "PcDesc"},      {&L::codelet_bytes, "InterpreterCodelet"},
    {&L::method_bytes, "Method"},     {&L::const_method_bytes, "ConstMethod"},
    {&L::pool_bytes, "ConstantPool"},
};
constexpr uint64_t kLargestClass = 1024;

template <typename Map>
Map::mapped_type find_in(const Map& map, std::string_view name) {
    const auto found = map.find(name);
    return found != map.end() ? found->second : typename Map::mapped_type{};
}

void find_fields(std::span<const FieldRow> rows, const VmTables& tables, Layout& layout) {
    for (const FieldRow& row : rows) {
        for (const std::string_view name : row.names) {
            Field& field = layout.*row.field;
            field = field ? field : find_in(tables.fields, name);
        }
    }
}

// The tables name it only from 9 to 20.
void find_hidden_bit(const VmTables& tables, Layout& layout) {
    constexpr uint32_t kAfterIntrinsicId = 1 << 3;
    constexpr uint32_t kInConstFlags = 1 << 12;
    layout.hidden_bit = find_in(tables.constants, "Method::_hidden");
    if (layout.hidden_bit != 0) {
        layout.method_flags = find_in(tables.fields, "Method::_flags");
    } else if (layout.only_heap) {
        layout.method_flags = {find_in(tables.fields, "Method::_intrinsic_id").offset + 1, 1};
        layout.hidden_bit = kAfterIntrinsicId;
    } else {
        layout.hidden_bit = kInConstFlags;
    }
}

void find_version(const VmTables& tables, TargetMemory& memory, Layout& layout) {
    const auto variable = [&](std::string_view name) {
        return read_field(memory, find_in(tables.fields, name)).value_or(0);
    };
    constexpr size_t kLongestRelease = 64;
    layout.release = BlockReader(memory)
                         .text(variable("Abstract_VM_Version::_s_vm_release"), kLongestRelease)
                         .value_or("");
    // Until 9, HotSpot had numbers of its own.
    layout.version = layout.only_heap ? 8 : variable("Abstract_VM_Version::_vm_major_version");
}

}  // namespace

Layout Layout::of(const VmTables& tables, TargetMemory& memory) {
    Layout layout;
    find_fields(kNeededRows, tables, layout);
    find_fields(kOptionalRows, tables, layout);
    const auto lacks = [&](std::string_view name) {
        layout.lacking = layout.lacking.empty() ? name : layout.lacking;
    };
    for (const FieldRow& row : kNeededRows) {
        if (!(layout.*row.field) && !(row.unless && layout.*row.unless)) {
            lacks(row.names[0]);
        }
    }
    for (const auto& [size, name] : kSizeRows) {
        layout.*size = find_in(tables.sizes, name);
        if (layout.*size == 0 || layout.*size > kLargestClass) {
            lacks(name);
        }
    }
    // The tables lack it, but it follows the mark in every version.
    if (layout.traversal_mark) {
        layout.hotness = {layout.traversal_mark.offset + kWord, sizeof(int32_t)};
    }
    layout.flag_bytes =
        std::min(find_in(tables.sizes, tables.sizes.contains("JVMFlag") ? "JVMFlag" : "Flag"),
                 kLargestClass);
    constexpr std::string_view kStubs = "StubRoutines::_";
    for (const auto& [name, field] : tables.fields) {
        if (name.starts_with(kStubs)) {
            layout.stub_variables[name.substr(kStubs.size())] = field.offset;
        }
    }
    find_hidden_bit(tables, layout);
    find_version(tables, memory, layout);
    return layout;
}

std::optional<uint64_t> read_field(TargetMemory& memory, const Field& field, uint64_t address) {
    uint64_t value = 0;
    return field && memory.read(address + field.offset, &value, field.bytes) == field.bytes
               ? std::optional(value)
               : std::nullopt;
}

std::string read_bytes(TargetMemory& memory, uint64_t address, size_t count) {
    std::string bytes = memory.read(address, count);
    bytes.resize(bytes.size() == count ? count : 0);
    return bytes;
}

}  // namespace erecord::jvm
