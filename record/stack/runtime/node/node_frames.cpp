#include <elf.h>

#include <bit>
#include <vector>

#include "format/base/byte_reader.h"
#include "record/process/binary.h"
#include "record/stack/runtime/node/code_finder.h"
#include "record/stack/runtime/node/isolates.h"
#include "record/stack/runtime/node/node_build.h"
#include "record/stack/runtime/node/script_code.h"
#include "record/stack/runtime/node/stack_frame.h"

namespace erecord::node {
namespace {

using Hints = KnownCode::Hints;
using Role = Builtin::Role;
using Kind = OwnFrame::Kind;

constexpr uint64_t kMostPrologueBytes = 256;
constexpr size_t kMostVersionBytes = 64;

class Node final : public Instance {
public:
    Node(const NodeBuild& build, const InstanceContext& context)
        : build_(build),
          version_(build.version),
          port_(build.port),
          context_(context),
          names_(context.names),
          isolates_(build, context_),
          trimming_(names_.on_trim([this] {
              isolates_.forget_names();
              builtin_names_.clear();
          })) {}

    // Node notes its version as it starts, so that is asked ever less often until it has.
    void amend(ecap::RuntimeUse& use) override {
        use.is_supported = !isolates_.has_given_up();
        if (build_.metadata == 0 || has_version_ || !std::has_single_bit(++events_)) {
            return;
        }
        TargetMemory& memory = context_.memory;
        const auto place = memory.load<text_place>(context_.load_bias + build_.metadata);
        const auto version = place ? memory.bytes(*place, kMostVersionBytes) : std::nullopt;
        if (version && version->starts_with(std::to_string(version_.node) + ".")) {
            use.version = *version;
            has_version_ = true;
        }
    }

    std::optional<OwnFrame> step(const UserFrame& frame, CodeView& code, Cursor& cursor) override {
        const bool is_in_file = build_.text.contains(frame.address - context_.load_bias);
        const bool is_jit = frame.mapping->binary->is_anonymous() && !is_in_file;
        if (!is_jit && !is_in_file && frame.mapping->binary->description().path != context_.path) {
            return std::nullopt;
        }
        Isolate* isolate = isolates_.find(code, cursor);
        const std::optional<uint32_t> builtin = isolates_.find_builtin(frame);
        if (!builtin && (!is_jit || !isolate)) {
            return std::nullopt;
        }
        const Handler callee = std::exchange(handler_, {});
        Step step{frame, code, cursor, isolate,
                  callee.event_ns == context_.memory.event_ns() && callee.frame == cursor.bp()
                      ? &callee
                      : nullptr};
        const std::optional<OwnFrame> own =
            builtin ? step_through_builtin(step, *builtin) : step_through_jit_code(step);
        if (own && !own->name && !code.has_ended()) {
            context_.memory.note_lateness();
        }
        return own;
    }

private:
    // Of the last step, for the interpreted frame that comes next.
    struct Handler {
        uint64_t event_ns = 0;
        uint64_t frame = 0;
        uint8_t opcode = 0;
        // What may be the offset of its bytecode, where it was interrupted.
        std::optional<uint64_t> in_register;
        // Only then does it store that in the interpreted frame.
        bool calls = false;
    };

    struct Step {
        const UserFrame& frame;
        CodeView& code;
        Cursor& cursor;
        Isolate* isolate;
        const Handler* handler;
    };

    OwnFrame step_through_builtin(const Step& step, uint32_t number) {
        const Builtin& builtin = build_.tables.builtins[number];
        OwnFrame own{Kind::kStub, name_builtin(number)};
        if (builtin.role == Role::kDeoptimizer) {
            own.ending = Ending::kStackSwitch;
            return own;
        }
        const LeafFrame leaf =
            builtin.role == Role::kFramelessCall
                ? port_.examine_leaf(step.code, step.cursor, LeafPlace::kInPrologue)
                : examine(step, LeafPlace::kInBuiltin);
        if (leaf.state == LeafFrame::State::kFramed) {
            own = name_builtin_frame(step, number).value_or(own);
        }
        const auto in_register = step.cursor.registers.get(port_.bytecode_offset_register);
        const bool is_leaf = step.cursor.pc_is_exact;
        own.ending = go_to_caller(step, leaf);
        if (builtin.role == Role::kHandler) {
            handler_ = {context_.memory.event_ns(), step.cursor.bp(), builtin.opcode,
                        is_leaf ? in_register : std::nullopt,
                        leaf.state == LeafFrame::State::kFramed};
        }
        return own;
    }

