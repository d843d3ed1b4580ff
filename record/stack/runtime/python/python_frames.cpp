#include <algorithm>

#include "format/base/byte_reader.h"
#include "record/model/kernel_walker.h"
#include "record/stack/runtime/frame_words.h"
#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/python/python_build.h"
#include "record/stack/runtime/python/python_layout.h"
#include "record/stack/runtime/python/python_lines.h"
#include "record/stack/runtime/python/python_versions.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord {
namespace {

struct Text {
    std::string raw;
    size_t character_bytes = 1;
};

void append_utf8(std::string& text, uint32_t character) {
    // Python keeps each byte of a file name that is not UTF-8 as one of these surrogates.
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        text += static_cast<char>(character);
        return;
    }
    int following = 1;
    following += character >= 0x800;
    following += character >= 0x10000;
    text += static_cast<char>(0xff80 >> following | character >> (6 * following));
    while (following-- > 0) {
        text += static_cast<char>(0x80 | (character >> (6 * following) & 0x3f));
    }
}

std::string to_utf8(const Text& text) {
    std::string utf8;
    for (ecap::ByteReader reader(text.raw); !reader.at_end();) {
        append_utf8(utf8, reader.sized(text.character_bytes));
    }
    return utf8;
}

class Python final : public Interpreter {
public:
    Python(const PythonBuild& build, const InstanceContext& context)
        : build_(build),
          serial_(context.serial),
          family_(context.family),
          version_(build.version),
          layout_(build.layout),
          memory_(context.memory),
          names_(context.names) {
        layout_.interpreter_list += layout_.interpreter_list != 0 ? context.load_bias : 0;
    }

    void describe(WalkPlan& plan) const override { plan.interpreter_layout.assign(layout_); }
    const LoopCode& loop_code() const override { return build_.loops; }

    void name_frames(std::span<const uint64_t> words, bool /*is_in_jit_code*/,
                     InterpretedStack& stack) override {
        stack.may_have_idle_loop = layout_.frame_owner != NO_FIELD ||
                                   (!words.empty() && (words[0] & FRAME_MAY_HAVE_IDLE_LOOP));
        const uint64_t mark = words.empty() ? 0 : words.back();
        stack.mark_distance = static_cast<uint32_t>(mark);
        stack.mark_is_under_bp = mark & MARK_IS_UNDER_BP;
        stack.has_subinterpreters = mark & MARK_HAS_SUBINTERPRETERS;
        stack.is_joined = mark & MARK_IS_JOINED;
        prints_cover_texts_ = layout_.code_version == NO_FIELD || (mark & MARK_REPEATS_VERSIONS);
        // While the process is there to ask, for which BPF has woken us.
        if (!code_type_ && !words.empty() && ADDRESS_OF(words[0]) != 0) {
            is_code_type(word_of(ADDRESS_OF(words[0]), PYTHON_TYPE));
        }
        for (; words.size() > WORDS_PER_PYTHON_FRAME;
             words = words.subspan(WORDS_PER_PYTHON_FRAME)) {
            const FrameWords frame{words[0], words[1]};
            stack.frames.push_back(
                {frame.address() ? name(frame) : nullptr, frame.has(FRAME_IS_ENTRY)});
        }
    }

private:
    const NamedFrame* name(const FrameWords& frame) {
        const bool has_texts = prints_cover_texts_ && !frame.has(FRAME_TEXT_UNREAD);
        const uint64_t owner = has_texts ? family_ : serial_;
        bool is_hidden = false;
        const NamedFrame* named =
            names_.frame({owner, frame.code, frame.place}, [&]() -> const NamedFrame* {
                const Code* code =
                    names_.code(frame.code_key(owner), [&] { return read_code(frame); });
                const auto position = static_cast<int32_t>(frame.position());
                is_hidden = code && position < code->first_shown && !frame.has(FRAME_IS_GENERATOR);
                if (!code || is_hidden) {
                    return nullptr;
                }
                return names_.intern(
                    {.function = code->name,
                     .file = code->file,
                     .start_line = code->first_line,
                     .line = position < 0 ? code->first_line : code->lines.find(position)});
            });
        return named || is_hidden ? named : names_.intern({.function = "[unknown Python code]"});
    }

