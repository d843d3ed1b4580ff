#include "record/stack/runtime/node/isolates.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/text.h"
#include "record/process/binary.h"

namespace erecord::node {
namespace {

// An isolate opens with a guard for its stack, which points back at it.
constexpr uint64_t kIsolateSelf = 8;
constexpr size_t kMostIsolates = 1024;

// V8 lets a stack grow to less than this, and keeps more than the other free below that.
constexpr uint64_t kMostStackBytes = 4 << 20;
constexpr uint64_t kStackReserveBytes = 64 << 10;

}  // namespace

Isolate* Isolates::find(CodeView& code, const Cursor& frame) {
    const std::optional<uint64_t> root = frame.registers.get(build_.port.root_register);
    Isolate* isolate = root ? find_by_address(code, *root - build_.port.root_bias) : nullptr;
    if (!isolate) {
        return find_by_stack(frame.sp());
    }
    const AddressRange wider{std::min(isolate->stack.start, frame.sp()),
                             std::max(isolate->stack.end, frame.sp())};
    isolate->stack = wider.size() < kMostStackBytes ? wider : AddressRange{frame.sp(), frame.sp()};
    isolate->seen_ns = context_.memory.event_ns();
    return isolate;
}

Isolate* Isolates::find_by_address(CodeView& code, uint64_t address) {
    if (const auto known = isolates_.find(address); known != isolates_.end()) {
        Collections& collections = known->second->collections;
        if (collections.at_event() || !collections.is_replaced()) {
            return known->second.get();
        }
        isolates_.erase(known);
    }
    const bool is_isolate = may_be_object(address) && failures_ < kMostFailures &&
                            context_.memory.load<uint64_t>(address + kIsolateSelf) == address;
    return is_isolate && (layout_ || learn_layout(address)) ? add(code, address) : nullptr;
}

// A regular expression that C++ has called has no root register.
Isolate* Isolates::find_by_stack(uint64_t sp) {
    Isolate* latest = nullptr;
    for (const auto& [address, isolate] : isolates_) {
        if (sp + kStackReserveBytes >= isolate->stack.start && sp <= isolate->stack.end &&
            (!latest || isolate->seen_ns > latest->seen_ns)) {
            latest = isolate.get();
        }
    }
    return latest;
}

bool Isolates::learn_layout(uint64_t address) {
    TargetMemory& memory = context_.memory;
    const std::optional<HeapFields> heap =
        Collections::locate(memory, address, build_.version.heap);
    std::optional<BuiltinPlaces> builtins =
        heap ? BuiltinPlaces::read(memory, address, build_.tables.builtins.size()) : std::nullopt;
    if (heap && builtins) {
        layout_ = {*heap, std::move(*builtins)};
    } else if (memory.load<uint64_t>(address + kIsolateSelf) == address &&
               ++failures_ == kMostFailures) {
        context_.warnings.add(fmt::format(
            "{} is an unusual build of V8 {}.{}, so its stacks have only native frames",
            ecap::printable(context_.path), build_.version.v8_major, build_.version.v8_minor));
    }
    return layout_.has_value();
}

Isolate* Isolates::add(CodeView& code, uint64_t address) {
    if (!layout_) {
        return nullptr;
    }
    auto isolate = std::make_unique<Isolate>(build_.version, layout_->heap, context_, address);
    const uint64_t block = layout_->builtins.block_of(context_.memory, address);
    const Mapping* mapping = code.find(block);
    if (!mapping || !isolate->collections.look()) {
        return nullptr;
    }
    if (!mapping->binary->is_anonymous()) {
        file_ = mapping->binary.get();
        block_in_file_ = ecap::raw(mapping->to_file_offset(block));
    } else if (std::ranges::count(blocks_, block) == 0) {
        blocks_.push_back(block);
    }
    if (isolates_.size() == kMostIsolates) {
        isolates_.erase(std::ranges::min_element(
            isolates_, {}, [](const auto& other) { return other.second->seen_ns; }));
    }
    return (isolates_[address] = std::move(isolate)).get();
}

std::optional<uint32_t> Isolates::find_builtin(const UserFrame& frame) const {
    if (!layout_) {
        return std::nullopt;
    }
    const BuiltinPlaces& places = layout_->builtins;
    if (frame.mapping->binary.get() == file_) {
        return places.find(ecap::raw(frame.mapping->to_file_offset(frame.address)) -
                           block_in_file_);
    }
    for (const uint64_t block : blocks_) {
        if (const std::optional<uint32_t> number = places.find(frame.address - block)) {
            return number;
        }
    }
    return std::nullopt;
}

void Isolates::forget_names() {
    for (const auto& [address, isolate] : isolates_) {
        isolate->code.clear();
        isolate->functions.clear();
        isolate->wasm.clear();
    }
}

}  // namespace erecord::node
