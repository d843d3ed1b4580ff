#pragma once

#include "format/elf/elf_view.h"
#include "record/stack/labels/label_layout.h"

namespace erecord {

// How a file's threads find their pointer to OpenTelemetry's context.
struct ContextPlace {
    context_way way = CONTEXT_NONE;
    // As in label_layout, but an address is a link-time one.
    uint64_t place = 0;
};

// It has no way where the file has no such variable.
ContextPlace find_context_place(const ecap::ElfView& elf, bool is_program);

}  // namespace erecord