    std::optional<Code> read_code(const FrameWords& frame) {
        const bool hides_prologue = version_.code_first_traceable != NO_FIELD;
        const auto object = memory_.object(frame.address(), python_code_bytes(&layout_));
        if (!object || !is_alive(*object) || !is_code_type(head_of(*object)[PYTHON_TYPE])) {
            return std::nullopt;
        }
        const uint64_t reads = memory_.reads();
        const auto field = [&](uint8_t offset) { return field_at(object->data(), offset); };
        const auto name = read_text(field(layout_.code_name));
        const auto file = read_text(field(layout_.code_file));
        const uint64_t print = print_of_python_code(&layout_, object->data());
        if (!name || !file ||
            !(prints_cover_texts_ ? frame.matches(print, name->raw, file->raw)
                                  : frame.print() == static_cast<uint32_t>(print))) {
            return std::nullopt;
        }
        const auto first_line = static_cast<int32_t>(field(layout_.code_first_line));
        Code code{to_utf8(*name), to_utf8(*file), static_cast<uint32_t>(std::max(first_line, 0))};
        if (const auto table = read_bytes(field(layout_.code_lines))) {
            code.lines = read_python_lines(version_.line_format, *table, first_line);
        }
        if (hides_prologue) {
            code.first_shown = static_cast<int32_t>(field(version_.code_first_traceable) * 2);
        }
        // The process ran on while we read.
        const auto after = memory_.object_again(frame.address(), layout_.code_bytes, reads);
        if (!after || !is_alive(*after) || print_of_python_code(&layout_, after->data()) != print) {
            return std::nullopt;
        }
        return code;
    }

    const __u64* head_of(const Object& object) const {
        return &object[layout_.longer_head_bytes / sizeof(__u64)];
    }

    uint64_t word_of(uint64_t object, uint64_t index) {
        return memory_.word(python_word(&layout_, object, index));
    }

    bool is_alive(const Object& object) const {
        const uint64_t references = head_of(object)[PYTHON_REFERENCES];
        if (version_.is_free_threaded) {
            // The owning thread's count, and that of the others above two bits of state.
            return object[1] >> 32 != 0 || references >> 2 != 0;
        }
        // The allocator links a freed object into a list through its count of references.
        return static_cast<uint32_t>(references) != 0 && ADDRESS_OF(references) >> 32 == 0;
    }

    bool is_code_type(uint64_t type) {
        constexpr std::string_view kName("code", sizeof("code"));
        if (type != code_type_ &&
            memory_.bytes({word_of(type, PYTHON_TYPE_NAME), kName.size()}, kName.size()) == kName) {
            code_type_ = type;
        }
        return type == code_type_;
    }

    std::optional<Text> read_text(uint64_t address) {
        const auto header =
            memory_.object(python_head(&layout_, address), TEXT_HEADER_WORDS * sizeof(__u64));
        if (!header) {
            return std::nullopt;
        }
        text_place place = python_text(&layout_, address, header->data());
        if (!PYTHON_TEXT_IS_COMPACT(&layout_, *header)) {
            place.address = memory_.word(address + layout_.text_header_bytes);
        }
        const size_t kind = PYTHON_TEXT_KIND(&layout_, *header);
        auto raw = memory_.bytes(place, TargetMemory::kMostTextBytes);
        if (!raw || (kind != 1 && kind != 2 && kind != 4)) {
            return std::nullopt;
        }
        return Text{std::move(*raw), kind};
    }

    std::optional<std::string> read_bytes(uint64_t address) {
        return memory_.bytes(
            {python_word(&layout_, address, PYTHON_BYTES_DATA), word_of(address, PYTHON_SIZE)},
            TargetMemory::kMostTableBytes);
    }

    const PythonBuild& build_;
    uint64_t serial_;
    uint64_t family_;
    const PythonVersion& version_;
    python_layout layout_;
    TargetMemory& memory_;
    NameCache& names_;
    std::optional<uint64_t> code_type_;
    // In the stack that is being named.
    bool prints_cover_texts_ = false;
};

}  // namespace

std::unique_ptr<Instance> PythonBuild::attach(const InstanceContext& context) const {
    return std::make_unique<Python>(*this, context);
}

}  // namespace erecord
