#include "record/output/file_series.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <set>

#include "format/base/error.h"
#include "format/base/text.h"
#include "record/output/handover.h"
#include "record/system/clock.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

constexpr std::string_view kExtension = ".ecap";
constexpr const char* kUnfinished = ".part";

// Whether the text after a series' prefix is one that `path_at` makes.
bool is_time_and_extension(std::string_view rest) {
    constexpr std::string_view kShape = "00000000T000000.000Z.ecap";
    if (rest.ends_with(kUnfinished)) {
        rest = rest.substr(0, rest.rfind('.'));
    }
    return std::ranges::equal(rest, kShape, [](char found, char wanted) {
        return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
    });
}

bool is_of_series(std::string_view name, std::string_view name_start) {
    return name.starts_with(name_start) && is_time_and_extension(name.substr(name_start.size()));
}

std::string path_at(const std::string& prefix, uint64_t time_ns) {
    const auto seconds = static_cast<time_t>(time_ns / kSecond);
    tm utc{};
    char text[32];
    std::strftime(text, sizeof(text), "%Y%m%dT%H%M%S", ::gmtime_r(&seconds, &utc));
    return fmt::format("{}{}.{:03}Z{}", prefix, text, time_ns % kSecond / kMillisecond, kExtension);
}

}  // namespace

std::string FileSeries::prefix_of(const std::string& output) {
    return output.substr(0, output.size() - output.ends_with(kExtension) * kExtension.size()) + "-";
}

bool FileSeries::has_folder_to_itself(const std::string& output) {
    const std::string name_start(ecap::file_name_of(prefix_of(output)));
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory_of(output), error), end; entry != end;
         entry.increment(error)) {
        if (!is_of_series(entry->path().filename().native(), name_start)) {
            return false;
        }
    }
    return !error;
}

std::string FileSeries::next_path(const std::string& output) {
    return path_at(prefix_of(output), now_ns(CLOCK_REALTIME));
}

FileSeries::FileSeries(const std::string& output, uint32_t keep, Handover* handover)
    : prefix_(prefix_of(output)), keep_(keep), handover_(handover), claims_(directory_of(prefix_)) {
    // No file has a slash in its name.
    const std::string writes = fmt::format("{}/writes", ecap::file_name_of(prefix_));
    const std::string deletes = fmt::format("{}/deletes", ecap::file_name_of(prefix_));
    claims_.claim(writes);
    if (keep != 0) {
        claims_.claim(deletes);
    }
    if (claims_.is_claimed_by_another(keep != 0 ? writes : deletes)) {
        throw ecap::Error(
            fmt::format("another erecord is writing {}*{}, and --keep would make one delete the "
                        "other's files",
                        prefix_, kExtension),
            "choose another name with -o FILE");
    }
}

std::unique_ptr<CaptureFile> FileSeries::begin() const {
    // Two files may begin within one millisecond, also those of two recorders.
    for (uint64_t time_ns = now_ns(CLOCK_REALTIME);; time_ns += kMillisecond) {
        const std::string path = path_at(prefix_, time_ns);
        const NameClaims claims(directory_of(path));
        claims.claim(ecap::file_name_of(path));
        if (!claims.is_claimed_by_another(ecap::file_name_of(path)) &&
            ::access((path + kUnfinished).c_str(), F_OK) != 0 &&
            ::access(path.c_str(), F_OK) != 0) {
            return std::make_unique<CaptureFile>(path, kUnfinished);
        }
    }
}

std::unique_ptr<CaptureFile> FileSeries::try_to_begin() const {
    const ShortageWatch shortage;
    try {
        return begin();
    } catch (const ecap::Error&) {
        if (shortage.error_number() == 0) {
            throw;
        }
        return nullptr;
    }
}

void FileSeries::complete(CaptureFile& file) {
    const std::string name(ecap::file_name_of(file.path()));
    file.close();
    file.take_name();
    if (keep_ != 0) {
        own_.push_back(name);
        delete_oldest();
    }
}

void FileSeries::delete_oldest() {
    const std::string directory = directory_of(prefix_);
    const std::string name_start(ecap::file_name_of(prefix_));
    std::set<std::string> found;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename();
        if (is_of_series(name, name_start)) {
            found.insert(name);
        }
    }
    // The next file's turn makes up for it.
    if (error) {
        note_shortage(error.value());
        return;
    }
    // Any other is of an earlier run, whatever its name says: the clock may have been set back.
    std::erase_if(own_, [&found](const std::string& name) { return found.erase(name) == 0; });
    for (; !found.empty() && found.size() + own_.size() > keep_; found.erase(found.begin())) {
        delete_file(*found.begin(), true);
    }
    for (; own_.size() > keep_; own_.pop_front()) {
        delete_file(own_.front(), false);
    }
}

void FileSeries::delete_file(std::string_view name, bool is_of_earlier_run) const {
    const std::string path = prefix_.substr(0, prefix_.rfind('/') + 1).append(name);
    if (handover_) {
        handover_->delete_file(path, is_of_earlier_run);
    } else {
        ::unlink(path.c_str());
    }
}

}  // namespace erecord
