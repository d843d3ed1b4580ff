#include "report/annotate/source_text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <md5.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstring>

#include "format/base/text.h"
#include "format/base/unique_fd.h"
#include "format/base/units.h"
#include "report/base/resource_limits.h"

namespace ereport {
namespace {

constexpr size_t kLongestLine = 400;
constexpr size_t kTabColumns = 4;

int64_t modified_at(const struct stat& status) {
    constexpr int64_t kLatestSecond = 9'000'000'000;
    return std::clamp<int64_t>(status.st_mtim.tv_sec, 0, kLatestSecond) * 1'000'000'000 +
           status.st_mtim.tv_nsec;
}

std::string why_not_source(const struct stat& status) {
    if (!S_ISREG(status.st_mode)) {
        return "is not a regular file";
    }
    // So are those of /proc, some of which wait or lose data when read.
    if (status.st_size == 0) {
        return "is empty";
    }
    return static_cast<uint64_t>(status.st_size) > SourceText::kMostBytes
               ? "is larger than " + ecap::format_size(SourceText::kMostBytes)
               : "";
}

bool is_made_up_by_kernel(const std::string& path) {
    struct statfs system {};
    return ::statfs(path.c_str(), &system) == 0 &&
           (system.f_type == SYSFS_MAGIC || system.f_type == PROC_SUPER_MAGIC);
}

std::string md5_of(std::string_view bytes) {
    MD5_CTX context;
    MD5Init(&context);
    MD5Update(&context, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    std::string sum(MD5_DIGEST_LENGTH, '\0');
    MD5Final(reinterpret_cast<uint8_t*>(sum.data()), &context);
    return sum;
}

}  // namespace

std::optional<SourceText> SourceText::read(const std::string& path, std::string& problem) {
    // Opening a device can have effects of its own, so look first, and again afterwards.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        problem = errno == EACCES ? "may not be read" : "";
        return std::nullopt;
    }
    problem = is_made_up_by_kernel(path) ? "is not a regular file" : why_not_source(status);
    if (!problem.empty()) {
        return std::nullopt;
    }
    const ecap::UniqueFd fd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!fd || ::fstat(fd.get(), &status) != 0) {
        throw_if_shortage("cannot read " + path, errno);
        problem = std::string("cannot be read: ") + std::strerror(errno);
        return std::nullopt;
    }
    if (problem = why_not_source(status); !problem.empty()) {
        return std::nullopt;
    }
    SourceText text;
    text.modified_unix_ns_ = modified_at(status);
    text.bytes_.resize(status.st_size);
    if (::read(fd.get(), text.bytes_.data(), text.bytes_.size()) != status.st_size) {
        problem = "cannot be read to its end";
        return std::nullopt;
    }
    if (text.bytes_.find('\0') != std::string::npos) {
        problem = "is not UTF-8 text";
        return std::nullopt;
    }
    text.split_lines();
    return text;
}

// Compilers count a carriage return that stands alone as the end of a line too.
void SourceText::split_lines() {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    size_t start = bytes_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    while (start < bytes_.size()) {
        line_starts_.push_back(start);
        const size_t end = std::min(bytes_.find_first_of("\r\n", start), bytes_.size());
        start = end + (bytes_.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    }
}

std::string SourceText::line(uint32_t number) const {
    if (number == 0 || number > line_count()) {
        return {};
    }
    std::string_view rest = std::string_view(bytes_).substr(line_starts_[number - 1]);
    std::string text;
    for (; !rest.empty() && rest.front() != '\n' && rest.front() != '\r'; rest.remove_prefix(1)) {
        const bool is_inside_character = (rest.front() & 0xc0) == 0x80;
        if (text.size() >= kLongestLine + (is_inside_character ? 3 : 0)) {
            text += "…";
            break;
        }
        if (rest.front() == '\t') {
            text.append(kTabColumns - text.size() % kTabColumns, ' ');
        } else {
            text += rest.front();
        }
    }
    text.erase(text.find_last_not_of(" \f") + 1);
    return ecap::printable(text);
}

std::vector<std::string> SourceText::checksums() const {
    std::string without_returns = bytes_;
    std::erase(without_returns, '\r');
    return {md5_of(bytes_), md5_of(without_returns)};
}

std::optional<int64_t> modification_time_unix_ns(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 ? std::optional(modified_at(status)) : std::nullopt;
}

}  // namespace ereport
