#include "record/process/binary_cache.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "format/base/limits.h"
#include "format/base/shortage.h"
#include "format/base/unique_fd.h"
#include "format/elf/elf_identity.h"
#include "format/elf/module.h"
#include "record/system/clock.h"
#include "record/system/reserves.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

// Files that no process maps any more are kept for the next run of the same program, but not for
// long: an open descriptor keeps a deleted file on its disk and a file system from unmounting.
constexpr size_t kMostUnmappedFiles = 32;
constexpr uint64_t kUnmappedLifeNs = 10 * kSecond;
constexpr size_t kMostRuleEntries = 400'000;
constexpr size_t kOpeningsPerTrim = 8;
// Of the address space, what the recorder's tables may come to need.
constexpr uint64_t kRoomForTables = 64 << 20;
constexpr size_t kMostWarnings = 8;

ecap::ElfIdentity identity_of(const ElfImage& image) {
    return ecap::read_identity(image.elf(), [&image] { image.release_pages(); });
}

ecap::Module describe(ecap::ModuleKind kind, std::string path, const ElfImage& image) {
    return {kind, std::move(path), identity_of(image), ecap::read_executable_segments(image.elf())};
}

std::string without_deleted_mark(std::string path) {
    constexpr std::string_view kMark = " (deleted)";
    if (path.ends_with(kMark)) {
        path.resize(path.size() - kMark.size());
    }
    return path;
}

bool has_no_file(const MappedRange& range) {
    // A System V segment is "/SYSV" and its key.
    constexpr size_t kSegmentNameBytes = 13;
    const std::string name = without_deleted_mark(range.path);
    return range.inode == 0 || name == "/dev/zero" ||
           (name != range.path && (name == "/anon_hugepage" || (name.starts_with("/SYSV") &&
                                                                name.size() == kSegmentNameBytes)));
}

// Some JITs map their code from a memfd. A file that cannot be read may be anything.
bool is_surely_not_elf(const ecap::UniqueFd& file, const MappedRange& range) {
    char start[SELFMAG];
    const ssize_t got = ::pread(file.get(), start, SELFMAG, 0);
    // A JIT may map its memfd before it gives it a size. Another empty file has been truncated.
    return got == SELFMAG ? std::memcmp(start, ELFMAG, SELFMAG) != 0
                          : got >= 0 && range.path.starts_with("/memfd:");
}

}  // namespace

std::shared_ptr<Binary> BinaryCache::anonymous_code(Process& process) {
    if (!process.anonymous) {
        has_had_jit_.resize(std::max<size_t>(has_had_jit_.size(), process.pid + size_t{1}));
        // Readers tell JIT code apart by its path, so a pid's later owners need another.
        std::string path = has_had_jit_[process.pid]
                               ? fmt::format("[jit:{}.{}]", process.pid, process.serial)
                               : fmt::format("[jit:{}]", process.pid);
        has_had_jit_[process.pid] = true;
        process.anonymous = std::make_shared<Binary>(
            ecap::Module{ecap::ModuleKind::kAnonymous, std::move(path)}, nullptr);
    }
    return process.anonymous;
}

bool lacks_file(const MappedRange& range) {
    return range.path == "//toolong" || range.path == "//enomem";
}

void BinaryCache::fit_limits() {
    most_.files = std::clamp<size_t>(free_descriptors() / 2, 1, most_.files);
    const uint64_t bytes = free_address_space();
    most_.bytes = bytes - std::min(bytes / 2, kRoomForTables);
}

std::shared_ptr<Binary> BinaryCache::identify(Process& process, const MappedRange& range,
                                              uint64_t mapped_ns) {
    if (range.path == "[vdso]") {
        return vdso(process, range);
    }
    if (has_no_file(range) || is_jit_memfd(process, range)) {
        return lacks_file(range) ? unreachable(range) : anonymous_code(process);
    }
    begin_turn();
    const MappedInode inode{range.device, range.inode, range.inode_generation};
    if (const auto last = by_mapped_inode_.find(inode); last != by_mapped_inode_.end()) {
        if (std::shared_ptr<Binary> binary = recall(last->second, process, range, mapped_ns)) {
            binary->last_turn_ = turn_;
            return binary;
        }
    }
    const uint64_t began_ns = host_.now_ns();
    const uint64_t openings = openings_;
    const ShortageWatch shortage;
    std::shared_ptr<Binary> binary = identify_file(process, range, mapped_ns);
    if (!binary && shortage.error_number() != 0 && !std::exchange(was_too_large_, false)) {
        close_half();
        binary = identify_file(process, range, mapped_ns);
    }
    unfamiliar_files_ += mapped_ns != 0 && (!binary || openings_ != openings);
    if (binary) {
        if (!binary->is_anonymous()) {
            binary->last_turn_ = turn_;
            by_mapped_inode_[inode] = {binary, process.root, range.path, began_ns};
        }
        return binary;
    }
    // While we hold it open, its inode number cannot have gone to another file.
    const auto known = by_mapped_inode_.find(inode);
    binary = known != by_mapped_inode_.end() ? known->second.binary.lock() : nullptr;
    if (binary && binary->image() && binary->image()->is_intact()) {
        return binary;
    }
    if (const int error = shortage.error_number(); error && warnings_.size() < kMostWarnings) {
        warnings_.insert(fmt::format(
            "could not read {} ({}), so its frames have no names and end their stacks; {}",
            range.path, std::strerror(error), ecap::cure_for_shortage(error)));
    }
    return unreachable(range);
}

