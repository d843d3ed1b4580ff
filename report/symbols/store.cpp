#include "report/symbols/store.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <tuple>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/base/resource_limits.h"
#include "report/symbols/split_files.h"
#include "report/symbols/user_folder.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDebugFile = "debug";
constexpr const char* kExecutable = "executable";
constexpr const char* kOrigin = "origin";
constexpr const char* kPackageEnding = ".dwp";
// Its hexadecimal form must fit a file name. A file's whole identity is checked before each use.
constexpr size_t kLongestKeyBytes = 100;

std::vector<std::string> files_in(const fs::path& folder) {
    std::vector<std::string> files;
    std::error_code ignored;
    for (const char* name : {kDebugFile, kExecutable}) {
        if (fs::is_regular_file(folder / name, ignored)) {
            files.push_back(folder / name);
        }
    }
    return files;
}

const char* name_in_store(const ElfFile& file) {
    return file.has_code() ? kExecutable : kDebugFile;
}

auto worth(const ElfFile& file) {
    return std::tuple(file.damage().empty(), file.has_dwarf(), file.has_symtab());
}

// Readers see the old file or the whole new one.
void write_whole(const fs::path& path, std::string_view bytes) {
    const std::string partial = path.string() + ".partial-" + std::to_string(::getpid());
    std::ofstream stream(partial, std::ios::binary);
    stream.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    stream.close();
    if (!stream || ::rename(partial.c_str(), path.c_str()) != 0) {
        const int error = errno;
        ::unlink(partial.c_str());
        throw ecap::system_error(
            "cannot write " + path.string(), error,
            "`ereport symbols prune` frees space; XDG_DATA_HOME moves the store");
    }
}

}  // namespace

std::string store_key(const ecap::ElfIdentity& identity) {
    const auto hex = [](const std::string& id) {
        return ecap::to_hex(id.substr(0, kLongestKeyBytes));
    };
    if (!identity.build_id.empty()) {
        return hex(identity.build_id);
    }
    if (!identity.content_hash.empty()) {
        return "hash-" + hex(identity.content_hash);
    }
    // Go's ids are text, in parts with slashes between them.
    std::string key = "go-" + identity.go_build_id.substr(0, kLongestKeyBytes);
    std::ranges::replace_if(
        key,
        [](unsigned char letter) {
            return std::isalnum(letter) == 0 && letter != '-' && letter != '_';
        },
        '.');
    return key;
}

SymbolStore::SymbolStore() : root_(user_folder("XDG_DATA_HOME", ".local/share", "symbols")) {}

std::vector<std::string> SymbolStore::use(const ecap::ElfIdentity& identity) const {
    if (root_.empty()) {
        return {};
    }
    const fs::path folder = root_ / store_key(identity);
    ::utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
    return files_in(folder);
}

bool SymbolStore::add(const ElfFile& file, const ecap::ElfIdentity& identity) const {
    if (root_.empty()) {
        throw ecap::Error("there is no place for the symbol store", "set HOME or XDG_DATA_HOME");
    }
    const fs::path folder = root_ / store_key(identity);
    std::error_code error = create_private_folder(root_);
    if (!error) {
        fs::create_directory(folder, error);
    }
    if (error) {
        throw ecap::system_error("cannot create " + folder.string(), error.value(),
                                 "XDG_DATA_HOME moves the store");
    }
    const fs::path path = folder / name_in_store(file);
    const bool is_first = use(identity).empty();
    const auto stored = ElfFile::open(path);
    if (stored && (worth(*stored) > worth(file) || stored->view().file() == file.view().file())) {
        return false;
    }
    write_whole(path, file.view().file());
    if (is_first) {
        write_whole(folder / kOrigin, fs::absolute(file.name()).lexically_normal().string());
    }
    return true;
}

bool SymbolStore::add_package(const ElfFile& package, const ElfFile& owner,
                              const ecap::ElfIdentity& identity) const {
    const fs::path path = (root_ / store_key(identity) / name_in_store(owner)) += kPackageEnding;
    if (ElfFile(path, open_split_file(path), {}).view().file() == package.view().file()) {
        return false;
    }
    write_whole(path, package.view().file());
    return true;
}

std::vector<StoredBuild> SymbolStore::list() const {
    std::vector<StoredBuild> builds;
    std::error_code error;
    for (fs::directory_iterator entry(root_, error), end; entry != end; entry.increment(error)) {
        if (!entry->is_directory(error)) {
            continue;
        }
        StoredBuild build{.key = entry->path().filename(),
                          .files = files_in(entry->path()),
                          .last_used = entry->last_write_time(error)};
        std::ifstream origin(entry->path() / kOrigin);
        std::getline(origin, build.origin, '\0');
        for (const std::string& file : build.files) {
            const uint64_t bytes = fs::file_size(file, error);
            build.bytes += error ? 0 : bytes;
            std::error_code absent;
            const uint64_t package_bytes = fs::file_size(file + kPackageEnding, absent);
            build.bytes += absent ? 0 : package_bytes;
        }
        builds.push_back(std::move(build));
    }
    throw_if_shortage("cannot list " + root_.string(), error.value());
    std::ranges::sort(builds, std::greater(), [](const StoredBuild& build) {
        return std::tie(build.last_used, build.key);
    });
    return builds;
}

void SymbolStore::remove(const StoredBuild& build) const {
    std::error_code error;
    fs::remove_all(root_ / build.key, error);
    if (error) {
        throw ecap::system_error("cannot remove " + (root_ / build.key).string(), error.value());
    }
}

}  // namespace ereport
