#include "record/stack/runtime/node/wasm_code.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/node/body_maker.h"
#include "record/stack/runtime/node/positions.h"

namespace erecord::node {
namespace {

// A Managed points at a record, that at a shared_ptr, and that at the NativeModule.
constexpr size_t kManagedRecord = 8;
constexpr size_t kRecordPointer = 24;
// A WasmCode opens with its module.
constexpr size_t kCodeStart = 8;
enum Table : size_t { kRelocations = 1, kPositions, kInlinings };
// In a node of libstdc++'s tree.
enum TreeNode : size_t { kLeft = 16, kRight = 24, kKey = 32, kValue = 40 };
constexpr size_t kMostTreeDepth = 64;
constexpr size_t kNewCodeAfterTree = 32;

constexpr size_t kMostSections = 256;
constexpr uint64_t kMostNamesBytes = 16 << 20;
constexpr uint64_t kMostNames = 200'000;
constexpr size_t kEntryBytes = 64;

bool covers(Objects& objects, uint64_t code, uint64_t address) {
    return may_be_object(code) && address - objects.number(code + kCodeStart) <
                                      objects.number(code + objects.version.wasm.size, 4);
}

uint64_t module_of(Objects& objects, Tagged instance) {
    if (objects.type_of(instance) != objects.version.types.wasm_instance) {
        return 0;
    }
    Tagged holder = instance;
    for (const uint16_t offset : objects.version.wasm.path) {
        holder = offset != 0 ? objects.field(holder, offset) : holder;
    }
    return objects.number(objects.number(objects.field(holder, kManagedRecord) + kRecordPointer));
}

// Of the subsection that names functions, in the section "name".
text_place find_function_names(TargetMemory& memory, text_place module) {
    constexpr size_t kPreambleBytes = 8;
    constexpr size_t kMostHeadBytes = 16;
    constexpr uint8_t kFunctionNames = 1;
    uint64_t at = module.address + kPreambleBytes;
    uint64_t end = module.address + module.bytes;
    bool is_in_names = false;
    for (size_t count = 0; count < kMostSections && at < end; ++count) {
        const std::string head = memory.read(at, std::min(kMostHeadBytes, end - at));
        ecap::ByteReader reader(head);
        const uint8_t id = reader.u8();
        const uint64_t size = reader.uleb();
        const uint64_t start = at + head.size() - reader.remaining();
        if (!reader.ok() || size > end - start) {
            break;
        }
        if (is_in_names && id == kFunctionNames) {
            return {start, size};
        }
        if (!is_in_names && id == 0 && reader.bytes(reader.uleb()) == "name") {
            is_in_names = true;
            end = start + size;
            at += head.size() - reader.remaining();
        } else {
            at = start + size;
        }
    }
    return {};
}

std::map<uint32_t, text_place> read_name_places(Objects& objects, uint64_t module) {
    const uint64_t bytes = objects.number(module + objects.version.wasm.bytes);
    const text_place place =
        find_function_names(objects.memory, {objects.number(bytes), objects.number(bytes + kWord)});
    const std::string names =
        objects.memory.read(place.address, std::min<uint64_t>(place.bytes, kMostNamesBytes));
    std::map<uint32_t, text_place> places;
    ecap::ByteReader reader(names);
    for (uint64_t count = std::min(reader.uleb(), kMostNames); count != 0 && reader.ok(); --count) {
        const uint64_t index = reader.uleb();
        const std::string_view name = reader.bytes(reader.uleb());
        if (!name.empty()) {
            places.try_emplace(index, place.address + (name.data() - names.data()), name.size());
        }
    }
    return places;
}

}  // namespace

Sighting WasmCode::look_at(Objects& objects, uint64_t address, std::span<const Tagged> instances,
                           uint64_t hint, Phase phase) {
    if (std::exchange(phase_, phase) != phase) {
        clear();
    }
    for (const Tagged instance : instances) {
        if (const uint64_t module = module_of(objects, instance)) {
            modules_.try_emplace(module);
        }
    }
    uint64_t code =
        covers(objects, hint, address) && modules_.contains(objects.number(hint)) ? hint : 0;
    for (auto module = modules_.begin(); !code && module != modules_.end(); ++module) {
        code = search(objects, module->first, address);
    }
    if (!code) {
        return {};
    }
    const uint64_t module = objects.number(code);
    const auto index = static_cast<int32_t>(objects.number(code + objects.version.wasm.index, 4));
    return {.result = Sighting::Result::kFound,
            .start = objects.number(code + kCodeStart),
            .size = objects.number(code + objects.version.wasm.size, 4),
            .identity = {Sighting::What::kWasm, module, mix(code, index)},
            .hint = code,
            .read = [this, &objects, code, index] { return read(objects, code, index); }};
}

uint64_t WasmCode::search(Objects& objects, uint64_t module, uint64_t address) {
    const auto is_it = [&](uint64_t code) {
        return covers(objects, code, address) && objects.number(code) == module;
    };
    const uint64_t tree = module + objects.version.wasm.code_tree;
    uint64_t nearest = 0;
    uint64_t node = objects.number(tree);
    for (size_t depth = 0; node != 0 && depth < kMostTreeDepth; ++depth) {
        const bool is_before = objects.number(node + kKey) <= address;
        nearest = is_before ? objects.number(node + kValue) : nearest;
        node = objects.number(node + (is_before ? kRight : kLeft));
    }
    if (is_it(nearest)) {
        return nearest;
    }
    Module& known = modules_[module];
    const uint64_t first = objects.number(tree + kNewCodeAfterTree);
    const uint64_t bytes = objects.number(tree + kNewCodeAfterTree + kWord) - first;
    const std::string list =
        objects.memory.read(first, std::min(bytes, TargetMemory::kMostTableBytes));
    const auto start_of = [&](size_t index) {
        return objects.number(ecap::ByteReader(list, index * kWord).u64() + kCodeStart);
    };
    if (known.listed != 0 && start_of(known.listed - 1) != known.last_start) {
        known.new_code.clear();
        known.listed = 0;
    }
    for (; known.listed < list.size() / kWord && !names_.is_full(); ++known.listed) {
        known.last_start = start_of(known.listed);
        known.new_code[known.last_start] = ecap::ByteReader(list, known.listed * kWord).u64();
        names_.charge(kEntryBytes);
    }
    const auto next = known.new_code.upper_bound(address);
    return next != known.new_code.begin() && is_it(std::prev(next)->second)
               ? std::prev(next)->second
               : 0;
}

// Its tables lie in one block. Their sizes follow that of its code, and the first one's comes last.
std::optional<Body> WasmCode::read(Objects& objects, uint64_t code, int32_t index) {
    if (index < 0) {
        return Body::named(Body::Kind::kStub, names_.intern({"WasmStub"}));
    }
    const WasmFields& fields = objects.version.wasm;
    const uint64_t module = objects.number(code);
    const NamedFrame* own = name_function(objects, module, index);
    if (!own) {
        return std::nullopt;
    }
    const auto size_of = [&](size_t table) {
        return objects.number(code + fields.size + 4 * table, 4);
    };
    const uint64_t bytes = size_of(kPositions) + size_of(kInlinings);
    BodyMaker maker(own, Body::Kind::kWasm);
    if (!fields.inlines || size_of(kInlinings) == 0 || bytes > TargetMemory::kMostTableBytes) {
        return maker.finish();
    }
    const std::string tables =
        objects.memory.read(objects.number(code + fields.size - kWord) +
                                objects.number(code + fields.index - 4, 4) + size_of(kRelocations),
                            bytes);
    const auto rows = decode_positions(tables.substr(0, size_of(kPositions)), objects.version);
    if (tables.size() != bytes || !rows) {
        return std::nullopt;
    }
    std::vector<uint32_t> sites{maker.site(own, 0, 0).value_or(0)};
    for (ecap::ByteReader reader(tables, size_of(kPositions)); !reader.at_end();) {
        const NamedFrame* callee = name_function(objects, module, reader.u32());
        // Whether it was a tail call.
        reader.skip(1);
        const uint32_t caller = Position{reader.u64()}.inlining();
        const auto site = callee && reader.ok() && caller < sites.size()
                              ? maker.site(callee, 0, sites[caller])
                              : std::nullopt;
        if (!site) {
            return std::nullopt;
        }
        sites.push_back(*site);
    }
    for (const auto& [offset, position] : *rows) {
        maker.place(offset, position.inlining() < sites.size() ? sites[position.inlining()] : 0);
    }
    return maker.finish();
}

const NamedFrame* WasmCode::name_function(Objects& objects, uint64_t module, uint32_t index) {
    auto& places = modules_[module].names;
    if (!places) {
        places = read_name_places(objects, module);
        names_.charge(places->size() * kEntryBytes);
    }
    if (objects.memory.is_cut_off() || names_.is_full()) {
        places.reset();
        return nullptr;
    }
    const auto place = places->find(index);
    const std::string name =
        place == places->end()
            ? fmt::format("wasm-function[{}]", index)
            : objects.memory.read(
                  place->second.address,
                  std::min<size_t>(place->second.bytes, TargetMemory::kMostTextBytes));
    return name.empty() ? nullptr : names_.intern({name});
}

}  // namespace erecord::node
