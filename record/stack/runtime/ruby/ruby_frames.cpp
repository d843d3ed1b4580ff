#include <tsl/robin_map.h>

#include <algorithm>
#include <array>

#include "record/model/frame.h"
#include "record/model/kernel_walker.h"
#include "record/stack/runtime/code_lines.h"
#include "record/stack/runtime/frame_words.h"
#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/ruby/ruby_build.h"
#include "record/stack/runtime/ruby/ruby_layout.h"
#include "record/stack/runtime/ruby/ruby_lines.h"
#include "record/stack/runtime/ruby/ruby_objects.h"
#include "record/stack/runtime/ruby/ruby_versions.h"
#include "record/stack/runtime/ruby/yjit_frames.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord {
namespace {

constexpr size_t kWord = sizeof(uint64_t);
constexpr uint64_t kDefinitionOriginalId = 32;
// A process that is sampled less is not worth the search for its collector.
constexpr uint64_t kFramesBeforeSearch = 500;
constexpr size_t kMostQualifiers = 1024;
// In place of a frame's first word, which it cannot be.
constexpr uint64_t kDisguiseKey = FRAME_IS_RESCUE << 1;
constexpr std::array<std::string_view, 4> kRewrittenForYjit{"Array#each", "Array#map",
                                                            "Array#select", "Integer#downto"};

class Ruby final : public Interpreter {
public:
    Ruby(const RubyBuild& build, const InstanceContext& context)
        : build_(build),
          serial_(context.serial),
          family_(context.family),
          version_(build.version),
          layout_(build.layout),
          memory_(context.memory),
          names_(context.names),
          objects_(build, context),
          yjit_(build, context) {
        layout_.zjit_entry += layout_.zjit_entry != 0 ? context.load_bias : 0;
    }

    void describe(WalkPlan& plan) const override { plan.interpreter_layout.assign(layout_); }
    const LoopCode& loop_code() const override { return build_.loops; }

    RuleSpan find_rule(const UserFrame& frame, CodeView& code, const Cursor& cursor) override {
        return yjit_.find_rule(frame, code, cursor);
    }

    // A process that has not collected yet cannot be told by its counts, so the search is repeated.
    bool take_news() override {
        if (layout_.collector_counts != 0 || frames_named_ < next_search_) {
            return false;
        }
        next_search_ = 2 * frames_named_;
        layout_.collector_counts = objects_.find_collector_counts();
        return layout_.collector_counts != 0;
    }

    // From the root, since a frame may take its place in the source from its caller.
    void name_frames(std::span<const uint64_t> words, bool is_in_jit_code,
                     InterpretedStack& stack) override {
        const size_t count = words.size() / WORDS_PER_RUBY_FRAME;
        stack.frames.resize(count);
        frames_named_ += count;
        stack.hides_compiled_code = yjit_.are_nameless();
        const NamedFrame* caller = nullptr;
        bool is_inside_builtin = false;
        for (size_t depth = count; depth-- > 0;) {
            const auto own = words.subspan(depth * WORDS_PER_RUBY_FRAME);
            FrameWords frame{own[0], own[1]};
            const bool is_native = frame.address() == 0;
            if (depth == 0) {
                stack.may_have_idle_loop = frame.has(FRAME_MAY_HAVE_IDLE_LOOP);
                stack.leaf_may_await_loop = frame.has(FRAME_IS_ENTRY) && may_be_new(frame);
                // YJIT stores the position only before some calls. It may be an earlier frame's.
                frame.place |= is_in_jit_code ? NO_POSITION : 0;
            }
            const NamedFrame* named = is_native ? name_native(own[2], caller) : name(frame, own[2]);
            // An extension is set up under a frame that never starts, and that no loop runs.
            const bool is_entry =
                frame.has(FRAME_IS_ENTRY) && (depth == 0 || frame.position() != 0);
            const bool is_builtin = !is_native && named && is_disguised(named->first);
            if (is_inside_builtin && (is_native || is_builtin)) {
                stack.frames[depth] = {nullptr, is_entry};
                continue;
            }
            is_inside_builtin = is_builtin && version_.disguised == RubyBuiltins::kAll;
            if (is_builtin && caller) {
                named = at_place_of(*caller, *named);
            } else if (named && caller && version_.folds_rescue && frame.has(FRAME_IS_RESCUE)) {
                named = with_line_of(*named, *caller);
                stack.frames[depth + 1].name = nullptr;
            }
            caller = named ? named : names_.intern({.function = "[unknown Ruby code]"});
            stack.frames[depth] = {caller, is_entry};
        }
    }

private:
    struct Qualifier {
        // When its reading began.
        uint64_t from_ns = 0;
        std::string text;
    };

