#include "record/process/debug_file.h"

#include "format/base/unique_fd.h"
#include "format/elf/elf_identity.h"
#include "format/elf/elf_view.h"
#include "record/system/shortage_watch.h"

namespace erecord {

std::unique_ptr<ElfImage> map_debug_file(Host& host, const std::string& build_id) {
    ecap::UniqueFd file = host.open_debug_file(build_id);
    struct stat status {};
    if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return nullptr;
    }
    return noting_shortage_in([&] {
        auto image = ElfImage::map(std::move(file), FileVersion::of(status));
        const bool matches =
            image && ecap::read_identity_notes(ecap::ElfView(image->elf())).build_id == build_id;
        return matches ? std::move(image) : nullptr;
    });
}

}  // namespace erecord
