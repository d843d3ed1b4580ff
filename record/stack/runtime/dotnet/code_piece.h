#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "record/stack/runtime/dotnet/port.h"

namespace erecord::dotnet {

// The function or the stub that holds an address.
struct CodePiece {
    // A stub has no unwind info, and may go on past this end.
    Function function;
    // Where its method's main part starts, or the stub.
    uint64_t entry = 0;
    // Of a funclet, the shape of its method's frame.
    std::optional<FrameShape> parent;
    // Its MethodDesc, or else what to call the stub.
    uint64_t method = 0;
    std::string_view stub;

    bool contains(uint64_t pc) const { return pc >= function.start && pc < function.end; }
};

inline CodePiece stub_piece(uint64_t start, uint64_t end, std::string_view name) {
    return {.function = {start, end}, .entry = start, .stub = name};
}

// Empty where `function` is a funclet that could not reach the frame of `main`.
inline std::optional<CodePiece> method_piece(const Port& port, uint64_t method,
                                             const Function& main, const Function& function) {
    CodePiece piece{.function = function, .entry = main.start, .method = method};
    if (function.start != main.start) {
        piece.parent = port.shape_at(main, main.end, {});
        if (!piece.parent || piece.parent->above_bp == 0) {
            return std::nullopt;
        }
    }
    return piece;
}

}  // namespace erecord::dotnet
