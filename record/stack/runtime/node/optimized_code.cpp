#include "record/stack/runtime/node/optimized_code.h"

#include <algorithm>
#include <map>
#include <vector>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/node/body_maker.h"
#include "record/stack/runtime/node/positions.h"
#include "record/stack/runtime/node/translations.h"

namespace erecord::node {
namespace {

constexpr Tagged kWeakBit = 2;
constexpr size_t kInliningBytes = 16;
constexpr size_t kMostTranslationSteps = 1 << 20;

// Indexes in deoptimization data. Where it has protected literals, those take the place of the
// others, and the rest move up by one.
enum Field : size_t {
    kTranslations = 0,
    kLiterals = 2,
    kOptimizationId = 5,
    kOwnFunction,
    kInlinings,
    kFirstEntry = 11,
};
// An entry tells of one exit.
enum EntryField : size_t { kEntryTranslation = 1, kEntryExit, kEntryFields };

struct Call {
    uint32_t end = 0;
    uint32_t entry = 0;
    // Deoptimizing the function makes the call return there, at the end of the code. 0 for none.
    uint32_t exit = 0;
};

// Each site holds from its offset until the next.
using Places = std::map<uint64_t, uint32_t>;

uint32_t site_at(const Places& places, uint64_t offset) {
    const auto next = places.upper_bound(offset);
    return next != places.begin() ? std::prev(next)->second : 0;
}

void set_byte(Places& places, uint64_t offset, uint32_t site) {
    places.try_emplace(offset + 1, site_at(places, offset + 1));
    places[offset] = site;
}

class OptimizedCode {
public:
    OptimizedCode(Objects& objects, const HeapCode& code, Functions& functions, NameCache& names,
                  const Port& port)
        : objects_(objects),
          version_(objects.version),
          code_(code),
          data_(objects.field(code.object, version_.code.origin)),
          functions_(functions),
          names_(names),
          port_(port) {}

    Tagged field(size_t index) const {
        return objects_.element(data_,
                                index + (index >= kLiterals && version_.has_protected_literals));
    }

    std::optional<Body> read() {
        const Tagged own = field(kOwnFunction);
        const std::optional<Function> function = functions_.read(
            objects_, version_.has_protected_literals ? objects_.field(own, kWord) : own);
        if (!function) {
            return std::nullopt;
        }
        BodyMaker maker(function->name);
        // Before Node 24, Maglev runs only where it is asked for, and its tables are others.
        const bool is_maglev = code_.kind == HeapCode::Kind::kMaglev;
        if (is_maglev && !version_.has_protected_literals) {
            return maker.finish();
        }
        const std::optional<std::vector<Call>> calls = read_calls(is_maglev);
        std::optional<Places> places = !calls      ? std::nullopt
                                       : is_maglev ? place_maglev(maker, *function, *calls)
                                                   : place_by_table(maker, *function, *calls);
        if (!places) {
            return std::nullopt;
        }
        for (const Call& call : *calls) {
            if (call.exit != 0) {
                set_byte(*places, call.exit - 1, site_at(*places, call.end - 1));
            }
        }
        for (const auto& [offset, site] : *places) {
            maker.place(offset, site);
        }
        return maker.finish();
    }

private:
    // From its table of safepoints, which follows its instructions.
    std::optional<std::vector<Call>> read_calls(bool is_maglev) const {
        const uint64_t head = code_.start + code_.size + version_.code.safepoint_count;
        const uint64_t count = objects_.number(head, 4);
        const uint64_t shape = objects_.number(head + 4, 4);
        const size_t other_bytes = (shape >> 1 & 7) + is_maglev;
        const size_t offset_bytes = shape >> 4 & 7;
        const bool has_exits = shape & 1;
        const size_t entry_bytes = has_exits ? shape >> 7 & 7 : 0;
        const size_t exit_bytes = has_exits ? offset_bytes : 0;
        const uint64_t bytes = count * (offset_bytes + entry_bytes + exit_bytes + other_bytes);
        const std::string table = objects_.memory.read(
            head + (is_maglev ? 12 : 8), std::min<uint64_t>(bytes, TargetMemory::kMostTableBytes));
        if (table.size() != bytes) {
            return std::nullopt;
        }
        std::vector<Call> calls;
        for (ecap::ByteReader reader(table); !reader.at_end(); reader.skip(other_bytes)) {
            const auto end = static_cast<uint32_t>(reader.sized(offset_bytes));
            // Both are one more, so that 0 is none.
            const auto entry = static_cast<uint32_t>(reader.sized(entry_bytes));
            const auto exit = static_cast<uint32_t>(reader.sized(exit_bytes));
            calls.push_back(entry != 0 && exit != 0 ? Call{end, entry - 1, exit - 1} : Call{end});
        }
        return calls;
    }