    const Code* find_code(const FrameWords& frame) {
        return names_.code(frame.code_key(frame.has(FRAME_TEXT_UNREAD) ? serial_ : family_),
                           [&] { return read_code(frame); });
    }

    bool may_be_new(const FrameWords& frame) {
        const Code* code = find_code(frame);
        return !code || frame.position() <= code->last_start;
    }

    const NamedFrame* name(const FrameWords& frame, uint64_t method_word) {
        return names_.frame(
            {serial_, frame.code, frame.place, method_word}, [&]() -> const NamedFrame* {
                const Code* code = find_code(frame);
                if (!code) {
                    return nullptr;
                }
                // The program counter has moved on to the next instruction.
                FrameName name{.function = code->name,
                               .file = code->file,
                               .start_line = code->first_line,
                               .line = code->lines.find(std::max(frame.position(), 1U) - 1)};
                const Code* method = find_method(method_word, false);
                if (method_word && !method && memory_.is_cut_off()) {
                    return nullptr;
                }
                if (method && code->class_place != std::string::npos) {
                    name.function.insert(code->class_place, method->name);
                }
                return names_.intern(std::move(name));
            });
    }

    const NamedFrame* name_native(uint64_t method_word, const NamedFrame* caller) {
        const NameCache::Key key{serial_, 0, caller ? caller->second : 0, method_word};
        return names_.frame(key, [&]() -> const NamedFrame* {
            const Code* method = find_method(method_word, true);
            if (!method) {
                return nullptr;
            }
            return names_.intern({.function = method->name,
                                  .file = caller ? caller->first.file : "",
                                  .line = caller ? caller->first.line : 0});
        });
    }

    bool is_disguised(const FrameName& name) const {
        return version_.disguised != RubyBuiltins::kNone && name.file.starts_with("<internal:") &&
               (version_.disguised == RubyBuiltins::kAll ||
                std::ranges::count(kRewrittenForYjit, name.function) != 0);
    }

    const NamedFrame* at_place_of(const NamedFrame& caller, const NamedFrame& builtin) {
        return names_.frame({serial_, kDisguiseKey, builtin.second, caller.second}, [&] {
            return names_.intern({.function = builtin.first.function,
                                  .file = caller.first.file,
                                  .line = caller.first.line});
        });
    }

    const NamedFrame* with_line_of(const NamedFrame& clause, const NamedFrame& method) {
        return names_.frame({serial_, FRAME_IS_RESCUE, clause.second, method.second}, [&] {
            FrameName name = method.first;
            name.line = clause.first.line;
            return names_.intern(std::move(name));
        });
    }

    // Its name is the class's part, such as "Cart#", and then its own if that is asked for.
    const Code* find_method(uint64_t word, bool with_name) {
        return word ? names_.code({serial_, 0, with_name ? 1U : 0U, word},
                                  [&] { return read_method(word, with_name); })
                    : nullptr;
    }

    std::optional<Object> read_method_entry(uint64_t word) {
        const auto entry = memory_.object(ADDRESS_OF(word), METHOD_WORDS * kWord);
        return entry && RUBY_MEMO_TYPE((*entry)[0]) == RUBY_METHOD_ENTRY &&
                       ruby_method_word(ADDRESS_OF(word), entry->data()) == word
                   ? entry
                   : std::nullopt;
    }

