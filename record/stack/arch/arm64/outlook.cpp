#include "record/stack/arch/arm64/outlook.h"

#include <tsl/robin_set.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/arch/arm64/instructions.h"
#include "record/stack/unwind/registers.h"

namespace erecord::arm64 {
namespace {

using Kind = Instruction::Kind;

// What a register held at the start, plus an offset; or the word in memory there.
struct Value {
    uint8_t base = kNoRegister;
    bool is_loaded = false;
    int64_t offset = 0;

    bool is_address() const { return (base == kSp || base == kFp) && !is_loaded; }
    Value plus(int64_t more) const {
        return more == 0 ? *this : is_address() ? Value{base, false, offset + more} : Value{};
    }
    bool operator==(const Value&) const = default;
};

// One way through the code.
class Path {
public:
    explicit Path(uint64_t start) : pc(start) {}

    void run(const Instruction& instruction) {
        const Value address = get(instruction.base).plus(instruction.offset);
        const Value moved = get(instruction.base).plus(instruction.base_step);
        switch (instruction.kind) {
            case Kind::kAdd:
                set(instruction.first, address);
                break;
            case Kind::kLoad:
                set(instruction.first, load(address));
                set(instruction.second, load(address.plus(kWord)));
                break;
            case Kind::kStore:
                store(address, instruction.first);
                store(address.plus(kWord), instruction.second);
                break;
            case Kind::kCall:
                link_ = {};
                break;
            default:
                set(instruction.first, {});
                set(instruction.second, {});
                set(instruction.third, {});
        }
        if (instruction.base_step != 0) {
            set(instruction.base, moved);
        }
    }

    bool would_lose_link() const {
        return link_ == Value{kLink} && std::ranges::count(kept_, link_, &Kept::value) == 0;
    }
    bool has_popped_frame() const {
        return fp_.is_loaded && link_ == Value{fp_.base, true, fp_.offset + kWord};
    }

    // For a return from here.
    std::optional<Rule> to_rule() const {
        if (!sp_.is_address() || sp_.offset < 0) {
            return std::nullopt;
        }
        Rule rule = leaf_frame(sp_.offset);
        rule.cfa_register = sp_.base;
        rule.lost = ~register_bit(kFp);
        if (fp_ != Value{kFp} && !add_saved(rule, kFp, fp_)) {
            return std::nullopt;
        }
        if (link_ == Value{kLink}) {
            return rule;
        }
        rule.computed.clear();
        return add_saved(rule, kPc, link_) ? std::optional(rule) : std::nullopt;
    }

    uint64_t pc;

private:
    struct Kept {
        Value address;
        Value value;
    };

    bool add_saved(Rule& rule, uint8_t number, const Value& value) const {
        rule.saved.push_back({number, value.offset - sp_.offset});
        return value.is_loaded && value.base == sp_.base && value.offset < sp_.offset;
    }

    Value get(uint8_t number) const {
        return number == kSp ? sp_ : number == kFp ? fp_ : number == kLink ? link_ : Value{};
    }

    void set(uint8_t number, const Value& value) {
        if (number >= kFp && number <= kSp) {
            (number == kSp ? sp_ : number == kFp ? fp_ : link_) = value;
        }
    }

    // A function that is reached by a tail call saves them anew, over the words that were popped.
    void store(const Value& address, uint8_t number) {
        if (number == kFp || number == kLink) {
            kept_.push_back({address, get(number)});
        }
    }

    Value load(const Value& address) const {
        const auto kept = std::ranges::find(kept_.rbegin(), kept_.rend(), address, &Kept::address);
        if (!address.is_address()) {
            return {};
        }
        const bool is_below_stack = address.base == kSp && address.offset < 0;
        return kept != kept_.rend() ? kept->value
               : is_below_stack     ? Value{}
                                    : Value{address.base, true, address.offset};
    }

    Value sp_{kSp}, fp_{kFp}, link_{kLink};
    std::vector<Kept> kept_;
};

bool leaves_function(const CodeReader& code, const Path& path, const Instruction& instruction) {
    return instruction.base == kLink ||
           (instruction.kind == Kind::kJump &&
            (path.has_popped_frame() ||
             ends_stub(word_of(code(path.pc - kInstructionBytes)), instruction)));
}

}  // namespace

Outlook look_ahead(const CodeReader& code, uint64_t pc, size_t most_instructions) {
    Outlook outlook;
    tsl::robin_set<uint64_t> seen;
    // By turns, so that the nearest return is found whichever way it lies.
    for (std::deque<Path> paths{Path(pc)}; !paths.empty() && seen.size() < most_instructions;) {
        Path path = std::move(paths.front());
        paths.pop_front();
        if (!seen.insert(path.pc).second) {
            continue;
        }
        const Instruction instruction = Instruction::decode(word_of(code(path.pc)));
        const Kind kind = instruction.kind;
        const bool is_direct = instruction.base == kNoRegister;
        if (kind == Kind::kReturn || (kind == Kind::kJump && !is_direct)) {
            const auto rule =
                leaves_function(code, path, instruction) ? path.to_rule() : std::nullopt;
            if (rule && outlook.rule && rule != outlook.rule) {
                return {};
            }
            outlook.rule = rule ? rule : outlook.rule;
            continue;
        }
        outlook.has_frame |= kind == Kind::kCall && path.would_lose_link();
        path.run(instruction);
        if (kind == Kind::kJump || kind == Kind::kBranch) {
            paths.emplace_back(path).pc += instruction.offset;
        }
        if (kind != Kind::kJump && kind != Kind::kTrap) {
            paths.emplace_back(path).pc += kInstructionBytes;
        }
    }
    return outlook;
}

}  // namespace erecord::arm64
