#include "record/process/elf_image.h"

#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>

#include "format/base/time_units.h"

namespace erecord {
namespace {

const size_t kPage = ::getpagesize();

// Start and size of every mapped file. Only the thread that reads the files changes it, so the
// handler never finds it half changed.
std::map<char*, size_t>& mapped_files() {
    static std::map<char*, size_t> files;
    return files;
}

bool replace_with_zeros(char* start, size_t size) {
    return ::mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                  0) != MAP_FAILED;
}

void on_bus_error(int, siginfo_t* fault, void*) {
    char* address = static_cast<char*>(fault->si_addr);
    for (const auto& [start, size] : mapped_files()) {
        if (address >= start && address < start + size) {
            const size_t page = (address - start) / kPage * kPage;
            if (replace_with_zeros(start + page, size - page)) {
                return;
            }
        }
    }
    std::signal(SIGBUS, SIG_DFL);
}

void guard_against_truncation() {
    static const bool installed = [] {
        struct sigaction action {};
        action.sa_sigaction = on_bus_error;
        action.sa_flags = SA_SIGINFO;
        return ::sigaction(SIGBUS, &action, nullptr) == 0;
    }();
    static_cast<void>(installed);
}

int64_t to_ns(const timespec& time) {
    return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * ecap::kSecond + time.tv_nsec);
}

}  // namespace

FileVersion FileVersion::of(const struct stat& status) {
    return {status.st_dev, status.st_ino, status.st_size, to_ns(status.st_mtim)};
}

int64_t changed_ns(const struct stat& status) {
    return to_ns(status.st_ctim);
}

std::unique_ptr<ElfImage> ElfImage::map(ecap::UniqueFd file, const FileVersion& version) {
    if (version.size < static_cast<int64_t>(sizeof(Elf64_Ehdr))) {
        return nullptr;
    }
    guard_against_truncation();
    void* data = ::mmap(nullptr, version.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                        file.get(), 0);
    if (data == MAP_FAILED) {
        return nullptr;
    }
    std::unique_ptr<ElfImage> image(new ElfImage);
    image->file_ = std::move(file);
    image->version_ = version;
    image->data_ = static_cast<char*>(data);
    image->size_ = image->unpinned_end_ = version.size;
    mapped_files().emplace(image->data_, image->size_);

    if (!image->pin(0, kPage)) {
        return nullptr;
    }
    Elf64_Ehdr header;
    std::memcpy(&header, data, sizeof(header));
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return nullptr;
    }
    if (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_shoff >= kPage &&
        !image->pin(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr))) {
        return nullptr;
    }
    return image->parse() ? std::move(image) : nullptr;
}

std::unique_ptr<ElfImage> ElfImage::hold(std::string bytes) {
    std::unique_ptr<ElfImage> image(new ElfImage);
    image->held_ = std::move(bytes);
    image->data_ = image->held_.data();
    image->size_ = image->held_.size();
    return image->parse() ? std::move(image) : nullptr;
}

ElfImage::~ElfImage() {
    elf_end(elf_);
    if (file_) {
        mapped_files().erase(data_);
        ::munmap(data_, size_);
    }
}

// libelf checks headers once and then trusts them in place, so they become a private copy.
bool ElfImage::pin(uint64_t offset, uint64_t size) {
    if (offset >= size_) {
        return true;
    }
    const uint64_t start = offset / kPage * kPage;
    const uint64_t end = std::min<uint64_t>((offset + size + kPage - 1) / kPage * kPage, size_);
    (start == 0 ? unpinned_start_ : unpinned_end_) = start == 0 ? end : start;
    return replace_with_zeros(data_ + start, end - start) &&
           ::pread(file_.get(), data_ + start, end - start, static_cast<off_t>(start)) >= 0;
}

bool ElfImage::parse() {
    elf_version(EV_CURRENT);
    elf_ = elf_memory(data_, size_);
    return elf_ && elf_kind(elf_) == ELF_K_ELF;
}

bool ElfImage::is_intact() const {
    struct stat status {};
    if (!file_) {
        return true;
    }
    if (::fstat(file_.get(), &status) != 0 || status.st_size != version_.size) {
        return false;
    }
    if (changed_ns(status) == changed_ns_) {
        return true;
    }
    // It may only have been touched or unlinked. The first page, of which we hold a copy, nearly
    // always has the build-id.
    constexpr std::string_view kBuildIdNote("\3\0\0\0GNU\0", 8);
    const std::string_view before = bytes().substr(0, kPage);
    std::string now(before.size(), '\0');
    if (::pread(file_.get(), now.data(), now.size(), 0) < 0 || now != before ||
        (FileVersion::of(status) != version_ && before.find(kBuildIdNote) == before.npos)) {
        return false;
    }
    version_ = FileVersion::of(status);
    changed_ns_ = changed_ns(status);
    return true;
}

void ElfImage::release_pages() const {
    if (unpinned_start_ < unpinned_end_) {
        ::madvise(data_ + unpinned_start_, unpinned_end_ - unpinned_start_, MADV_DONTNEED);
    }
}

}  // namespace erecord
