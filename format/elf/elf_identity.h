#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "format/elf/module.h"

struct Elf;

namespace ecap {

// Called every few megabytes of a hash, so that the pages it has read can be let go.
using Pause = std::function<void()>;

class ElfView;

// Both trust nothing in the file, and work from program headers alone where it has no sections.
// What cannot be read comes back empty.
ElfIdentity read_identity(Elf* elf, const Pause& pause = {});
std::vector<LoadSegment> read_executable_segments(Elf* elf);

// The parts of read_identity. The notes are cheap, and the hashes read all that the file loads.
ElfIdentity read_identity_notes(const ElfView& elf);
bool needs_content_hash(const ElfIdentity& notes);
std::string hash_content(const ElfView& elf, const Pause& pause = {});
// What hash_content would give once the file has lost its section headers.
std::string hash_segments(const ElfView& elf, const Pause& pause = {});

// From bare notes that are aligned to 4 bytes, as in /sys/kernel/notes.
ElfIdentity parse_notes(std::string_view notes);

}  // namespace ecap
