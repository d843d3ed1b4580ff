#include "report/symbols/file_tree.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/capture/framing.h"
#include "format/elf/elf_identity.h"
#include "report/symbols/perf_map.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostWarnings = 10;

// A folder may hold anything, so only a file that looks meant for us gets a word there.
std::optional<Warning> about_unusable_file(const std::string& path, std::string_view start,
                                           bool is_root) {
    const bool is_named_like_a_map = ecap::file_name_of(path).find(".map") != std::string::npos;
    if ((is_root || is_named_like_a_map) && starts_like_a_perf_map(start)) {
        return Warning{path + " is not used: it reads as a perf map, but its name tells no process",
                       "call it perf-PID.map, with the pid that `ereport info` shows"};
    }
    if (std::optional<Warning> warning = about_false_archive(path); warning || !is_root) {
        return warning;
    }
    return Warning{
        path + " is not a linked ELF file, an archive or a folder, and gives no symbols",
        "name a binary, a debug file, a deb, rpm, tar or zip archive, or a perf-PID.map"};
}

// Stripping may move the start of a segment, but not the end of its code.
uint64_t end_of_code(const std::vector<ecap::LoadSegment>& segments) {
    return segments.empty() ? 0 : raw(segments.front().address) + segments.front().size;
}

bool is_named_after(const ecap::Module& module, std::string_view name) {
    if (module.kind == ecap::ModuleKind::kKernel) {
        return name.starts_with("vmlinux");
    }
    if (module.kind == ecap::ModuleKind::kKernelModule) {
        // The kernel calls dm-mod.ko dm_mod.
        std::string shown = fmt::format("[{}]", name.substr(0, name.find(".ko")));
        std::ranges::replace(shown, '-', '_');
        return name.find(".ko") != name.npos && shown == module.path;
    }
    const std::string_view wanted = ecap::file_name_of(module.path);
    return name == wanted || name.substr(0, name.rfind('.')) == wanted;
}

}  // namespace

FileTree::FileTree(const SymbolOptions& options) : on_progress_(options.on_progress) {
    for (const std::string& root : options.paths) {
        if (::access(root.c_str(), R_OK) != 0) {
            throw ecap::system_error(
                "cannot read symbols from " + root, errno,
                "name a binary, a debug file, or a folder or an archive that holds them");
        }
    }
    for (const std::string& root : options.paths) {
        std::error_code ignored;
        fs::is_directory(root, ignored) ? add_folder(root) : add_file(root, true);
    }
    cache_.trim();
    if (const size_t count = warnings_.size(); count > kMostWarnings + 1) {
        warnings_.resize(kMostWarnings);
        warnings_.push_back(
            {fmt::format("{} more warnings about the files of --symbols", count - kMostWarnings),
             "name fewer files to see them"});
    }
    if (!unreadable_.empty()) {
        const size_t others = unreadable_.size() - 1;
        warnings_.push_back(
            {unreadable_.front() + (others > 0 ? fmt::format("; nor {} more", others) : ""),
             "if there are symbols in it, run ereport as a user who may read it"});
    }
}

void FileTree::note_unreadable(const std::string& path, int error_number) {
    throw_if_shortage("cannot search " + path, error_number);
    if (error_number != 0) {
        unreadable_.emplace_back(ecap::system_error("cannot search " + path, error_number).what());
    }
}

// Links to files are followed. Links to folders are not, as they may lead anywhere.
void FileTree::add_folder(const std::string& folder) {
    std::error_code error;
    std::error_code ignored;
    std::vector<std::pair<std::string, bool>> entries;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
        if (!entry->is_directory(ignored)) {
            entries.emplace_back(entry->path(), false);
        } else if (!entry->is_symlink(ignored) &&
                   !fs::equivalent(entry->path(), cache_.root(), ignored)) {
            entries.emplace_back(entry->path() / "", true);
        }
    }
    note_unreadable(folder, error.value());
    // Only now, so that a deep tree takes one descriptor.
    std::ranges::sort(entries);
    for (const auto& [path, is_folder] : entries) {
        is_folder ? add_folder(path) : add_file(path, false);
    }
}

void FileTree::add_file(const std::string& path, bool is_root) {
    try {
        if (!add_symbols(path)) {
            add_archive(path, is_root);
        }
    } catch (const Shortage& shortage) {
        if (!shortage_) {
            warnings_.push_back({shortage.what(), shortage.hint()});
        }
        shortage_ = shortage;
    } catch (const ecap::Error& error) {
        if (warnings_.empty() || warnings_.back().message != error.what()) {
            warnings_.push_back({error.what(), error.hint()});
        }
    }
}

