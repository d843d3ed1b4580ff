#pragma once

#include <string>
#include <string_view>

namespace ecap::perf {

// Where perf keeps its copy of a build, and where `perf archive` is unpacked to. `member` is "elf",
// "debug", "vdso" or "kallsyms". Empty where there is no such place.
std::string cached_path(std::string_view build_id, std::string_view member);

}  // namespace ecap::perf