// A JIT keeps writing to its memfd and growing its mappings of it, so a later search for one of
// those, as it was when it was made, may fail.
bool BinaryCache::is_jit_memfd(Process& process, const MappedRange& range) {
    if (!range.path.starts_with("/memfd:")) {
        return false;
    }
    if (process.jit_memfd != range.inode) {
        const auto file = host_.find_mapped_file(process.pid, process.root, range, 0);
        if (file && is_surely_not_elf(file->open(), range)) {
            process.jit_memfd = range.inode;
        }
    }
    return process.jit_memfd == range.inode;
}

// Events come in batches, in which many processes map one file. A search holds for every mapping
// that was made before it, and well after the file's last change. Otherwise null.
std::shared_ptr<Binary> BinaryCache::recall(const Find& find, const Process& process,
                                            const MappedRange& range, uint64_t mapped_ns) const {
    std::shared_ptr<Binary> binary = find.binary.lock();
    const bool holds = mapped_ns != 0 && mapped_ns < find.began_ns && binary && binary->image() &&
                       std::cmp_less(binary->changed_ns_, host_.to_unix_ns(mapped_ns) - kSecond) &&
                       find.root.lock() == process.root && find.path == range.path;
    return holds ? binary : nullptr;
}

// Null where it cannot be found or read.
std::shared_ptr<Binary> BinaryCache::identify_file(Process& process, const MappedRange& range,
                                                   uint64_t mapped_ns) {
    const ShortageWatch shortage;
    const std::optional<FoundFile> file =
        host_.find_mapped_file(process.pid, process.root, range, mapped_ns);
    if (!file || shortage.error_number() != 0) {
        return nullptr;
    }
    const auto known = files_.find(FileVersion::of(file->status));
    // Reproducible builds have equal times and often equal sizes, and take each other's inodes.
    return known != files_.end() && known->second->image() &&
                   known->second->changed_ns_ == changed_ns(file->status)
               ? known->second
               : open(process, range, *file);
}

std::shared_ptr<Binary> BinaryCache::open(Process& process, const MappedRange& range,
                                          const FoundFile& file) {
    const FileVersion version = FileVersion::of(file.status);
    ecap::UniqueFd opened = file.open();
    if (!opened || is_surely_not_elf(opened, range)) {
        return opened ? anonymous_code(process) : nullptr;
    }
    was_too_large_ = std::cmp_greater(version.size, most_.bytes);
    if (was_too_large_) {
        note_shortage(ENOMEM);
        return nullptr;
    }
    make_room(version.size);
    // libelf tells of a failed allocation in no other way.
    errno = 0;
    auto image = ElfImage::map(std::move(opened), version);
    if (!image) {
        note_shortage(errno);
        return nullptr;
    }
    ecap::Module module =
        describe(ecap::ModuleKind::kElf,
                 file.is_at_path ? range.path : without_deleted_mark(range.path), *image);
    if (note_shortage(errno) || !image->is_intact()) {
        return nullptr;
    }
    image->release_pages();
    count_opening(*image);
    auto known = files_.find(version);
    if (known == files_.end() || known->second->description().identity != module.identity) {
        auto binary = std::make_shared<Binary>(std::move(module), std::move(image), version);
        known = files_.insert_or_assign(version, std::move(binary)).first;
    } else if (!known->second->image_) {
        known->second->image_ = std::move(image);
    }
    known->second->changed_ns_ = changed_ns(file.status);
    return known->second;
}

void BinaryCache::count_opening(const ElfImage& image) {
    ++openings_;
    ++opened_since_trim_;
    ++open_.files;
    open_.bytes += image.bytes().size();
}