    Tagged literal(uint32_t index) const {
        return objects_.element(field(kLiterals), index) & ~kWeakBit;
    }

    std::optional<Places> place_by_table(BodyMaker& maker, const Function& own,
                                         const std::vector<Call>& calls) const {
        struct Inlined {
            Function function;
            uint32_t caller = 0;
        };
        std::vector<Inlined> inlined{{own}};
        const auto site_of = [&](Position position) -> std::optional<uint32_t> {
            if (position.inlining() >= inlined.size()) {
                return std::nullopt;
            }
            const auto& [function, caller] = inlined[position.inlining()];
            return maker.site(function.name, function.script->line_of(position.in_script()),
                              caller);
        };
        const std::optional<std::string> inlinings = objects_.bytes_of(field(kInlinings));
        const auto rows =
            read_positions(objects_, objects_.field(code_.object, version_.code.positions));
        if (!inlinings || !rows) {
            return std::nullopt;
        }
        for (size_t at = 0; at < inlinings->size(); at += kInliningBytes) {
            ecap::ByteReader reader(*inlinings, at);
            const std::optional<uint32_t> caller = site_of({reader.u64()});
            const auto index = reader.read<int32_t>();
            const auto callee = index < 0 ? own : functions_.read(objects_, literal(index));
            if (!callee || !caller) {
                return std::nullopt;
            }
            inlined.push_back({*callee, code_.kind == HeapCode::Kind::kMaglev
                                            ? maker.known_call(*caller, callee->name)
                                            : *caller});
        }
        Places places;
        for (const auto& [offset, position] : *rows) {
            const std::optional<uint32_t> site = site_of(position);
            if (!site) {
                return std::nullopt;
            }
            places[offset] = *site;
        }
        // The slow paths of write barriers and the like follow, and have no rows.
        if (!places.empty()) {
            places[std::max<uint64_t>(places.rbegin()->first,
                                      calls.empty() ? 0 : calls.back().end)] = 0;
        }
        return places;
    }

    // Its table is empty in Node 24, and has some inlined calls at wrong lines in 26. So what it
    // would deoptimize to comes first.
    std::optional<Places> place_maglev(BodyMaker& maker, const Function& own,
                                       const std::vector<Call>& calls) {
        const std::optional<Places> by_exits = place_by_exits(maker, calls);
        maker.note_known_calls();
        std::optional<Places> places = by_exits ? place_by_table(maker, own, calls) : std::nullopt;
        if (!places || places->empty()) {
            return places ? by_exits : std::nullopt;
        }
        for (const Call& call : calls) {
            if (call.exit != 0) {
                set_byte(*places, call.end - 1, site_at(*by_exits, call.end - 1));
            }
        }
        return places;
    }

