#include "record/stack/runtime/node/script_code.h"

#include "format/base/byte_reader.h"
#include "record/stack/runtime/node/body_maker.h"
#include "record/stack/runtime/node/positions.h"

namespace erecord::node {
namespace {

constexpr size_t kSharedData = 8;
constexpr size_t kFeedbackShared = 24;
constexpr size_t kInterpreterDataBytecode = 8;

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
          {hints.feedback, kFeedbackShared},
          {hints.entered, objects_.version.function_shared}}) {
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
            .identity = {Sighting::What::kBytecode, *identity, objects_.length_of(bytecode)},
            .hint = shared,
            .read = [*this, bytecode, shared] { return read_bytecode(bytecode, shared); }};
}

Sighting ScriptCode::look_at_baseline(Tagged code, const FunctionHints& hints) const {
    const Tagged bytecode = bytecode_in(code);
    Sighting sighting = look_at_bytecode(bytecode, hints);
    if (sighting.result != Sighting::Result::kFound) {
        return {};
    }
    sighting.identity.what = Sighting::What::kBaseline;
    sighting.read = [*this, code, bytecode, shared = sighting.hint] {
        return read_baseline(code, bytecode, shared);
    };
    return sighting;
}

std::optional<Body> ScriptCode::read_bytecode(Tagged bytecode, Tagged shared) const {
    const Version& version = objects_.version;
    const std::optional<Function> function = functions_.read(objects_, shared);
    if (!function) {
        return std::nullopt;
    }
    BodyMaker maker(function->name);
    if (const auto rows =
            read_positions(objects_, objects_.field(bytecode, version.bytecode_positions))) {
        for (const auto& [offset, position] : *rows) {
            const uint32_t line = function->script->line_of(position.in_script());
            maker.place(offset, maker.site(function->name, line, 0).value_or(0));
        }
    }
    Body body = maker.finish();
    body.bytecode = objects_.bytes_of(bytecode, version.bytecode_header_bytes).value_or("");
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

}  // namespace erecord::node
