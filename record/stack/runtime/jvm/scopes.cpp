#include "record/stack/runtime/jvm/scopes.h"

#include <algorithm>
#include <ranges>

#include "record/stack/runtime/block_reader.h"
#include "record/stack/runtime/jvm/encodings.h"

namespace erecord::jvm {
namespace {

// No method has so many bytecodes, so it has no line.
constexpr uint32_t kNoIndex = UINT32_MAX;
constexpr size_t kDeepestInlining = 256;

std::vector<const FrameName*> from_outermost(const NamedFrame* innermost) {
    std::vector<const FrameName*> levels;
    for (const FrameName* level = innermost ? &innermost->first : nullptr; level;
         level = level->inlined_into) {
        levels.push_back(level);
    }
    std::ranges::reverse(levels);
    return levels;
}

}  // namespace

void Scopes::read_points(Blob& blob) {
    const uint64_t bytes = blob.points_table.size();
    const bool is_sane = bytes <= TargetMemory::kMostTableBytes && !names_.is_full();
    const std::string table = is_sane ? read_bytes(memory_, blob.points_table.start, bytes) : "";
    // Its tables are freed with it.
    if (table.size() != bytes || !code_.is_still_there(blob)) {
        return;
    }
    std::vector<DebugPoint>& points = blob.points.emplace();
    points.reserve(bytes / layout_.point_bytes);
    for (size_t at = 0; at + layout_.point_bytes <= bytes; at += layout_.point_bytes) {
        const std::string_view row = std::string_view(table).substr(at);
        const DebugPoint point{static_cast<uint32_t>(layout_.point_pc.in(row)),
                               static_cast<uint32_t>(layout_.point_scope.in(row))};
        // The first and the last rows only mark the ends.
        if (point.scope != 0 && (points.empty() || point.pc_offset > points.back().pc_offset)) {
            points.push_back(point);
        }
    }
    names_.charge(points.capacity() * sizeof(DebugPoint));
}

DebugPoint* Scopes::find_point(Blob& blob, uint64_t address) {
    if (!blob.points) {
        read_points(blob);
    }
    if (!blob.points) {
        return nullptr;
    }
    const auto point = std::ranges::lower_bound(*blob.points, address - blob.code.start, {},
                                                &DebugPoint::pc_offset);
    return point != blob.points->end() ? &*point : nullptr;
}

std::optional<bool> Scopes::has_point(Blob& blob, uint64_t address) {
    const DebugPoint* point = find_point(blob, address);
    return blob.points ? std::optional(point && blob.code.start + point->pc_offset == address)
                       : std::nullopt;
}

Scopes::Found Scopes::name(Blob& blob, uint64_t address, uint64_t last) {
    DebugPoint* point = find_point(blob, address);
    if (!blob.points) {
        return {.doubt = blob.is_gone ? Doubt::kReplaced : Doubt::kUnreadable};
    }
    if (!point || blob.code.start + point->pc_offset > last) {
        return name_outermost(blob, false);
    }
    if (point->name) {
        return {*point->name};
    }
    const Found found = read_scope(blob, point->scope);
    if (!code_.is_still_there(blob)) {
        return {.doubt = Doubt::kReplaced};
    }
    if (found.doubt == Doubt::kNone) {
        point->name = found.name;
    }
    return found;
}

Scopes::Found Scopes::name_between(Blob& blob, uint64_t address) {
    const DebugPoint* next = find_point(blob, address);
    if (!next || next == blob.points->data()) {
        return blob.points ? name_outermost(blob, false) : name(blob, address);
    }
    const Found before = name(blob, blob.code.start + next[-1].pc_offset);
    const Found after = name(blob, address);
    if (before.doubt != Doubt::kNone || after.doubt != Doubt::kNone) {
        return {.doubt = std::max(before.doubt, after.doubt)};
    }
    const std::vector<const FrameName*> one = from_outermost(before.name);
    const std::vector<const FrameName*> other = from_outermost(after.name);
    const auto [left, right] = std::ranges::mismatch(one, other);
    if (left == one.end() || right == other.end() || (*left)->mangled != (*right)->mangled) {
        return {left == one.begin() ? nullptr : names_.intern(*left[-1])};
    }
    FrameName at_any_line = **left;
    at_any_line.line = 0;
    return {names_.intern(std::move(at_any_line))};
}

Scopes::Found Scopes::name_glue(Blob& blob) {
    constexpr size_t kMostPoints = 16;
    const auto [glue, doubt] = methods_.find_again(blob.method);
    if (!glue) {
        return {.doubt = doubt};
    }
    // That of a lambda calls nothing but its body.
    if (blob.points && glue->name.function.find("$$Lambda") != std::string::npos) {
        for (const DebugPoint& point : std::views::take(*blob.points, kMostPoints)) {
            if (const NamedFrame* inlined = name(blob, blob.code.start + point.pc_offset).name) {
                FrameName body = *from_outermost(inlined).front();
                body.line = 0;
                return {names_.intern(std::move(body))};
            }
        }
    }
    return {methods_.name(*glue, kNoIndex, nullptr)};
}

Scopes::Found Scopes::name_outermost(const Blob& blob, bool is_at_start) {
    const auto [method, doubt] = methods_.find_again(blob.method);
    return {method && !method->is_hidden
                ? methods_.name(*method, is_at_start ? 0 : kNoIndex, nullptr)
                : nullptr,
            doubt};
}

// A scope opens with its caller's place, its method's number from 1 on, and its bytecode's index
// from -1 on.
Scopes::Found Scopes::read_scope(const Blob& blob, uint32_t scope) {
    BlockReader reader(memory_);
    std::vector<std::pair<const Method*, uint32_t>> levels;
    while (scope != 0) {
        const std::string bytes =
            reader.bytes(blob.scopes + scope, 3 * kLongestPackedNumber).value_or("");
        ecap::ByteReader in(bytes);
        const uint32_t caller = read_packed(in, layout_.version);
        const uint64_t number = read_packed(in, layout_.version);
        const uint32_t index = std::max<uint32_t>(read_packed(in, layout_.version), 1) - 1;
        if (!in.ok() || number == 0 || levels.size() == kDeepestInlining) {
            return {.doubt = Doubt::kUnreadable};
        }
        const auto [method, doubt] = methods_.find_again(
            reader.number(blob.metadata + (number - 1) * sizeof(uint64_t)).value_or(0));
        if (!method || index > method->code_bytes ||
            (caller == 0 && method->address != blob.method)) {
            return {.doubt = method ? Doubt::kUnreadable : doubt};
        }
        levels.emplace_back(method, index);
        scope = caller;
    }
    const NamedFrame* name = nullptr;
    for (const auto& [method, index] : std::views::reverse(levels)) {
        name = method->is_hidden ? name : methods_.name(*method, index, name);
    }
    return {name};
}

}  // namespace erecord::jvm