std::shared_ptr<Binary> BinaryCache::vdso(const Process& process, const MappedRange& range) {
    const bool is_32_bit = range.start <= UINT32_MAX;
    std::shared_ptr<Binary>& known = is_32_bit ? vdso_32_ : vdso_;
    std::string bytes;
    if (is_32_bit) {
        // This one is the target's to rewrite, so it is shared only with those that match.
        bytes = host_.read_memory(
            process.pid, range.start,
            std::min<uint64_t>(range.end - range.start, ecap::limits::kImageBytes));
    } else if (!known) {
        bytes = host_.vdso();
    }
    if (!known || (!bytes.empty() && bytes != known->description().image)) {
        errno = 0;
        auto image = ElfImage::hold(bytes);
        ecap::Module module =
            image ? describe(ecap::ModuleKind::kVdso, range.path, *image) : ecap::Module();
        if (note_shortage(errno) || !image) {
            return unreachable(range);
        }
        module.image = std::move(bytes);
        known = std::make_shared<Binary>(std::move(module), std::move(image));
    }
    return known;
}

std::shared_ptr<Binary> BinaryCache::unreachable(const MappedRange& range) {
    ecap::Module module = host_.describe_absent_file(range);
    module.path = range.path;
    std::weak_ptr<Binary>& known = unreachable_[module];
    std::shared_ptr<Binary> binary = known.lock();
    if (!binary) {
        module.path = without_deleted_mark(range.path);
        known = binary = std::make_shared<Binary>(std::move(module), nullptr);
    }
    return binary;
}

void BinaryCache::reopen(const Process& process, const Mapping& mapping) {
    Binary& binary = *mapping.binary;
    if (binary.version_.inode == 0) {
        return;
    }
    const MappedRange range{.start = mapping.start,
                            .end = mapping.end,
                            .device = binary.version_.device,
                            .inode = binary.version_.inode,
                            .path = binary.description().path};
    const std::optional<FoundFile> file =
        host_.find_mapped_file(process.pid, process.root, range, 0);
    if (!file || FileVersion::of(file->status) != binary.version_) {
        return;
    }
    make_room(binary.version_.size);
    errno = 0;
    auto image = ElfImage::map(file->open(), binary.version_);
    if (image && identity_of(*image) == binary.description().identity) {
        count_opening(*image);
        binary.image_ = std::move(image);
    } else {
        note_shortage(errno);
    }
}

void BinaryCache::make_room(uint64_t bytes) {
    if (open_.files >= most_.files || open_.bytes + bytes > most_.bytes) {
        evict({most_.files * 3 / 4, most_.bytes - bytes});
    }
}

void BinaryCache::close_half() {
    begin_turn();
    evict({open_.files / 2, open_.bytes / 2});
}

void BinaryCache::trim(uint64_t now_ns) {
    begin_turn();
    if (opened_since_trim_ >= kOpeningsPerTrim || now_ns >= last_trim_ns_ + kUnmappedLifeNs / 2) {
        evict(most_);
    }
}

void BinaryCache::evict(Room room) {
    opened_since_trim_ = 0;
    const uint64_t now = last_trim_ns_ = host_.now_ns();

    std::vector<decltype(files_)::iterator> newest_first;
    for (auto file = files_.begin(); file != files_.end(); ++file) {
        if (file->second->last_turn_ >= last_trim_turn_) {
            file->second->last_used_ns_ = now;
        }
        newest_first.push_back(file);
    }
    last_trim_turn_ = turn_;
    std::ranges::sort(newest_first, std::greater(),
                      [](const auto& file) { return file->second->last_turn_; });
    open_ = {};
    size_t unmapped = 0;
    size_t rule_entries = 0;
    for (const auto& file : newest_first) {
        Binary& binary = *file->second;
        if (file->second.use_count() == 1 &&
            (++unmapped > kMostUnmappedFiles || now - binary.last_used_ns_ > kUnmappedLifeNs)) {
            files_.erase(file);
            continue;
        }
        if (!binary.image_) {
            continue;
        }
        const uint64_t bytes = binary.image_->bytes().size();
        const bool is_in_use = binary.last_turn_ == turn_;
        if (!is_in_use && (open_.files >= room.files || open_.bytes + bytes > room.bytes)) {
            binary.tables_.reset();
            binary.image_.reset();
            continue;
        }
        open_ = {open_.files + 1, open_.bytes + bytes};
        if (binary.tables_ && (rule_entries += binary.tables_->entries()) > kMostRuleEntries &&
            !is_in_use) {
            rule_entries -= binary.tables_->entries();
            binary.tables_.reset();
            binary.image_->release_pages();
        }
    }
    std::erase_if(by_mapped_inode_,
                  [](const auto& entry) { return entry.second.binary.expired(); });
    std::erase_if(unreachable_, [](const auto& entry) { return entry.second.expired(); });
}

void BinaryCache::add_warnings(std::vector<std::string>& warnings) const {
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
}

}  // namespace erecord
