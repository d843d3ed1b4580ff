#include "record/stack/runtime/dotnet/dotnet_frames.h"

#include <tsl/robin_map.h>

#include <utility>

#include "format/base/mix.h"

#include "record/stack/runtime/dotnet/known_code.h"
#include "record/stack/runtime/dotnet/reads.h"
#include "record/stack/runtime/dotnet/sites.h"

namespace erecord::dotnet {
namespace {

using Kind = OwnFrame::Kind;

// With the room that its table keeps free.
constexpr size_t kSiteBytes = 3 * sizeof(Site) + 48;

class DotnetFrames final : public Instance {
public:
    DotnetFrames(const Target& target, const InstanceContext& context)
        : target_(target),
          names_(context.names),
          code_(target_, names_),
          on_trim_(names_.on_trim([this] {
              calls_ = decltype(calls_)();
              code_.clear();
          })) {
        if (!context.is_forked) {
            code_.survey();
        }
    }

    std::optional<OwnFrame> step(const UserFrame& frame, CodeView& code, Cursor& cursor) override {
        if (is_native(frame.mapping)) {
            return std::nullopt;
        }
        // The runtime pads a call that would end a function, so a return address is within its own.
        const uint64_t pc = cursor.pc();
        if (const auto known = calls_.find(pc); known != calls_.end() && !cursor.pc_is_exact) {
            return leave(known->second, code, cursor);
        }
        if (barrier_page_ == frame.mapping->start && pc - barrier_page_ < cursor.arch.page_bytes) {
            return leave_barrier(code, cursor);
        }
        const auto [piece, ending] = code_.find(pc, may_read(*frame.mapping, code));
        if (!piece) {
            return ending ? OwnFrame{.ending = ending} : leave_unlisted_code(frame, code, cursor);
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

    OwnFrame leave(const Site& site, CodeView& code, Cursor& cursor) {
        // Then this is a return address that an earlier call has left behind.
        if (!cursor.pc_is_exact &&
            !fits(site.shape, cursor.sp(), cursor.registers.get(cursor.arch.bp))) {
            return {.ending = Ending::kBadFrame};
        }
        const std::optional<Ending> ending = go_to_caller(target_.port, site.shape, code, cursor);
        if (!ending && site.kind != Kind::kStub) {
            last_caller_ = {cursor.pc(), cursor.sp()};
        }
        return {site.kind, site.name, ending};
    }

    std::string read_with_lead(uint64_t pc, const Function& function) {
        const uint64_t lead = std::min<uint64_t>(target_.port.lead_bytes, pc - function.start);
        return target_.memory.read(pc - lead, lead + sizeof(uint32_t));
    }

    OwnFrame leave_method(const NamedPiece& piece, CodeView& code, Cursor& cursor) {
        const uint64_t pc = cursor.pc();
        const bool looks_back = target_.port.lead_bytes != 0;
        const std::string with_lead =
            cursor.pc_is_exact && looks_back ? read_with_lead(pc, piece.function) : "";
        const std::string_view instructions =
            cursor.pc_is_exact && !looks_back ? code.bytes_at(pc) : with_lead;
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

    // Whether code that has pushed so many bytes returns to a method whose frame lies just above.
    bool returns_to_method(uint32_t bytes, CodeView& code, const Cursor& cursor) {
        const uint64_t pc = cursor.return_address(bytes);
        const Mapping* mapping = code.find(pc);
        if (!mapping || is_native(mapping)) {
            return false;
        }
        const NamedPiece* piece = code_.find(pc, may_read(*mapping, code)).piece;
        const auto site = piece ? site_at(target_.port, *piece, pc, {}) : std::nullopt;
        return site && pc != piece->function.start &&
               fits(site->shape, cursor.sp() + bytes + cursor.arch.word_bytes,
                    cursor.registers.get(cursor.arch.bp));
    }

    // A stub has no frame and calls nothing, but may push some words that are no return addresses.
    OwnFrame leave_stub(const NamedFrame* name, CodeView& code, Cursor& cursor) {
        if (!cursor.pc_is_exact) {
            return {.ending = Ending::kNoUnwindData};
        }
        for (uint32_t words = 0; words <= target_.port.most_stub_words; ++words) {
            const uint32_t bytes = words * cursor.arch.word_bytes;
            const uint64_t word = cursor.return_address(bytes);
            const Mapping* mapping = code.find(word);
            if (is_native(mapping) ? cursor.arch.follows_call(code, word)
                                   : returns_to_method(bytes, code, cursor)) {
                const FrameShape shape{.above_sp = bytes,
                                       .is_in_link_register = cursor.arch.has_link_register()};
                return leave({name, shape, Kind::kStub}, code, cursor);
            }
            // It may be a caller that is not known, and what lies above is then that one's.
            if (mapping && !is_native(mapping)) {
                break;
            }
        }
        return {Kind::kStub, name, Ending::kNoUnwindData};
    }

    // No event tells that a heap was released. It leaves the runtime's map, and a little later its
    // place holds zeros or something else.
    bool was_released(CodeView& code, const Cursor& cursor) const {
        if (!cursor.pc_is_exact) {
            const bool has_called_method = last_caller_ == std::pair(cursor.pc(), cursor.sp());
            return has_called_method || !cursor.arch.follows_call(code, cursor.pc());
        }
        const uint64_t now = pointer_in(target_.memory, cursor.pc(), 0);
        const auto then = field<uint64_t>(code.sampled_at(cursor.pc()), 0);
        return now == 0 || (then != 0 && then != now);
    }

    // The runtime's map lacks its write barriers and some thunks. Other code is another JIT's.
    std::optional<OwnFrame> leave_unlisted_code(const UserFrame& frame, CodeView& code,
                                                Cursor& cursor) {
        if (!code_.has_been_read()) {
            return std::nullopt;
        }
        if (was_released(code, cursor)) {
            code_.note_released_heap();
            return OwnFrame{.ending = Ending::kMappingChanged};
        }
        if (!cursor.pc_is_exact || !returns_to_method(0, code, cursor)) {
            return std::nullopt;
        }
        const std::string_view mark = target_.port.barrier_page_start;
        if (cursor.pc() - frame.mapping->start >= cursor.arch.page_bytes ||
            target_.memory.read(frame.mapping->start, mark.size()) != mark) {
            return leave_stub(code_.releases_heaps() ? nullptr : names_.intern({"stub"}), code,
                              cursor);
        }
        barrier_page_ = frame.mapping->start;
        return leave_barrier(code, cursor);
    }

    OwnFrame leave_barrier(CodeView& code, Cursor& cursor) {
        return leave_stub(names_.intern({"write barrier"}), code, cursor);
    }

    const Target target_;
    NameCache& names_;
    KnownCode code_;
    // By return address, in code that is never freed. Nearly all frames are found here.
    tsl::robin_map<uint64_t, Site, Hash> calls_;
    // The pc and sp that the last step out of a method led to.
    std::pair<uint64_t, uint64_t> last_caller_;
    uint64_t barrier_page_ = 0;
    NameCache::Subscription on_trim_;
};

}  // namespace

std::unique_ptr<Instance> make_instance(const Target& target, const InstanceContext& context) {
    return std::make_unique<DotnetFrames>(target, context);
}

}  // namespace erecord::dotnet
