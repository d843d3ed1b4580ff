#include "record/capture/file_series.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <set>

#include "record/clock.h"

namespace erecord {
namespace {

constexpr std::string_view kExtension = ".ecap";
constexpr const char* kUnfinished = ".part";

// Whether the text after a series' prefix is one that `next_path` makes.
bool is_time_and_extension(std::string_view rest) {
    constexpr std::string_view kShape = "00000000T000000.000Z.ecap";
    if (rest.ends_with(kUnfinished)) {
        rest = rest.substr(0, rest.rfind('.'));
    }
    return std::ranges::equal(rest, kShape, [](char found, char wanted) {
        return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
    });
}

}  // namespace

FileSeries::FileSeries(const std::string& output, uint32_t keep)
    : prefix_(output.substr(0, output.size() - output.ends_with(kExtension) * kExtension.size()) +
              "-"),
      keep_(keep) {}

std::string FileSeries::next_path() const {
    // Two files may begin within one millisecond.
    for (uint64_t time_ns = now_ns(CLOCK_REALTIME);; time_ns += kMillisecond) {
        const auto seconds = static_cast<time_t>(time_ns / kSecond);
        tm utc{};
        char text[32];
        std::strftime(text, sizeof(text), "%Y%m%dT%H%M%S", ::gmtime_r(&seconds, &utc));
        std::string path = fmt::format("{}{}.{:03}Z{}", prefix_, text,
                                       time_ns % kSecond / kMillisecond, kExtension);
        if (::access(path.c_str(), F_OK) != 0) {
            return path;
        }
    }
}

std::unique_ptr<OutputFile> FileSeries::begin() const {
    return std::make_unique<OutputFile>(next_path(), kUnfinished);
}

void FileSeries::complete(OutputFile& file) const {
    file.close();
    file.take_name();
    if (keep_ == 0) {
        return;
    }
    const std::filesystem::path prefix(prefix_);
    const std::string name_start = prefix.filename();
    const std::filesystem::path newest = std::filesystem::path(file.path()).filename();
    std::set<std::filesystem::path> older;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(
             prefix.has_parent_path() ? prefix.parent_path() : ".", ignored)) {
        const std::string name = entry.path().filename();
        if (name != newest && name.starts_with(name_start) &&
            is_time_and_extension(std::string_view(name).substr(name_start.size()))) {
            older.insert(entry.path());
        }
    }
    for (; older.size() >= keep_; older.erase(older.begin())) {
        ::unlink(older.begin()->c_str());
    }
}

}  // namespace erecord