    // An exit is exact at a call. At a check it has the right function, but may go back some lines.
    // The code between two of those gets what they have in common.
    std::optional<Places> place_by_exits(BodyMaker& maker, const std::vector<Call>& calls) {
        const std::optional<std::string> translations = objects_.bytes_of(field(kTranslations));
        const std::string instructions = objects_.memory.read(
            code_.start, std::min<uint64_t>(code_.size, TargetMemory::kMostTableBytes));
        if (!translations || instructions.size() != code_.size) {
            return std::nullopt;
        }
        std::map<uint64_t, uint32_t> entries_by_exit;
        for (uint32_t entry = 0; entry < TargetMemory::kMostTableBytes / kWord; ++entry) {
            const Tagged exit = field(kFirstEntry + entry * kEntryFields + kEntryExit);
            if (exit == 0) {
                break;
            }
            entries_by_exit[integer_of(exit)] = entry;
        }
        std::map<uint64_t, Call> entries_by_end;
        for (const auto& [end, target] : port_.find_far_jumps(instructions)) {
            if (const auto exit = entries_by_exit.find(target); exit != entries_by_exit.end()) {
                entries_by_end[end] = {.entry = exit->second};
            }
        }
        for (const Call& call : calls) {
            if (call.exit != 0) {
                entries_by_end[call.end] = call;
            }
        }
        std::map<uint32_t, std::optional<uint32_t>> sites;
        Places places;
        uint64_t start = 0;
        uint32_t before = 0;
        for (const auto& [end, call] : entries_by_end) {
            const auto [known, is_new] = sites.try_emplace(call.entry);
            const std::optional<uint32_t> found =
                is_new ? known->second = site_of_entry(maker, *translations, call.entry)
                       : known->second;
            if (!found) {
                return std::nullopt;
            }
            const uint32_t site = call.exit != 0 ? *found : maker.without_line(*found);
            places[start] = maker.common_site(before, site);
            places[end - 1] = site;
            start = end;
            before = site;
        }
        places[start] = 0;
        return places;
    }

    std::optional<uint32_t> site_of_entry(BodyMaker& maker, std::string_view translations,
                                          uint32_t entry) {
        const auto frames = read_translation(
            translations, integer_of(field(kFirstEntry + entry * kEntryFields + kEntryTranslation)),
            steps_left_);
        if (!frames) {
            return std::nullopt;
        }
        std::optional<uint32_t> site = 0;
        for (const TranslatedFrame& frame : *frames) {
            site = site ? add_frame(maker, frame, *site) : site;
        }
        return site;
    }

    std::optional<uint32_t> add_frame(BodyMaker& maker, const TranslatedFrame& frame,
                                      uint32_t caller) {
        if (!frame.bytecode) {
            const std::optional<std::string> name =
                names_.is_full() ? std::nullopt
                                 : Functions::name_of(objects_, literal(frame.function));
            return !name           ? std::nullopt
                   : name->empty() ? caller
                                   : maker.site(names_.intern({*name}), 0, caller);
        }
        auto known = inlined_.find(*frame.bytecode);
        if (known == inlined_.end()) {
            const std::optional<Function> function =
                functions_.read(objects_, literal(frame.function));
            if (!function) {
                return std::nullopt;
            }
            const Tagged bytecode =
                objects_.element(objects_.element(data_, kLiterals), *frame.bytecode);
            known = inlined_
                        .try_emplace(*frame.bytecode, function->name,
                                     read_lines(objects_, bytecode, *function->script))
                        .first;
        }
        const auto& [name, lines] = known->second;
        return maker.site(name, lines.find(frame.offset), caller);
    }

    Objects& objects_;
    const Version& version_;
    HeapCode code_;
    Tagged data_;
    Functions& functions_;
    NameCache& names_;
    const Port& port_;
    size_t steps_left_ = kMostTranslationSteps;
    // By the index of their bytecode.
    std::map<uint32_t, std::pair<const NamedFrame*, CodeLines>> inlined_;
};

}  // namespace

Sighting look_at_optimized(Objects& objects, const HeapCode& code, Functions& functions,
                           NameCache& names, const Port& port) {
    OptimizedCode optimized(objects, code, functions, names, port);
    if (!is_object(optimized.field(kOwnFunction))) {
        return {};
    }
    return {.result = Sighting::Result::kFound,
            .identity = {Sighting::What::kOptimized, optimized.field(kOptimizationId)},
            .read = [optimized]() mutable { return optimized.read(); }};
}

}  // namespace erecord::node
