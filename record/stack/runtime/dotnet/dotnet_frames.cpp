#include "record/stack/runtime/dotnet/dotnet_frames.h"

#include <tsl/robin_map.h>

#include "format/base/mix.h"
#include "record/process/binary.h"
#include "record/stack/runtime/dotnet/known_code.h"
#include "record/stack/runtime/dotnet/reads.h"

namespace erecord::dotnet {
namespace {

using Kind = OwnFrame::Kind;

// A method's frame at one instruction.
struct Site {
    const NamedFrame* name = nullptr;
    FrameShape shape;
    Kind kind = Kind::kMethod;
};

// With the room that its table keeps free.
constexpr size_t kSiteBytes = 3 * sizeof(Site) + 48;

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
        return Site{nullptr, {shape->above_sp, 0, shape->saved_bp}, Kind::kHidden};
    }
    return Site{piece.name,
                {FrameShape::kNoSize, piece.parent->above_bp, piece.parent->saved_bp},
                piece.kind};
}

// At a call, both ways to the return address must agree.
bool fits(const FrameShape& shape, uint64_t sp, std::optional<uint64_t> bp) {
    return shape.above_bp == 0 || shape.above_sp == FrameShape::kNoSize || !bp ||
           sp + shape.above_sp == *bp + shape.above_bp;
}

bool is_in_file(CodeView& code, uint64_t address) {
    const Mapping* mapping = code.find(address);
    return mapping && !mapping->binary->is_anonymous();
}

std::optional<Ending> go_to_caller(const FrameShape& shape, CodeView& code, Cursor& cursor) {
    const std::optional<uint64_t> bp = cursor.registers.get(cursor.arch.bp);
    const uint64_t sp = cursor.sp();
    const uint64_t place = shape.above_sp != FrameShape::kNoSize ? sp + shape.above_sp
                                                                 : bp.value_or(0) + shape.above_bp;
    if (place < sp || (!cursor.pc_is_exact && !fits(shape, sp, bp))) {
        return Ending::kBadFrame;
    }
    const std::optional<uint64_t> caller = cursor.stack.read(place);
    if (!caller) {
        return Ending::kStackNotCopied;
    }
    // To stop a thread for the collector, the runtime may make it return to a routine of its own.
    if (is_in_file(code, *caller) && !cursor.arch.follows_call(code, *caller)) {
        return Ending::kBadFrame;
    }
    cursor.return_to(*caller, place + cursor.arch.word_bytes,
                     shape.saved_bp != 0 ? cursor.stack.read(place - shape.saved_bp) : bp);
    return std::nullopt;
}

class DotnetFrames final : public Instance {
public:
    DotnetFrames(const Target& target, const InstanceContext& context)
        : target_(target), names_(context.names), code_(target_, names_), trims_(names_.trims()) {
        if (!context.is_forked) {
            code_.survey();
        }
    }

    std::optional<OwnFrame> step(const UserFrame& frame, CodeView& code, Cursor& cursor) override {
        if (!frame.mapping->binary->is_anonymous()) {
            return std::nullopt;
        }
        if (std::exchange(trims_, names_.trims()) != names_.trims()) {
            calls_ = {};
            code_.clear();
        }
        // The runtime pads a call that would end a function, so a return address is within its own.
        const uint64_t pc = cursor.pc();
        if (const auto known = calls_.find(pc); known != calls_.end() && !cursor.pc_is_exact) {
            return leave(known->second, code, cursor);
        }
        const auto [piece, ending] = code_.find(pc, may_read(*frame.mapping, code));
        if (!piece) {
            return ending ? OwnFrame{.ending = ending} : leave_unlisted_stub(frame, code, cursor);
        }
        return piece->stub.empty() ? leave_method(*piece, code, cursor)
                                   : leave_stub(piece->name, code, cursor);
    }

private:
    struct Hash {
        size_t operator()(uint64_t address) const { return mix(0, address); }
    };

    static bool may_read(const Mapping& mapping, const CodeView& code) {
        return mapping.until_ns == kForever && !code.has_ended();
    }

