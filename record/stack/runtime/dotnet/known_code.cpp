#include "record/stack/runtime/dotnet/known_code.h"

#include <iterator>

#include "format/base/mix.h"
#include "record/stack/runtime/dotnet/jitted_code.h"
#include "record/stack/runtime/dotnet/precompiled_code.h"

namespace erecord::dotnet {
namespace {

// With the overhead of their containers.
constexpr size_t kPieceBytes = sizeof(NamedPiece) + 80;
constexpr size_t kSmallEntryBytes = 96;
// Of about 10,000 methods, and well within a period's allowance.
constexpr uint64_t kMostSurveyReads = 60'000;

// The first in `map`, which is by start, that ends after `address`.
template <typename Map, typename EndOf>
auto first_ending_after(Map& map, uint64_t address, EndOf end_of) {
    const auto next = map.upper_bound(address);
    return next != map.begin() && end_of(std::prev(next)->second) > address ? std::prev(next)
                                                                            : next;
}

uint64_t end_of_piece(const NamedPiece& piece) {
    return piece.function.end;
}

uint64_t end_of_range(const CodeRange& range) {
    return range.end;
}

std::optional<CodePiece> find_piece(const Target& target, const CodeRange& range, uint64_t pc) {
    if (range.heap != 0) {
        return find_jitted(target, range, pc);
    }
    return range.module != 0 ? find_precompiled(target, range, pc)
                             : stub_piece(range.start, range.end, "entry stub");
}

}  // namespace

KnownCode::Answer KnownCode::find(uint64_t pc, bool may_read) {
    const uint64_t event_ns = target_.memory.event_ns();
    const auto known = first_ending_after(pieces_, pc, end_of_piece);
    if (known != pieces_.end() && known->second.contains(pc) &&
        event_ns <= known->second.until_ns) {
        return event_ns >= known->second.from_ns ? Answer{&known->second}
                                                 : Answer{.ending = Ending::kMappingChanged};
    }
    if (!may_read || names_.is_full()) {
        return range_map_ != 0 ? Answer{.ending = Ending::kMappingChanged} : Answer{};
    }
    const std::optional<KnownRange> range = read_range(pc);
    if (!range) {
        const bool is_gone = known_range(pc) != nullptr;
        releases_heaps_ |= is_gone;
        return is_gone ? Answer{.ending = Ending::kMappingChanged} : Answer{};
    }
    const NamedPiece* piece = read_piece(*range, pc);
    if (piece && event_ns >= piece->from_ns) {
        return {piece};
    }
    if (range->is_collectible) {
        survey(*range);
    }
    const bool is_late = piece || range->is_collectible || find_range_map(target_) == 0;
    return {.ending = is_late ? Ending::kMappingChanged : Ending::kNoUnwindData};
}

bool KnownCode::has_range_map() {
    range_map_ = range_map_ != 0 ? range_map_ : find_range_map(target_);
    return range_map_ != 0;
}

const KnownCode::KnownRange* KnownCode::known_range(uint64_t pc) const {
    const auto known = first_ending_after(ranges_, pc, end_of_range);
    return known != ranges_.end() && known->first <= pc ? &known->second : nullptr;
}

std::optional<KnownCode::KnownRange> KnownCode::read_range(uint64_t pc) {
    if (const KnownRange* known = known_range(pc); known && !known->is_collectible) {
        return *known;
    }
    const std::optional<CodeRange> range =
        has_range_map() ? find_range(target_, range_map_, pc) : std::nullopt;
    if (!range) {
        return std::nullopt;
    }
    auto old = first_ending_after(ranges_, range->start, end_of_range);
    const auto after = ranges_.lower_bound(range->end);
    releases_heaps_ |= old != after && (!range->is_collectible || old->first != range->start);
    names_.charge(old == after ? kSmallEntryBytes : 0);
    ranges_.erase(old, after);
    const KnownRange known{*range, releases_heaps_ ? target_.memory.now_ns() : 0};
    return ranges_.emplace(range->start, known).first->second;
}

std::optional<Method> KnownCode::method_of(const CodePiece& piece, const CodeRange& range) {
    return piece.stub.empty() ? methods_.read(piece.method, !range.is_collectible)
                              : Method{.dynamic_name = std::string(piece.stub)};
}

const NamedPiece* KnownCode::read_piece(const KnownRange& range, uint64_t pc) {
    const uint64_t now_ns = target_.memory.now_ns();
    const std::optional<CodePiece> piece = find_piece(target_, range, pc);
    if (!piece) {
        return nullptr;
    }
    NamedPiece named{*piece};
    named.from_ns = range.from_ns;
    const std::optional<Method> method = method_of(*piece, range);
    if (range.is_collectible) {
        if (!method) {
            return nullptr;
        }
        named.from_ns = sight(*piece, *method);
        named.until_ns = now_ns;
    }
    const auto old = first_ending_after(pieces_, piece->function.start, end_of_piece);
    const auto after = pieces_.lower_bound(piece->function.end);
    if (method) {
        const bool is_stub = !piece->stub.empty() || method->is_stub();
        const bool is_same = range.is_collectible && old != after &&
                             old->second.entry == named.entry &&
                             old->second.from_ns == named.from_ns;
        named.kind = is_stub ? OwnFrame::Kind::kStub : OwnFrame::Kind::kMethod;
        named.name = is_same && old->second.name ? old->second.name : methods_.name(*method);
    }
    // It still leads to its caller, and a later event may have more luck with the name.
    named.until_ns = named.name ? named.until_ns : now_ns;
    names_.charge(old == after ? kPieceBytes : 0);
    pieces_.erase(old, after);
    return &pieces_.emplace(piece->function.start, std::move(named)).first->second;
}

uint64_t KnownCode::sight(const CodePiece& piece, const Method& method) {
    const uint64_t print = mix(method.print(), piece.method);
    const auto [known, is_new] = sightings_.try_emplace(piece.entry);
    if (is_new || known->second.print != print) {
        known.value() = {print, target_.memory.now_ns()};
    }
    names_.charge(is_new ? kSmallEntryBytes : 0);
    return known->second.first_ns;
}

void KnownCode::survey() {
    if (!has_range_map()) {
        return;
    }
    const uint64_t last_read = target_.memory.reads() + kMostSurveyReads;
    for (const CodeRange& range : list_collectible_ranges(target_, range_map_)) {
        if (target_.memory.reads() < last_read && read_range(range.start)) {
            survey(range);
        }
    }
}

// New methods come in batches, so where one is met the others are noted before their first events.
void KnownCode::survey(const CodeRange& range) {
    const auto [last, is_new] = surveyed_ns_.try_emplace(range.start);
    names_.charge(is_new ? kSmallEntryBytes : 0);
    if (range.heap == 0 || (!is_new && last->second > target_.memory.event_ns())) {
        return;
    }
    last.value() = target_.memory.now_ns();
    const uint64_t last_read = target_.memory.reads() + kMostSurveyReads;
    for (const uint64_t entry : list_entries(target_, range)) {
        if (sightings_.contains(entry) || target_.memory.reads() > last_read) {
            continue;
        }
        const std::optional<CodePiece> piece = read_jitted(target_, range, entry, entry);
        if (const std::optional<Method> method = piece ? method_of(*piece, range) : std::nullopt) {
            sight(*piece, *method);
        }
    }
}

void KnownCode::clear() {
    methods_.clear();
    ranges_.clear();
    pieces_.clear();
    sightings_ = {};
    surveyed_ns_ = {};
}

}  // namespace erecord::dotnet
