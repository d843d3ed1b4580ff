#include "report/annotate/source_finder.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/text.h"
#include "report/annotate/build_files.h"
#include "report/symbols/decompress.h"

namespace ereport {
namespace {

// Reproducible builds date their files to the first second or day of 1970.
constexpr int64_t kEarliestTrueTimeNs = int64_t{86'400} * 1'000'000'000;
constexpr size_t kMostNamesakes = 64;

PlainBytes debug_section(const ElfFile& file, std::string_view part) {
    for (const char* prefix : {".debug_", ".zdebug_"}) {
        if (const ecap::ElfSection* section = file.view().section(prefix + std::string(part))) {
            return read_section(file.view(), *section).value_or(PlainBytes{});
        }
    }
    return {};
}

SourceChecksums checksums_in(const ElfFile& file) {
    const PlainBytes lines = debug_section(file, "line");
    const PlainBytes strings = debug_section(file, "str");
    const PlainBytes line_strings = debug_section(file, "line_str");
    return LineTable::read_checksums({lines.bytes, strings.bytes, line_strings.bytes});
}

}  // namespace

std::string_view to_string(SourceCheck check) {
    constexpr std::string_view kNames[] = {"verified", "debuginfod", "unchecked", "newer",
                                           "misfit",   "differs",    "missing"};
    return kNames[static_cast<size_t>(check)];
}

SourceFinder::SourceFinder(const Profile& profile, std::optional<SourcePlaces> places,
                           FileFinder& finder)
    : profile_(profile), places_(std::move(places)), finder_(finder) {
    for (uint32_t id = 1; id < profile.frames.size(); ++id) {
        const Function& function = profile.function_of(id);
        landmarks_[{function.module, profile.texts[function.file]}].add(
            profile.texts[function.name], function.start_line, profile.frames[id].line);
    }
}

const SourceFinder::Build& SourceFinder::build_of(uint32_t module) {
    const auto [found, is_new] = builds_.try_emplace(module);
    Build& build = found->second;
    if (!is_new) {
        return build;
    }
    if (const auto start = static_cast<int64_t>(profile_.coverage.start_unix_ns);
        start > kEarliestTrueTimeNs) {
        build.made_unix_ns = start;
    }
    for (const auto& file : open_build_files(profile_.modules[module], finder_)) {
        if (build.checksums.empty()) {
            build.checksums = checksums_in(*file);
        }
        const int64_t written = modification_time_unix_ns(file->path()).value_or(0);
        if (written > kEarliestTrueTimeNs && written < build.made_unix_ns.value_or(INT64_MAX)) {
            build.made_unix_ns = written;
            build.made = "the build";
        }
    }
    return build;
}

void SourceFinder::judge(uint32_t module, bool is_served, SourceFile& file) {
    const auto rule = [&](SourceCheck check, std::string verdict) {
        file.check = check;
        file.verdict = std::move(verdict);
    };
    const Build& build = build_of(module);
    const auto landmarks = landmarks_.find({module, file.recorded_path});
    const std::string misfit =
        landmarks != landmarks_.end() ? landmarks->second.misfit_of(file.text) : "";
    if (const auto sums = build.checksums.find(file.recorded_path); sums != build.checksums.end()) {
        const auto is_known = [&](const std::string& sum) { return sums->second.contains(sum); };
        std::ranges::any_of(file.text.checksums(), is_known)
            ? rule(SourceCheck::kVerified, "has the checksum of the file that was compiled")
            : rule(
                  SourceCheck::kDiffers,
                  "is not the file that was compiled: its checksum differs, so lines may be wrong");
    } else if (is_served) {
        rule(SourceCheck::kServed, "came from debuginfod, by build-id");
    } else if (!misfit.empty()) {
        rule(SourceCheck::kMisfit, "does not look like the file that ran: " + misfit);
    } else if (file.text.modified_unix_ns() > build.made_unix_ns.value_or(INT64_MAX)) {
        rule(
            SourceCheck::kNewer,
            fmt::format("is newer than {} and has no checksum, so lines may be wrong", build.made));
    } else {
        rule(SourceCheck::kUnchecked, "is unchecked, for want of a checksum");
    }
}

SourceFile SourceFinder::search(uint32_t module, const std::string& recorded_path) {
    SourceFile best{.recorded_path = recorded_path, .verdict = "was not found"};
    if (!places_) {
        best.verdict = "was not asked for";
        return best;
    }
    const auto consider = [&](const std::string& path, SourceCheck worst_wanted, bool is_served) {
        std::string problem;
        std::optional<SourceText> text =
            best.check == SourceCheck::kVerified ? std::nullopt : SourceText::read(path, problem);
        if (text) {
            SourceFile file{recorded_path, ecap::printable(path), {}, {}, std::move(*text)};
            judge(module, is_served, file);
            if (file.check <= worst_wanted) {
                best = std::move(file);
            }
        } else if (!problem.empty() && best.check == SourceCheck::kMissing) {
            best.verdict = path == recorded_path
                               ? problem
                               : fmt::format("was not read: {} {}", ecap::printable(path), problem);
        }
    };
    // The first that exists is what the user asked for, and only a checksum may overrule that.
    const auto worst_wanted = [&] {
        return best.check == SourceCheck::kMissing ? SourceCheck::kDiffers : SourceCheck::kVerified;
    };
    for (const std::string& path : places_->candidates(recorded_path)) {
        consider(path, worst_wanted(), false);
    }
    if (best.check >= SourceCheck::kDiffers) {
        std::vector<std::string> paths = places_->namesakes(recorded_path);
        paths.resize(std::min(paths.size(), kMostNamesakes));
        for (const std::string& path : paths) {
            consider(path, paths.size() == 1 ? worst_wanted() : SourceCheck::kVerified, false);
        }
        if (paths.size() > 1 && best.check == SourceCheck::kMissing) {
            best.verdict = ecap::printable(fmt::format("may be {} or {}", paths[0], paths[1]));
        }
    }
    if (best.is_flagged()) {
        const std::string path = finder_.download_source(profile_.modules[module].recorded.identity,
                                                         recorded_path, warnings_);
        consider(path, std::max(worst_wanted(), SourceCheck::kServed), true);
    }
    return best;
}

const SourceFile& SourceFinder::find(uint32_t module, std::string_view recorded_path) {
    const std::pair key(module, std::string(recorded_path));
    const auto found = files_.find(key);
    return found != files_.end() ? found->second
                                 : files_.emplace(key, search(module, key.second)).first->second;
}

}  // namespace ereport