    static OwnFrame leave(const Site& site, CodeView& code, Cursor& cursor) {
        return {site.kind, site.name, go_to_caller(site.shape, code, cursor)};
    }

    OwnFrame leave_method(const NamedPiece& piece, CodeView& code, Cursor& cursor) {
        const uint64_t pc = cursor.pc();
        const std::string_view instructions = cursor.pc_is_exact ? code.bytes_at(pc) : "";
        const std::optional<Site> site = site_at(target_.port, piece, pc, instructions);
        if (!site || (cursor.pc_is_exact && instructions.empty())) {
            return {piece.kind, piece.name, site ? Ending::kMappingChanged : Ending::kNoUnwindData};
        }
        if (!cursor.pc_is_exact && piece.until_ns == kForever && !names_.is_full()) {
            calls_.emplace(pc, *site);
            names_.charge(kSiteBytes);
        }
        return leave(*site, code, cursor);
    }

    // Whether the word at `place` returns to a method whose frame lies just above it.
    bool returns_to_method(uint64_t place, CodeView& code, const Cursor& cursor) {
        const uint64_t pc = cursor.stack.read(place).value_or(0);
        const Mapping* mapping = code.find(pc);
        if (!mapping || !mapping->binary->is_anonymous()) {
            return false;
        }
        const NamedPiece* piece = code_.find(pc, may_read(*mapping, code)).piece;
        const auto site = piece ? site_at(target_.port, *piece, pc, {}) : std::nullopt;
        return site && pc != piece->function.start &&
               fits(site->shape, place + cursor.arch.word_bytes,
                    cursor.registers.get(cursor.arch.bp));
    }

    // A stub has no frame and calls nothing, but may push some words that are no return addresses.
    OwnFrame leave_stub(const NamedFrame* name, CodeView& code, Cursor& cursor) {
        for (uint32_t words = 0; cursor.pc_is_exact && words <= target_.port.most_stub_words;
             ++words) {
            const uint32_t bytes = words * cursor.arch.word_bytes;
            const uint64_t word = cursor.stack.read(cursor.sp() + bytes).value_or(0);
            if (is_in_file(code, word) ? cursor.arch.follows_call(code, word)
                                       : returns_to_method(cursor.sp() + bytes, code, cursor)) {
                return leave({name, {.above_sp = bytes}, Kind::kStub}, code, cursor);
            }
            // It may be a caller that is not known, and what lies above is then that one's.
            if (code.find(word) && !is_in_file(code, word)) {
                break;
            }
        }
        return {Kind::kStub, name, Ending::kNoUnwindData};
    }

    // The runtime's map lacks its write barriers and some thunks. Other code here is another JIT's.
    std::optional<OwnFrame> leave_unlisted_stub(const UserFrame& frame, CodeView& code,
                                                Cursor& cursor) {
        if (!cursor.pc_is_exact) {
            return std::nullopt;
        }
        if (barrier_page_ != frame.mapping->start) {
            // A heap that was released reads as zeros, if at all.
            if (pointer_in(target_.memory, cursor.pc(), 0) == 0 ||
                !returns_to_method(cursor.sp(), code, cursor)) {
                return std::nullopt;
            }
            const std::string_view mark = target_.port.barrier_page_start;
            if (bytes_at(target_.memory, frame.mapping->start, mark.size()) != mark) {
                return leave_stub(names_.intern({"stub"}), code, cursor);
            }
            barrier_page_ = frame.mapping->start;
        }
        return leave_stub(names_.intern({"write barrier"}), code, cursor);
    }

    const Target target_;
    NameCache& names_;
    KnownCode code_;
    // By return address, in code that is never freed. Nearly all frames are found here.
    tsl::robin_map<uint64_t, Site, Hash> calls_;
    uint64_t barrier_page_ = 0;
    uint64_t trims_;
};

}  // namespace

std::unique_ptr<Instance> make_instance(const Target& target, const InstanceContext& context) {
    return std::make_unique<DotnetFrames>(target, context);
}

}  // namespace erecord::dotnet
