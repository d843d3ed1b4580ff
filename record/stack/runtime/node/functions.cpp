#include "record/stack/runtime/node/functions.h"

#include <algorithm>
#include <cstring>

namespace erecord::node {
namespace {

constexpr size_t kScriptSource = 8;
constexpr size_t kScriptName = 16;
constexpr size_t kScriptLineOffset = 24;
constexpr size_t kScriptId = 64;
constexpr size_t kDebugInfoScript = 24;
constexpr uint64_t kMostSourceCharacters = 64 << 20;
constexpr size_t kMostLines = 1'000'000;
constexpr uint64_t kSourceChunk = 64 << 10;
constexpr size_t kEntryBytes = 64;

// The places in a ScopeInfo, or 0 for what it lacks.
struct ScopeFields {
    size_t name = 0;
    size_t inferred_name = 0;
    size_t start = 0;
};

ScopeFields fields_of_scope(Objects& objects, Tagged scope) {
    constexpr size_t kLocalCount = 24;
    constexpr size_t kFixedEnd = 32;
    // From so many on, their names are in a table of their own.
    constexpr size_t kManyLocals = 75;
    constexpr uint32_t kKindBits = 0xf;
    constexpr uint32_t kHasClassVariable = 1 << 10;
    constexpr uint32_t kHasName = 3 << 12;
    constexpr uint32_t kHasInferredName = 1 << 14;

    const bool is_fixed = objects.version.scope_has_fixed_place;
    const uint32_t flags = objects.half_field(scope, is_fixed ? kWord : kWord + 4);
    const size_t locals = static_cast<uint32_t>(integer_of(objects.field(scope, kLocalCount)));
    size_t end = kFixedEnd;
    const auto take = [&end](bool is_there, size_t words = 1) {
        return is_there ? std::exchange(end, end + words * kWord) : 0;
    };
    ScopeFields fields{.start = take(is_fixed, 2)};
    take((flags & kKindBits) == objects.version.module_scope);
    take(true, locals + (locals < kManyLocals ? locals : 1));
    take(flags & kHasClassVariable);
    fields.name = take(flags & kHasName, 2);
    fields.inferred_name = take(flags & kHasInferredName);
    fields.start = is_fixed ? fields.start : end;
    return fields;
}

// The text is believed only if its holder still has it afterwards, as a young one may have moved.
std::optional<std::string> text_in(Objects& objects, Tagged holder, size_t offset) {
    const Tagged string = offset != 0 ? objects.field(holder, offset) : 0;
    if (!objects.is_string(string)) {
        // A string that has just moved has no type where it was.
        const bool is_torn = is_object(string) && objects.type_of(string) == Objects::kNoType;
        return is_torn ? std::nullopt : std::optional<std::string>("");
    }
    std::optional<std::string> text = objects.text_of(string);
    return objects.fresh_field(holder, offset) == string ? text : std::nullopt;
}

Tagged script_of(Objects& objects, Tagged shared) {
    const ObjectTypes& types = objects.version.types;
    Tagged script = objects.field(shared, objects.version.shared.script);
    if (types.debug_info != 0 && objects.type_of(script) == types.debug_info) {
        script = objects.field(script, kDebugInfoScript);
    }
    return objects.type_of(script) == types.script ? script : 0;
}

// Lines end as JavaScript has it.
class LineFinder {
public:
    template <typename Character>
    void add(const std::string& bytes) {
        for (size_t at = 0; at < bytes.size(); at += sizeof(Character), ++position_) {
            Character character = 0;
            std::memcpy(&character, &bytes[at], sizeof(character));
            if (character == '\n' && after_return_ == position_) {
                ends_.back() = position_;
            } else if (character == '\n' || character == '\r' || (character | 1) == 0x2029) {
                ends_.push_back(position_);
                after_return_ = character == '\r' ? position_ + 1 : UINT32_MAX;
            }
        }
    }

    // What follows then has no lines.
    bool is_full() const {
        return ends_.size() >= kMostLines || position_ >= kMostSourceCharacters;
    }

