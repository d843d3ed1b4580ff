#include "record/stack/runtime/node/script_code.h"

#include <tsl/robin_map.h>

#include <vector>

#include "format/base/byte_reader.h"

namespace erecord::node {
namespace {

constexpr size_t kSharedData = 8;
constexpr size_t kFeedbackShared = 24;
constexpr size_t kInterpreterDataBytecode = 8;
constexpr Tagged kWeakBit = 2;

// Indexes in deoptimization data. Protected literals come before all of them.
enum Deoptimization { kLiterals = 2, kOptimizationId = 5, kOwnFunction, kInlinings };
constexpr size_t kInliningBytes = 16;
// Far more than V8 inlines into each other.
constexpr uint32_t kMostInlineDepth = 100;

enum Tier : uint64_t { kInterpreted, kBaseline, kOptimized };

struct Position {
    uint64_t bits = 0;

    // One in the source of a builtin is none of a script.
    int64_t in_script() const {
        return bits & 1 ? -1 : static_cast<int64_t>(bits >> 1 & 0x3fffffff) - 1;
    }
    // 0 for none, or one more than its index.
    uint32_t inlining() const { return bits >> 31 & 0xffff; }
};

int64_t read_signed(ecap::ByteReader& reader) {
    const uint64_t bits = reader.uleb();
    return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
}

// Calls `take` with each offset in the code and its position, and is false if that is.
template <typename Take>
bool read_positions(std::string_view table, const Version& version, Take take) {
    int64_t offset = 0;
    Position position;
    for (ecap::ByteReader reader(table); !reader.at_end();) {
        // The lowest bits tell a statement from an expression.
        const uint64_t distance = reader.uleb();
        offset += static_cast<int64_t>(distance >> version.position_flag_bits);
        position.bits += read_signed(reader);
        if (!reader.ok() || !take(offset, position)) {
            return false;
        }
    }
    return true;
}

// Gives a body one site for each line of each call that it inlines.
class SiteMaker {
public:
    SiteMaker(Body& body, const Function& function) : body_(body) {
        body.sites.push_back({function.name});
        calls_.push_back({function});
    }

    // In the order of their indexes. A call comes after the one that it is in.
    bool add_inlining(const Function& function, Position at) {
        if (at.inlining() >= calls_.size() || calls_[at.inlining()].depth == kMostInlineDepth) {
            return false;
        }
        const uint32_t depth = calls_[at.inlining()].depth + 1;
        calls_.push_back({function, site_at(at), depth});
        return true;
    }

    bool add(int64_t offset, Position position) {
        if (position.inlining() >= calls_.size()) {
            return false;
        }
        body_.places.add(offset, site_at(position));
        return true;
    }

    void finish() {
        body_.sites.shrink_to_fit();
        body_.places.shrink_to_fit();
    }

private:
    struct Call {
        Function function;
        uint32_t caller = 0;
        uint32_t depth = 0;
    };

    uint32_t site_at(Position position) {
        const Call& call = calls_[position.inlining()];
        const uint32_t line = call.function.script->line_of(position.in_script());
        const auto [known, is_new] =
            indexes_.emplace(uint64_t{line} << 16 | position.inlining(), body_.sites.size());
        if (is_new) {
            body_.sites.push_back({call.function.name, line, call.caller});
        }
        return known->second;
    }

    struct Hash {
        size_t operator()(uint64_t key) const { return mix(key, 1); }
    };