    // Empty where it is no function's.
    std::optional<OwnFrame> name_builtin_frame(const Step& step, uint32_t number) {
        const StackFrame frame(step.cursor);
        const Role role = build_.tables.builtins[number].role;
        if (role == Role::kInterpreter || role == Role::kBaselineExit) {
            return name_interpreted(step, role == Role::kInterpreter);
        }
        const bool is_exit = frame.has_type(version_.frames.builtin_exit);
        const Tagged closure = is_exit                 ? frame.exit_closure()
                               : frame.runs_function() ? frame.closure()
                                                       : 0;
        if (!is_object(closure) || !step.isolate) {
            return std::nullopt;
        }
        KnownCode::Entry* entry = step.isolate->code.find(closure, [&](Objects& objects, Hints) {
            return look_at_builtin_function(objects, closure,
                                            is_exit ? std::nullopt : std::optional(number), names_);
        });
        return entry && entry->body.kind != Body::Kind::kStub
                   ? std::optional(OwnFrame{.name = entry->body.name_site(0, names_)})
                   : std::nullopt;
    }

    // Empty while the frame is being made.
    std::optional<OwnFrame> name_interpreted(const Step& step, bool has_offset) {
        const StackFrame frame(step.cursor);
        const Tagged bytecode = frame.bytecode();
        if (!frame.runs_function() || !is_object(bytecode)) {
            return std::nullopt;
        }
        const auto look = [&](Objects& objects, Hints hints) {
            return finder_for(step).look_at_bytecode(objects, bytecode, hints.own);
        };
        KnownCode::Entry* entry = step.isolate ? step.isolate->code.find(bytecode, look) : nullptr;
        if (!entry || entry->start != bytecode) {
            return OwnFrame{};
        }
        Body& body = entry->body;
        const std::optional<uint32_t> offset =
            has_offset ? find_offset(step, body.bytecode) : std::nullopt;
        return OwnFrame{.name = offset ? body.name_at(*offset, names_) : body.name_site(0, names_)};
    }

    // A handler keeps the offset in a register, which it moves on or uses for other things. So an
    // offset counts only if that handler's bytecode is there.
    std::optional<uint32_t> find_offset(const Step& step, std::string_view bytecode) const {
        const int64_t header_bytes = version_.bytecode_header_bytes - 1;
        const uint64_t stored = StackFrame(step.cursor).bytecode_offset() - header_bytes;
        if (!step.handler) {
            return stored < bytecode.size() ? std::optional(stored) : std::nullopt;
        }
        const Handler& handler = *step.handler;
        const uint64_t running = handler.in_register.value_or(0) - header_bytes;
        const char opcode[] = {static_cast<char>(handler.opcode)};
        for (const uint64_t offset : {running, running - build_.tables.sizes.of_first({opcode, 1}),
                                      handler.calls ? stored : UINT64_MAX}) {
            if (BytecodeSizes::opens_with(ecap::slice(bytecode, offset), handler.opcode)) {
                return offset;
            }
        }
        return std::nullopt;
    }

    // Empty for the code of another JIT.
    std::optional<OwnFrame> step_through_jit_code(const Step& step) {
        const StackFrame frame(step.cursor);
        if (!step.cursor.pc_is_exact && frame.has_type(version_.frames.wasm_to_js)) {
            return OwnFrame{Kind::kStub, names_.intern({"WasmToJS"}), go_to_caller(step, {})};
        }
        Isolate& isolate = *step.isolate;
        bool is_absent = false;
        KnownCode::Entry* entry =
            isolate.code.find(step.frame.address, [&](Objects& objects, Hints hints) {
                Sighting sighting = finder_for(step).look_at_jit_code(objects, step.frame, hints);
                is_absent = sighting.result == Sighting::Result::kNothing;
                return sighting;
            });
        // Nothing is left either where the heap has ended meanwhile.
        if (!entry && is_absent && !isolate.wasm.has_modules() && isolate.collections.look()) {
            if (const auto phases = isolate.collections.at_event();
                phases && isolate.code.is_sure(*phases)) {
                return std::nullopt;
            }
        }
        const LeafFrame leaf = examine(step, entry ? place_in(step, *entry) : LeafPlace::kAnywhere);
        OwnFrame own;
        if (entry) {
            const bool is_stub = entry->body.kind == Body::Kind::kStub;
            const bool has_place =
                entry->body.kind != Body::Kind::kWasm || !step.cursor.pc_is_exact;
            own = {is_stub ? Kind::kStub : Kind::kMethod,
                   has_place ? entry->body.name_at(step.frame.address - entry->start, names_)
                             : entry->body.name_site(0, names_)};
            // Under --interpreted-frames-native-stack each function has a copy of the interpreter.
            if (is_stub && leaf.state == LeafFrame::State::kFramed) {
                own = name_interpreted(step, true).value_or(own);
            }
        }
        const bool is_pattern = entry && entry->body.kind == Body::Kind::kRegExp;
        own.ending =
            go_to_caller(step, leaf, is_pattern ? SavingFrame::kPattern : SavingFrame::kNone);
        return own;
    }

