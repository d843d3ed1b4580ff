#include "report/symbols/split_files.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <cerrno>
#include <climits>
#include <utility>

namespace ereport {

namespace fs = std::filesystem;

ecap::UniqueFd open_split_file(const fs::path& path) {
    std::error_code absent;
    // The size rules out the files of /proc that block a reader.
    if (!fs::is_regular_file(path, absent) || fs::file_size(path, absent) == 0) {
        return {};
    }
    ecap::UniqueFd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!file) {
        const int error = errno;
        throw_if_shortage("cannot read " + path.string(), error);
    }
    return file;
}

bool holds_split_unit(const fs::path& path, uint64_t id) {
    const ecap::UniqueFd file = open_split_file(path);
    errno = 0;
    const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(
        file ? dwarf_begin(file.get(), DWARF_C_READ) : nullptr, dwarf_end);
    if (!dwarf) {
        const int error = errno;
        throw_if_shortage("cannot read " + path.string(), error);
        return false;
    }
    uint8_t type = 0;
    Dwarf_Die entry{};
    for (Dwarf_CU* unit = nullptr;
         dwarf_get_units(dwarf.get(), unit, &unit, nullptr, &type, &entry, nullptr) == 0;) {
        uint64_t found = 0;
        dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &found, nullptr, nullptr);
        if (type == DW_UT_split_compile && found == id) {
            // With damaged abbreviations it would read as a unit without functions.
            return entry.addr && dwarf_tag(&entry) == DW_TAG_compile_unit;
        }
    }
    return false;
}

SplitFilePlaces::SplitFilePlaces(const ElfFiles& files, const FileTree& tree) : tree_(tree) {
    for (const auto& file : files) {
        files_.push_back(file.get());
        std::error_code error;
        if (const fs::path path = fs::canonical(file->path(), error); !error) {
            folders_.push_back(path.parent_path());
        }
    }
}

std::vector<fs::path> SplitFilePlaces::candidates(const fs::path& name) const {
    std::vector<fs::path> paths;
    std::string_view tail = name.native().size() < PATH_MAX ? name.native() : std::string_view();
    for (size_t slash = 0; !tail.empty() && slash != tail.npos; tail.remove_prefix(slash + 1)) {
        slash = tail.find('/');
        for (const fs::path& folder : folders_) {
            paths.push_back(folder / tail);
        }
    }
    for (const std::string& path : tree_.split_files(name.filename())) {
        paths.push_back(fs::absolute(path));
    }
    return paths;
}

ecap::UniqueFd SplitFilePlaces::unpack(Dwarf* dwarf, uint64_t id) {
    if (!std::exchange(has_searched_, true)) {
        found_ = find_package(files_, split_unit_ids(dwarf), tree_);
    }
    DwarfPackage* const package = found_.package.get();
    if (!package || !package->has_unit(id)) {
        return {};
    }
    const std::string& name = tree_.name_of(package->file().path());
    const std::string bytes = package->unit_as_file(id).value_or("");
    // A write that `ulimit -f` cuts short sets none.
    errno = EFBIG;
    ecap::UniqueFd file(::memfd_create("unit.dwo", MFD_CLOEXEC));
    if (!file ||
        std::cmp_not_equal(::write(file.get(), bytes.data(), bytes.size()), bytes.size())) {
        const int error = errno;
        throw Shortage("cannot take a unit out of " + name, error);
    }
    if (!holds_split_unit(path_of(file), id)) {
        found_.problem =
            about_damaged_package(name, fmt::format("its unit {:#x} cannot be read", id));
        return {};
    }
    return file;
}

bool SplitFilePlaces::fits(const ElfFile& file, Dwarf_Die skeleton, const DwarfScopes& scopes) {
    if (!(sizes_ ? *sizes_ : sizes_.emplace(file.view())).contradict(skeleton, scopes)) {
        return true;
    }
    found_.problem = about_foreign_package(tree_.name_of(found_.package->file().path()));
    return false;
}

fs::path path_of(const ecap::UniqueFd& file) {
    return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace ereport