    Body& body_;
    std::vector<Call> calls_;
    tsl::robin_map<uint64_t, uint32_t, Hash> indexes_;
};

Tagged deoptimization_field(Objects& objects, Tagged code, Deoptimization index) {
    return objects.element(objects.field(code, objects.version.code.origin),
                           index + size_t{objects.version.has_protected_literals});
}

}  // namespace

Tagged ScriptCode::bytecode_in(Tagged data) const {
    const ObjectTypes& types = objects_.version.types;
    if (objects_.type_of(data) == types.code) {
        data = objects_.field(data, objects_.version.code.origin);
    }
    return objects_.type_of(data) == types.interpreter_data
               ? objects_.field(data, kInterpreterDataBytecode)
               : data;
}

Tagged ScriptCode::find_shared(Tagged bytecode, const FunctionHints& hints) const {
    const auto has_it = [&](Tagged shared) {
        return objects_.type_of(shared) == objects_.version.types.shared &&
               bytecode_in(objects_.field(shared, kSharedData)) == bytecode;
    };
    if (has_it(hints.shared)) {
        return hints.shared;
    }
    // A closure that has moved leaves this behind, until its place is used again.
    for (const auto& [holder, offset] :
         {std::pair<Tagged, size_t>{hints.closure, objects_.version.function_shared},
          {hints.feedback, kFeedbackShared}}) {
        if (is_object(holder) && has_it(objects_.field(holder, offset))) {
            return objects_.field(holder, offset);
        }
    }
    return 0;
}

Sighting ScriptCode::look_at_bytecode(Tagged bytecode, const FunctionHints& hints) const {
    if (objects_.type_of(bytecode) != objects_.version.types.bytecode) {
        return {Sighting::Result::kNothing};
    }
    const Tagged shared = find_shared(bytecode, hints);
    const std::optional<uint64_t> identity = Functions::identity_of(objects_, shared);
    if (!identity) {
        return {};
    }
    return {.result = Sighting::Result::kFound,
            .start = bytecode,
            .identity = {kInterpreted, *identity, objects_.length_of(bytecode)},
            .hint = shared,
            .read = [*this, bytecode, shared] { return read_bytecode(bytecode, shared); }};
}

Sighting ScriptCode::look_at_baseline(Tagged code, const FunctionHints& hints) const {
    const Tagged bytecode = bytecode_in(code);
    Sighting sighting = look_at_bytecode(bytecode, hints);
    if (sighting.result != Sighting::Result::kFound) {
        return {};
    }
    sighting.identity[0] = kBaseline;
    sighting.read = [*this, code, bytecode, shared = sighting.hint] {
        return read_baseline(code, bytecode, shared);
    };
    return sighting;
}

Sighting ScriptCode::look_at_optimized(Tagged code) const {
    const Tagged id = deoptimization_field(objects_, code, kOptimizationId);
    const Tagged own = deoptimization_field(objects_, code, kOwnFunction);
    if (!is_object(own)) {
        return {};
    }
    return {.result = Sighting::Result::kFound,
            .identity = {kOptimized, id},
            .read = [*this, code] { return read_optimized(code); }};
}

std::optional<Body> ScriptCode::read_bytecode(Tagged bytecode, Tagged shared) const {
    const Version& version = objects_.version;
    const std::optional<Function> function = functions_.read(objects_, shared);
    if (!function) {
        return std::nullopt;
    }
    Body body{.bytecode = objects_.bytes_of(bytecode, version.bytecode_header_bytes).value_or("")};
    SiteMaker maker(body, *function);
    // Node has V8 note positions at once. Without them, a function has no lines.
    const Tagged positions = objects_.field(bytecode, version.bytecode_positions);
    const std::optional<std::string> table = objects_.type_of(positions) == version.types.bytes
                                                 ? objects_.bytes_of(positions)
                                                 : std::nullopt;
    if (table && !read_positions(*table, version, [&](int64_t offset, Position position) {
            return maker.add(offset, position);
        })) {
        return std::nullopt;
    }
    maker.finish();
    return body;
}

// Its table has the size of its prologue, and then that of the machine code of each bytecode.
std::optional<Body> ScriptCode::read_baseline(Tagged code, Tagged bytecode, Tagged shared) const {
    std::optional<Body> body = read_bytecode(bytecode, shared);
    const auto table = objects_.bytes_of(objects_.field(code, objects_.version.code.positions));
    if (!body || !table) {
        return std::nullopt;
    }
    CodeLines places;
    ecap::ByteReader reader(*table);
    uint64_t start = reader.uleb();
    size_t offset = 0;
    for (size_t size = 1; size != 0 && !reader.at_end(); offset += size) {
        places.add(start, body->places.find(offset));
        start += reader.uleb();
        size = sizes_.of_first(ecap::slice(body->bytecode, offset));
    }
    places.shrink_to_fit();
    const bool agrees = reader.ok() && reader.at_end() && offset == body->bytecode.size();
    return Body{.sites = std::move(body->sites),
                .places = agrees ? std::move(places) : CodeLines()};
}

std::optional<Body> ScriptCode::read_optimized(Tagged code) const {
    const Version& version = objects_.version;
    const Tagged own = deoptimization_field(objects_, code, kOwnFunction);
    const std::optional<Function> function = functions_.read(
        objects_, version.has_protected_literals ? objects_.field(own, kWord) : own);
    const auto inlinings = objects_.bytes_of(deoptimization_field(objects_, code, kInlinings));
    const auto table = objects_.bytes_of(objects_.field(code, version.code.positions));
    if (!function || !inlinings || !table) {
        return std::nullopt;
    }
    Body body;
    SiteMaker maker(body, *function);
    const Tagged literals = deoptimization_field(objects_, code, kLiterals);
    for (size_t at = 0; at < inlinings->size(); at += kInliningBytes) {
        ecap::ByteReader reader(*inlinings, at);
        const Position call{reader.u64()};
        const auto literal = reader.read<int32_t>();
        const std::optional<Function> callee =
            literal < 0
                ? function
                : functions_.read(objects_, objects_.element(literals, literal) & ~kWeakBit);
        if (!callee || !maker.add_inlining(*callee, call)) {
            return std::nullopt;
        }
    }
    if (!read_positions(*table, version, [&](int64_t offset, Position position) {
            return maker.add(offset, position);
        })) {
        return std::nullopt;
    }
    maker.finish();
    return body;
}

}  // namespace erecord::node