    std::optional<Code> read_method(uint64_t word, bool with_name) {
        const auto entry = read_method_entry(word);
        if (!entry) {
            return std::nullopt;
        }
        const uint64_t owner = (*entry)[METHOD_OWNER];
        const auto known = qualifiers_.find(owner);
        // The entry has kept its owner alive from the event until now, so what was read at that
        // address in between was of the same class.
        const bool is_known =
            known != qualifiers_.end() && known->second.from_ns >= memory_.event_ns();
        if (is_known && !with_name) {
            return Code{.name = known->second.text};
        }
        Qualifier qualifier{memory_.now_ns(), objects_.qualifier(owner)};
        const auto name = with_name ? objects_.name_of_id(memory_.word((*entry)[METHOD_DEFINITION] +
                                                                       kDefinitionOriginalId))
                                    : "";
        // The process ran on while we read.
        if (!name || !read_method_entry(word)) {
            return std::nullopt;
        }
        if (qualifiers_.size() >= kMostQualifiers) {
            qualifiers_.clear();
        }
        if (!memory_.is_cut_off()) {
            qualifiers_[owner] = qualifier;
        }
        return Code{.name = qualifier.text + *name};
    }

    std::optional<Code> read_code(const FrameWords& frame) {
        const auto body = memory_.object(frame.address(), RUBY_BODY_BYTES);
        if (!body) {
            return std::nullopt;
        }
        const uint64_t reads = memory_.reads();
        auto label = objects_.text((*body)[BODY_LABEL]);
        auto path = objects_.text((*body)[BODY_PATH]);
        const uint64_t print = print_of_ruby_body(&version_.layout, body->data());
        if (!label || !path || !frame.matches(print, *label, *path)) {
            return std::nullopt;
        }
        const int32_t first_line =
            static_cast<int32_t>((*body)[BODY_LINE]) >> (version_.first_line_is_tagged ? 1 : 0);
        Code code{std::move(*label), std::move(*path),
                  static_cast<uint32_t>(std::max(first_line, 0)), read_lines(*body)};
        if (RUBY_BODY_OPTIONAL_ARGUMENTS(*body) != 0) {
            code.last_start = memory_.word(ruby_last_start(body->data()));
        }
        // As in "block in total", whose base label is "total".
        const auto base = (*body)[BODY_BASE_LABEL] == (*body)[BODY_LABEL]
                              ? code.name
                              : objects_.text((*body)[BODY_BASE_LABEL]);
        if (base && code.name.ends_with(*base)) {
            code.class_place = code.name.size() - base->size();
        }
        const auto after = memory_.object_again(frame.address(), RUBY_BODY_BYTES, reads);
        if (!after || print_of_ruby_body(&version_.layout, after->data()) != print) {
            return std::nullopt;
        }
        return code;
    }

    CodeLines read_lines(const Object& body) {
        const auto entries =
            memory_.bytes(ruby_line_entries(&layout_, body.data()), TargetMemory::kMostTableBytes);
        // Each byte of the index takes eight steps to decode.
        const auto index = memory_.bytes(ruby_line_index(&layout_, body.data()),
                                         TargetMemory::kMostTableBytes / 8);
        return entries && index ? read_ruby_lines(*entries, *index, RUBY_BODY_WORDS_OF_CODE(body))
                                : CodeLines{};
    }

    const RubyBuild& build_;
    uint64_t serial_;
    uint64_t family_;
    const RubyVersion& version_;
    ruby_layout layout_;
    TargetMemory& memory_;
    NameCache& names_;
    RubyObjects objects_;
    YjitFrames yjit_;
    // By the address of their class.
    tsl::robin_map<uint64_t, Qualifier> qualifiers_;
    uint64_t frames_named_ = 0;
    uint64_t next_search_ = kFramesBeforeSearch;
};

}  // namespace

std::unique_ptr<Instance> RubyBuild::attach(const InstanceContext& context) const {
    return std::make_unique<Ruby>(*this, context);
}

}  // namespace erecord
