#include "record/stack/runtime/dotnet/sites.h"

#include <algorithm>

#include "record/process/binary.h"

namespace erecord::dotnet {

// A funclet runs with its method's frame pointer. As in the runtime's own traces it stands for that
// method, and what lies between the two, the frames of a throw, is passed over.
std::optional<Site> site_at(const Port& port, const NamedPiece& piece, uint64_t pc,
                            std::string_view instructions) {
    const std::optional<FrameShape> shape =
        piece.stub.empty() ? port.shape_at(piece.function, pc, instructions) : std::nullopt;
    if (!shape) {
        return std::nullopt;
    }
    if (!piece.parent) {
        return Site{piece.name, *shape, piece.kind};
    }
    if (!port.has_methods_bp(piece.function, pc, instructions)) {
        return Site{nullptr, {shape->above_sp, 0, shape->saved_bp}, OwnFrame::Kind::kHidden};
    }
    return Site{piece.name,
                {FrameShape::kNoSize, piece.parent->above_bp, piece.parent->saved_bp},
                piece.kind};
}

bool fits(const FrameShape& shape, uint64_t sp, std::optional<uint64_t> bp) {
    return shape.above_bp == 0 || shape.above_sp == FrameShape::kNoSize || !bp ||
           sp + shape.above_sp == *bp + shape.above_bp;
}

bool is_native(const Mapping* mapping) {
    if (!mapping || mapping->binary->is_anonymous()) {
        return false;
    }
    const auto& segments = mapping->binary->description().segments;
    return segments.empty() || std::ranges::any_of(segments, [&](const ecap::LoadSegment& segment) {
               return mapping->file_offset < ecap::raw(segment.offset) + segment.size;
           });
}

std::optional<Ending> go_to_caller(const Port& port, const FrameShape& shape, CodeView& code,
                                   Cursor& cursor) {
    const Arch& arch = cursor.arch;
    const std::optional<uint64_t> bp = cursor.registers.get(arch.bp);
    const uint64_t sp = cursor.sp();
    const uint64_t place = shape.above_sp != FrameShape::kNoSize ? sp + shape.above_sp
                                                                 : bp.value_or(0) + shape.above_bp;
    if (place < sp) {
        return Ending::kBadFrame;
    }
    const std::optional<uint64_t> word = shape.is_in_link_register
                                             ? cursor.registers.get(arch.return_column)
                                             : cursor.stack.read(place);
    if (!word) {
        return Ending::kStackNotCopied;
    }
    const uint64_t caller = *word & arch.address_mask;
    // To stop a thread for the collector, the runtime may make it return to a routine of its own.
    const bool is_diverted = is_native(code.find(caller)) && !arch.follows_call(code, caller);
    if (is_diverted ||
        !port.return_to(code, cursor, caller,
                        shape.is_in_link_register ? sp : place + arch.word_bytes,
                        shape.saved_bp != 0 ? cursor.stack.read(place - shape.saved_bp) : bp)) {
        return Ending::kBadFrame;
    }
    return std::nullopt;
}

}  // namespace erecord::dotnet
