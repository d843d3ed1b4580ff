#include "record/process/binary_cache.h"

#include <fmt/core.h>
#include <sys/auxv.h>

#include <algorithm>

#include "format/elf_identity.h"
#include "format/limits.h"
#include "record/clock.h"
#include "record/process/file_finder.h"
#include "record/process/procfs.h"

namespace erecord {
namespace {

constexpr size_t kMostOpenFiles = 512;
// Files that no process maps any more are kept for the next run of the same program, but not for
// long: an open descriptor keeps a deleted file on its disk and a file system from unmounting.
constexpr size_t kMostUnmappedFiles = 32;
constexpr uint64_t kUnmappedLifeNs = 10 * kSecond;
constexpr size_t kMostRuleEntries = 400'000;
constexpr size_t kOpeningsPerTrim = 8;

ecap::Module describe(ecap::ModuleKind kind, std::string path, const ElfImage& image) {
    return {kind, std::move(path), ecap::read_identity(image.elf()),
            ecap::read_executable_segments(image.elf())};
}

std::string without_deleted_mark(std::string path) {
    constexpr std::string_view kMark = " (deleted)";
    if (path.ends_with(kMark)) {
        path.resize(path.size() - kMark.size());
    }
    return path;
}

// Readers tell JIT code apart by its path, so a pid's later owners need another.
std::string anonymous_path(const Process& process) {
    static std::vector<bool> has_had_jit;
    has_had_jit.resize(std::max<size_t>(has_had_jit.size(), process.pid + size_t{1}));
    const bool is_reused = has_had_jit[process.pid];
    has_had_jit[process.pid] = true;
    return is_reused ? fmt::format("[jit:{}.{}]", process.pid, process.serial)
                     : fmt::format("[jit:{}]", process.pid);
}

bool has_no_file(const MappedRange& range) {
    return range.inode == 0 || range.path.starts_with("/dev/zero") ||
           range.path.starts_with("/SYSV") || range.path.starts_with("/anon_hugepage");
}

// A 64-bit process has the same vDSO as we do, and ours is not a target's to tamper with.
std::string own_vdso() {
    const uint64_t start = ::getauxval(AT_SYSINFO_EHDR);
    for (const MappedRange& range : parse_maps(read_file("/proc/self/maps").value_or(""))) {
        if (range.start == start) {
            return {reinterpret_cast<const char*>(start), range.end - start};
        }
    }
    return {};
}

}  // namespace

std::shared_ptr<Binary> anonymous_code(Process& process) {
    if (!process.anonymous) {
        process.anonymous = std::make_shared<Binary>(
            ecap::Module{ecap::ModuleKind::kAnonymous, anonymous_path(process)}, nullptr);
    }
    return process.anonymous;
}

std::shared_ptr<Binary> BinaryCache::identify(Process& process, const MappedRange& range,
                                              uint64_t mapped_ns) {
    if (range.path == "[vdso]") {
        return vdso(process, range);
    }
    if (has_no_file(range)) {
        return anonymous_code(process);
    }
    const MappedInode inode{range.device, range.inode, range.inode_generation};
    const std::optional<FoundFile> file = find_mapped_file(process, range, mapped_ns);
    if (!file) {
        // While we hold it open, its inode number cannot have gone to another file.
        const auto known = by_mapped_inode_.find(inode);
        auto binary = known != by_mapped_inode_.end() ? known->second.lock() : nullptr;
        return binary && binary->image() && binary->image()->is_intact() ? binary
                                                                         : unreachable(range);
    }
    const FileVersion version = FileVersion::of(file->status);
    auto known = files_.find(version);
    // Reproducible builds have equal times and often equal sizes, and take each other's inodes.
    if (known == files_.end() || !known->second->image() ||
        known->second->changed_ns_ != changed_ns(file->status)) {
        ecap::UniqueFd opened = file->open();
        if (!opened) {
            return unreachable(range);
        }
        auto image = ElfImage::map(std::move(opened), version);
        if (!image) {
            // Some JITs map their code from a memfd.
            return anonymous_code(process);
        }
        ecap::Module module =
            describe(ecap::ModuleKind::kElf, without_deleted_mark(range.path), *image);
        if (!image->is_intact()) {
            return unreachable(range);
        }
        image->release_pages();
        ++opened_since_trim_;
        if (known != files_.end() && known->second->description().identity == module.identity) {
            if (!known->second->image_) {
                known->second->image_ = std::move(image);
            }
        } else {
            auto binary = std::make_shared<Binary>(std::move(module), std::move(image), version);
            known = files_.insert_or_assign(version, std::move(binary)).first;
        }
        known->second->changed_ns_ = changed_ns(file->status);
    }
    known->second->was_used_ = true;
    by_mapped_inode_[inode] = known->second;
    return known->second;
}

std::shared_ptr<Binary> BinaryCache::vdso(const Process& process, const MappedRange& range) {
    const bool is_32_bit = range.start <= UINT32_MAX;
    std::shared_ptr<Binary>& known = is_32_bit ? vdso_32_ : vdso_;
    std::string bytes;
    if (is_32_bit) {
        // This one is the target's to rewrite, so it is shared only with those that match.
        bytes = read_process_memory(
            process.pid, range.start,
            std::min<uint64_t>(range.end - range.start, ecap::limits::kImageBytes));
    } else if (!known) {
        bytes = own_vdso();
    }
    if (!known || (!bytes.empty() && bytes != known->description().image)) {
        auto image = ElfImage::hold(bytes);
        if (!image) {
            return unreachable(range);
        }
        ecap::Module module = describe(ecap::ModuleKind::kVdso, range.path, *image);
        module.image = std::move(bytes);
        known = std::make_shared<Binary>(std::move(module), std::move(image));
    }
    return known;
}

std::shared_ptr<Binary> BinaryCache::unreachable(const MappedRange& range) {
    std::weak_ptr<Binary>& known = unreachable_[range.path];
    std::shared_ptr<Binary> binary = known.lock();
    if (!binary) {
        known = binary = std::make_shared<Binary>(
            ecap::Module{ecap::ModuleKind::kElf, without_deleted_mark(range.path)}, nullptr);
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
    const std::optional<FoundFile> file = find_mapped_file(process, range, 0);
    if (!file || FileVersion::of(file->status) != binary.version_) {
        return;
    }
    auto image = ElfImage::map(file->open(), binary.version_);
    if (image && ecap::read_identity(image->elf()) == binary.description().identity) {
        binary.image_ = std::move(image);
        ++opened_since_trim_;
    }
}

void BinaryCache::trim(uint64_t now_ns) {
    if (opened_since_trim_ < kOpeningsPerTrim && now_ns - last_trim_ns_ < kUnmappedLifeNs / 2) {
        return;
    }
    opened_since_trim_ = 0;
    last_trim_ns_ = now_ns;

    std::vector<decltype(files_)::iterator> newest_first;
    for (auto file = files_.begin(); file != files_.end(); ++file) {
        if (std::exchange(file->second->was_used_, false)) {
            file->second->last_used_ns_ = now_ns;
        }
        newest_first.push_back(file);
    }
    std::ranges::sort(newest_first, std::greater(),
                      [](const auto& file) { return file->second->last_used_ns_; });
    size_t open = 0;
    size_t unmapped = 0;
    size_t rule_entries = 0;
    for (const auto& file : newest_first) {
        Binary& binary = *file->second;
        if (file->second.use_count() == 1 &&
            (++unmapped > kMostUnmappedFiles || now_ns - binary.last_used_ns_ > kUnmappedLifeNs)) {
            files_.erase(file);
        } else if (binary.image_ && ++open > kMostOpenFiles) {
            binary.table_.reset();
            binary.image_.reset();
        } else if (binary.table_ && (rule_entries += binary.table_->entries()) > kMostRuleEntries) {
            rule_entries -= binary.table_->entries();
            binary.table_.reset();
            binary.image_->release_pages();
        }
    }
    const auto is_gone = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(by_mapped_inode_, is_gone);
    std::erase_if(unreachable_, is_gone);
}

}  // namespace erecord
