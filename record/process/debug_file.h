#pragma once

#include <memory>
#include <string>

#include "record/process/elf_image.h"
#include "record/process/host.h"

namespace erecord {

// That of an installed debug package. Null where there is none for that build.
std::unique_ptr<ElfImage> map_debug_file(Host& host, const std::string& build_id);

}  // namespace erecord