void FileTree::add_archive(const std::string& path, bool is_root) {
    std::error_code absent;
    // The size rules out the files of /proc that block a reader.
    const bool has_bytes = fs::is_regular_file(path, absent) && fs::file_size(path, absent) > 0;
    const ecap::UniqueFd file(
        has_bytes ? ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1);
    std::array<char, 256> buffer{};
    const ssize_t bytes = file ? ::pread(file.get(), buffer.data(), buffer.size(), 0) : -1;
    if (has_bytes && bytes < 0) {
        return note_unreadable(path, errno);
    }
    const std::string_view start(buffer.data(), std::max<ssize_t>(bytes, 0));
    // A capture that is still being written would read as a compressed file that is cut short.
    const bool is_ours = start.starts_with(ELFMAG) || start.starts_with(ecap::kFileMagic);
    if (has_bytes && !is_ours && is_worth_unpacking(file.get(), path)) {
        on_progress_("unpacking " + path);
        const ArchiveCache::Entry& entry = cache_.get(file.get(), path);
        add_members(path, entry);
        if (is_root && entry.contents.files.empty() && entry.contents.problems.empty()) {
            warnings_.push_back({path + " holds no program, library or debug file"});
        }
    } else if (std::optional<Warning> warning = about_unusable_file(path, start, is_root)) {
        warnings_.push_back(std::move(*warning));
    }
}

void FileTree::add_members(const std::string& path, const ArchiveCache::Entry& entry) {
    for (const Warning& problem : entry.contents.problems) {
        warnings_.push_back({path + problem.message, problem.hint});
    }
    for (size_t index = 0; index < entry.contents.files.size(); ++index) {
        const std::string stored = entry.folder / std::to_string(index);
        if (member_names_.try_emplace(stored, path + entry.contents.files[index].name).second) {
            add_symbols(stored);
        }
    }
}

const std::string& FileTree::name_of(const std::string& path) const {
    const auto member = member_names_.find(path);
    return member != member_names_.end() ? member->second : path;
}

std::unique_ptr<ElfFile> FileTree::open(const std::string& path) const {
    return ElfFile::open(path, name_of(path));
}

bool FileTree::add_symbols(const std::string& path) {
    const std::string& name = name_of(path);
    std::error_code absent;
    if (const std::optional<uint32_t> pid = pid_of_perf_map(name);
        pid && fs::is_regular_file(path, absent)) {
        perf_maps_.push_back({path, name, *pid});
        return true;
    }
    const std::unique_ptr<ElfFile> file = open(path);
    if (!file && name.ends_with(".dwo")) {
        split_files_[fs::path(name).filename()].push_back(path);
        return true;
    }
    if (!file && name.ends_with(".dwp")) {
        packages_.push_back(path);
        return true;
    }
    if (!file) {
        return false;
    }
    paths_.push_back(path);
    const ecap::ElfIdentity& notes = file->notes();
    if (!ecap::needs_content_hash(notes)) {
        by_note_.emplace(notes.build_id.empty() ? notes.go_build_id : notes.build_id, path);
    } else if (file->has_code()) {
        by_code_address_.emplace(end_of_code(ecap::read_executable_segments(file->elf())), path);
    } else {
        nameless_debug_files_.push_back(path);
    }
    return true;
}

std::vector<std::string> FileTree::candidates(
    const ecap::ElfIdentity& identity, const std::vector<ecap::LoadSegment>& segments) const {
    std::vector<std::string> found;
    const auto take = [&](auto range) {
        for (auto row = range.first; row != range.second; ++row) {
            found.push_back(row->second);
        }
    };
    if (!ecap::needs_content_hash(identity)) {
        take(by_note_.equal_range(identity.build_id.empty() ? identity.go_build_id
                                                            : identity.build_id));
    } else if (segments.empty()) {
        take(std::pair(by_code_address_.begin(), by_code_address_.end()));
    } else {
        take(by_code_address_.equal_range(end_of_code(segments)));
    }
    return found;
}

std::vector<std::string> FileTree::split_files(const std::string& name) const {
    const auto found = split_files_.find(name);
    return found != split_files_.end() ? found->second : std::vector<std::string>();
}

std::vector<std::string> FileTree::namesakes(const ecap::Module& module) const {
    std::vector<std::string> found;
    for (const std::string& known : paths_) {
        if (is_named_after(module, ecap::file_name_of(name_of(known)))) {
            found.push_back(known);
        }
    }
    return found;
}

}  // namespace ereport
