#include "record/stack/runtime/node/code_finder.h"

#include <array>

#include "record/stack/runtime/node/optimized_code.h"
#include "record/stack/runtime/node/stack_frame.h"

namespace erecord::node {
namespace {

// The regular expression is an argument of the builtin that calls its code.
constexpr size_t kRegExpCallerWords = 48;

ScriptCode script_code(const CodeFinder& finder, Objects& objects) {
    return {objects, finder.isolate.functions, finder.build.tables.sizes};
}

FunctionHints hints_of(const CodeFinder& finder, uint64_t earlier) {
    const StackFrame frame(finder.cursor);
    return {frame.closure(), frame.below(finder.build.version.frame_feedback), earlier,
            finder.cursor.registers.get(finder.build.port.closure_register).value_or(0)};
}

Sighting look_at_heap_code(const CodeFinder& finder, Objects& objects, const HeapCode& code,
                           uint64_t hint) {
    switch (code.kind) {
        case HeapCode::Kind::kBaseline:
            return script_code(finder, objects)
                .look_at_baseline(code.object, hints_of(finder, hint));
        case HeapCode::Kind::kMaglev:
        case HeapCode::Kind::kTurbofan:
            return look_at_optimized(objects, code, finder.isolate.functions, finder.names,
                                     finder.build.port);
        case HeapCode::Kind::kRegExp: {
            std::array<Tagged, kRegExpCallerWords> words{};
            for (size_t index = 0; index < words.size(); ++index) {
                words[index] = StackFrame(finder.cursor).above(index * kWord);
            }
            return look_at_regexp(objects, code, words, finder.names);
        }
        default:
            return {.result = Sighting::Result::kFound, .read = [&names = finder.names] {
                        return Body::named(Body::Kind::kStub, names.intern({"Wrapper"}));
                    }};
    }
}

}  // namespace

Sighting CodeFinder::look_at_bytecode(Objects& objects, Tagged bytecode, uint64_t hint) const {
    return script_code(*this, objects).look_at_bytecode(bytecode, hints_of(*this, hint));
}

Sighting CodeFinder::look_at_jit_code(Objects& objects, const UserFrame& code_frame,
                                      KnownCode::Hints hints) const {
    const StackFrame frame(cursor);
    const bool is_leaf = cursor.pc_is_exact;
    const bool is_wasm = frame.has_type(build.version.frames.wasm) ||
                         frame.has_type(build.version.frames.wasm_segment);
    if (is_wasm || is_leaf) {
        const std::array<Tagged, 2> instances{
            is_wasm ? frame.closure() : 0,
            cursor.registers.get(build.port.wasm_instance_register).value_or(0)};
        Sighting sighting = isolate.wasm.look_at(objects, code_frame.address, instances, hints.own,
                                                 isolate.collections.last_seen());
        if (sighting.result == Sighting::Result::kFound || !is_leaf) {
            return sighting;
        }
    }
    const std::optional<HeapCode> code =
        find_heap_code(objects, code_frame.address, code_frame.mapping->start, hints.start);
    if (!code) {
        return {Sighting::Result::kNothing};
    }
    Sighting sighting = look_at_heap_code(*this, objects, *code, hints.own);
    sighting.start = code->start;
    sighting.size = code->size;
    return sighting;
}

}  // namespace erecord::node
