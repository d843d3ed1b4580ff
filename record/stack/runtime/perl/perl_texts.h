#pragma once

#include <cstdint>
#include <optional>

#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/perl/perl_layout.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord {

struct PerlFrame : FrameWords {
    uint64_t file;

    perl_frame_kind kind() const { return static_cast<perl_frame_kind>(PERL_KIND_OF_FRAME(code)); }
    uint64_t whole_print() const { return file >> ADDRESS_BITS << 32 | print(); }
};

// The frame's file, and its name if it is a sub's. Empty unless they are what BPF saw.
std::optional<Code> read_perl_texts(TargetMemory& memory, const perl_layout& layout,
                                    const PerlFrame& frame);

}  // namespace erecord