    CodeFinder finder_for(const Step& step) const {
        return {build_, names_, *step.isolate, step.cursor};
    }

    LeafPlace place_in(const Step& step, KnownCode::Entry& entry) const {
        const uint64_t offset = step.frame.address - entry.start;
        if (entry.body.kind == Body::Kind::kRegExp) {
            return offset == 0 ? LeafPlace::kAnywhere : LeafPlace::kPastPrologue;
        }
        if (step.cursor.pc_is_exact && offset < kMostPrologueBytes) {
            std::optional<uint32_t>& bytes = entry.body.prologue_bytes;
            bytes = bytes ? *bytes : port_.measure_prologue(step.code, entry.start);
            if (offset < *bytes) {
                return LeafPlace::kInPrologue;
            }
        }
        return entry.body.kind == Body::Kind::kScript ? LeafPlace::kPastPrologue
                                                      : LeafPlace::kAnywhere;
    }

    LeafFrame examine(const Step& step, LeafPlace place) const {
        return step.cursor.pc_is_exact ? port_.examine_leaf(step.code, step.cursor, place)
                                       : LeafFrame{};
    }

    std::optional<Ending> go_to_caller(const Step& step, const LeafFrame& leaf,
                                       SavingFrame saving = SavingFrame::kNone) const {
        Cursor& cursor = step.cursor;
        const std::optional<uint64_t> root = cursor.registers.get(port_.root_register);
        const uint64_t bp = cursor.bp();
        const StackFrame frame(cursor);
        uint64_t pc = leaf.pc;
        uint64_t sp = leaf.sp;
        std::optional<uint64_t> link = bp;
        if (leaf.state == LeafFrame::State::kFrameless) {
            saving = SavingFrame::kNone;
        } else if (leaf.state == LeafFrame::State::kLost || bp < cursor.sp()) {
            return Ending::kBadFrame;
        } else if (const std::optional<uint64_t> word = cursor.stack.read(bp + kWord)) {
            pc = *word;
            sp = bp + 2 * kWord;
            link = cursor.stack.read(bp);
            if (frame.has_type(StackFrame::kCallEntry) ||
                frame.has_type(StackFrame::kConstructEntry)) {
                saving = SavingFrame::kEntry;
            }
        } else {
            return Ending::kStackNotCopied;
        }
        if (!port_.return_to(step.code, cursor, pc, sp, link)) {
            return Ending::kBadFrame;
        }
        cursor.registers.set(port_.root_register, root);
        if (saving != SavingFrame::kNone) {
            port_.restore_saved(saving, bp, cursor);
        }
        return std::nullopt;
    }

    // As the file's symbols have it, where it has them.
    const NamedFrame* name_builtin(uint32_t number) {
        builtin_names_.resize(build_.tables.builtins.size());
        const NamedFrame*& name = builtin_names_[number];
        return name ? name
                    : name = names_.intern({"Builtins_" + build_.tables.builtins[number].name});
    }

    const NodeBuild& build_;
    const Version& version_;
    const Port& port_;
    InstanceContext context_;
    NameCache& names_;
    Isolates isolates_;
    std::vector<const NamedFrame*> builtin_names_;
    Handler handler_;
    uint64_t events_ = 0;
    bool has_version_ = false;
    NameCache::Subscription trimming_;
};

}  // namespace

std::unique_ptr<Instance> NodeBuild::attach(const InstanceContext& context) const {
    // V8 maps its builtins a second time, and that mapping may be met first.
    const uint64_t start = context.load_bias + file_start;
    const std::string magic = context.is_forked ? ELFMAG : context.memory.read(start, SELFMAG);
    if (magic.empty() ? context.memory.is_unmapped(start) : magic != ELFMAG) {
        return nullptr;
    }
    return std::make_unique<Node>(*this, context);
}

}  // namespace erecord::node