    std::vector<uint32_t> finish() {
        ends_.push_back(position_);
        ends_.shrink_to_fit();
        return std::move(ends_);
    }

private:
    std::vector<uint32_t> ends_;
    uint32_t position_ = 0;
    uint32_t after_return_ = UINT32_MAX;
};

// V8 finds them only when it needs a line itself.
std::optional<std::vector<uint32_t>> read_line_ends(Objects& objects, Tagged script) {
    const Tagged source = objects.field(script, kScriptSource);
    const std::optional<std::vector<TextPiece>> pieces = objects.pieces_of(source);
    std::vector<uint32_t> ends;
    if (pieces) {
        LineFinder finder;
        for (const TextPiece& piece : *pieces) {
            const uint64_t bytes = piece.length << piece.is_wide;
            for (uint64_t at = 0; at < bytes && !finder.is_full(); at += kSourceChunk) {
                const size_t wanted = std::min(kSourceChunk, bytes - at);
                const std::string chunk = objects.memory.read(piece.address + at, wanted);
                if (chunk.size() != wanted) {
                    return std::nullopt;
                }
                piece.is_wide ? finder.add<uint16_t>(chunk) : finder.add<uint8_t>(chunk);
            }
        }
        ends = finder.finish();
    }
    return objects.fresh_field(script, kScriptSource) == source &&
                   objects.type_of(source) != Objects::kNoType
               ? std::optional(std::move(ends))
               : std::nullopt;
}

}  // namespace

uint32_t Script::line_of(int64_t position) const {
    const auto end = std::ranges::lower_bound(line_ends, position, std::less<int64_t>());
    return position >= 0 && end != line_ends.end()
               ? std::max<int64_t>(first_line + (end - line_ends.begin()), 0)
               : 0;
}

std::optional<uint64_t> Functions::identity_of(Objects& objects, Tagged shared) {
    const Tagged script =
        objects.type_of(shared) == objects.version.types.shared ? script_of(objects, shared) : 0;
    if (!script) {
        return std::nullopt;
    }
    // The id is a small integer, and so leaves the lower half free.
    return objects.field(script, kScriptId) |
           objects.half_field(shared, objects.version.shared.literal_id);
}

std::optional<std::string> Functions::name_of(Objects& objects, Tagged shared) {
    const Tagged scope = objects.field(shared, objects.version.shared.scope);
    if (objects.type_of(scope) != objects.version.types.scope) {
        return text_in(objects, shared, objects.version.shared.scope);
    }
    const ScopeFields fields = fields_of_scope(objects, scope);
    const std::optional<std::string> name = text_in(objects, scope, fields.name);
    return name && name->empty() ? text_in(objects, scope, fields.inferred_name) : name;
}

std::optional<Function> Functions::read(Objects& objects, Tagged shared) {
    const std::optional<uint64_t> identity = identity_of(objects, shared);
    if (!identity) {
        return std::nullopt;
    }
    if (const auto known = functions_.find(*identity); known != functions_.end()) {
        return known->second;
    }
    const std::optional<std::string> name =
        names_.is_full() ? std::nullopt : name_of(objects, shared);
    const Script* script = name ? read_script(objects, script_of(objects, shared)) : nullptr;
    if (!script) {
        return std::nullopt;
    }
    const Tagged scope = objects.field(shared, objects.version.shared.scope);
    const int64_t start =
        objects.type_of(scope) == objects.version.types.scope
            ? integer_of(objects.field(scope, fields_of_scope(objects, scope).start))
            : -1;
    names_.charge(kEntryBytes);
    new_functions_.push_back(*identity);
    return functions_[*identity] = {
               names_.intern({.function = name->empty() ? "<anonymous>" : *name,
                              .file = script->file,
                              .start_line = script->line_of(start)}),
               script};
}

const Script* Functions::read_script(Objects& objects, Tagged script) {
    const uint32_t id = integer_of(objects.field(script, kScriptId));
    if (const auto known = scripts_.find(id); known != scripts_.end()) {
        return &known->second;
    }
    std::optional<std::string> file = text_in(objects, script, kScriptName);
    auto line_ends = file ? read_line_ends(objects, script) : std::nullopt;
    if (!line_ends) {
        return nullptr;
    }
    names_.charge(kEntryBytes + sizeof(Script) + file->size() +
                  line_ends->size() * sizeof(uint32_t));
    new_scripts_.push_back(id);
    const int32_t line_offset = integer_of(objects.field(script, kScriptLineOffset));
    return &(scripts_[id] = {std::move(*file), std::min(line_offset, INT32_MAX - 1) + 1,
                             std::move(*line_ends)});
}

void Functions::forget_job() {
    for (const uint64_t identity : new_functions_) {
        functions_.erase(identity);
    }
    for (const uint32_t id : new_scripts_) {
        scripts_.erase(id);
    }
    end_job();
}

void Functions::clear() {
    functions_.clear();
    scripts_.clear();
    end_job();
}

}  // namespace erecord::node
