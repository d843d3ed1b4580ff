#include "report/symbols/given_maps.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/base/time_units.h"
#include "format/base/units.h"
#include "report/base/resource_limits.h"

namespace ereport {
namespace {

using Doubt = PerfMap::Doubt;

// Some file systems round their times.
constexpr uint64_t kTimeSlackNs = 2 * ecap::kSecond;
constexpr size_t kMostListed = 4;

// A service that is recorded twice is one process, as far as anything tells.
bool is_same_process(const ModuleUser& a, const ModuleUser& b) {
    if (a.recording_id == b.recording_id) {
        return a.serial == b.serial;
    }
    return a.launched_unix_ns == 0 && b.launched_unix_ns == 0 && !a.host.empty() &&
           std::tie(a.host, a.executable, a.container_id) ==
               std::tie(b.host, b.executable, b.container_id);
}

bool covers_a_page(const PerfMap& map, const ModuleUser& user) {
    return std::ranges::any_of(user.pages, [&](uint64_t page) {
        return map.find(page, page + ModuleUser::kPageBytes - 1) != nullptr;
    });
}

// A few may differ, where code was compiled anew since.
bool contradicts_most_names(const PerfMap& map, const JitRequest& request) {
    int64_t balance = 0;
    for (const auto& [address, name] : request.named) {
        if (const PerfMap::Code* code = map.find(address); code && code->doubt == Doubt::kNone) {
            balance += code->name == ecap::trimmed(name) ? 1 : -1;
        }
    }
    return balance < 0;
}

template <typename Items>
std::string list_some(const Items& items) {
    const size_t shown = std::min(items.size(), kMostListed);
    return fmt::format(
        "{}{}", fmt::join(items.begin(), std::next(items.begin(), shown), ", "),
        shown < items.size() ? fmt::format(" and {} more", items.size() - shown) : "");
}

}  // namespace

const PerfMap& GivenMaps::Map::read() {
    if (!contents) {
        std::ifstream text(file.path, std::ios::binary);
        struct stat status {};
        if (!text || ::stat(file.path.c_str(), &status) != 0) {
            throw_if_shortage("cannot read " + file.name, errno);
            why_unused = {ecap::system_error("cannot read " + file.name, errno).what(),
                          "copy it as a user who may read it"};
        }
        modified_unix_ns = status.st_mtim.tv_sec * ecap::kSecond;
        contents.emplace(text);
    }
    return *contents;
}

bool GivenMaps::Map::fits(const JitRequest& request) {
    const ModuleUser& user = *request.user;
    const auto refuse = [&](std::string_view reason, std::string hint) {
        if (!why_unused) {
            why_unused = {fmt::format("{} is not used: {}", file.name, reason), std::move(hint)};
        }
        return false;
    };
    const std::string own_map =
        fmt::format("it may be of another run, host or container; give the map of {}", user.name);
    if (user.is_redacted) {
        return refuse("a redacted capture has no addresses of JIT code",
                      "give the map to `ereport pack --redact`, with the capture as recorded");
    }
    if (read().empty()) {
        return refuse("it has no entries",
                      "a line reads START SIZE NAME, in hexadecimal and UTF-8");
    }
    if (modified_unix_ns + kTimeSlackNs < user.launched_unix_ns) {
        return refuse(fmt::format("it is older than the recorded process {}", user.pid), own_map);
    }
    if (!covers_a_page(read(), user)) {
        return refuse(fmt::format("it lists none of the sampled code of pid {}", user.pid),
                      own_map);
    }
    if (contradicts_most_names(read(), request)) {
        return refuse(fmt::format("the capture has other names for the code of pid {}", user.pid),
                      own_map);
    }
    return true;
}

void GivenMaps::Map::claim(const ModuleUser& user) {
    if (!owner) {
        owner = user;
    } else if (!is_same_process(*owner, user)) {
        const std::string problem = fmt::format(
            "fits several processes that had pid {}, and nothing tells whose it is", user.pid);
        const std::string hint = "`ereport pack -s MAP` each capture that has only one of them";
        // Names that were handed out cannot be taken back.
        if (has_named) {
            throw ecap::Error(fmt::format("{} {}", file.name, problem), hint);
        }
        fits_several = true;
        why_unused = {fmt::format("{} is not used: it {}", file.name, problem), hint};
    }
}

void GivenMaps::Map::add_warnings(std::vector<Warning>& warnings) const {
    const bool has_doubts = !reused_addresses.empty() || misses_last_line;
    if (!has_named && !has_doubts) {
        warnings.push_back(
            why_unused && (!owner || fits_several)
                ? *why_unused
                : Warning{fmt::format("{} adds nothing: it lists no sampled code of pid {} that "
                                      "lacks a name",
                                      file.name, file.pid)});
    }
    if (!reused_addresses.empty()) {
        warnings.push_back(
            {fmt::format("{} has several names for {} of the sampled addresses, which get none",
                         file.name, ecap::format_count(reused_addresses.size())),
             "the JIT reused them; erecord tells them apart if it finds the map while recording"});
    }
    if (misses_last_line) {
        warnings.push_back({file.name + " may be cut short, so its last line names nothing",
                            "copy it again; if the line is whole, end it with a newline"});
    }
    if (contents && !contents->empty() && contents->bad_lines() > 0) {
        warnings.push_back({fmt::format(
            "{}: line {} is not START SIZE NAME, and is left out{}", file.name,
            contents->first_bad_line(),
            contents->bad_lines() > 1 ? fmt::format(" with {} more", contents->bad_lines() - 1)
                                      : "")});
    }
}

GivenMaps::GivenMaps(const std::vector<FileTree::PerfMapPath>& paths) {
    for (const FileTree::PerfMapPath& path : paths) {
        maps_.push_back({path});
    }
}

JitNames GivenMaps::name_from(std::span<Map* const> maps, const JitRequest& request) {
    JitNames result;
    for (const uint64_t address : request.unnamed) {
        std::vector<std::pair<Map*, const PerfMap::Code*>> found;
        for (Map* map : maps) {
            if (const PerfMap::Code* code = map->read().find(address)) {
                found.emplace_back(map, code);
            }
        }
        const bool is_reused = std::ranges::any_of(found, [&](const auto& each) {
            return each.second->doubt == Doubt::kReused ||
                   each.second->name != found.front().second->name;
        });
        for (const auto& [map, code] : found) {
            if (is_reused) {
                map->reused_addresses.insert(address);
            } else if (code->doubt == Doubt::kCutLine) {
                map->misses_last_line = true;
            } else {
                map->has_named = true;
                result.names[address] = code->name;
                result.symbol_file = map->file.name;
            }
        }
    }
    return result;
}

std::map<uint32_t, JitNames> GivenMaps::name(const JitRequests& requests) {
    std::map<uint32_t, std::vector<Map*>> fitting;
    for (const auto& [module, request] : requests) {
        jit_pids_.insert(request.user->pid);
        for (Map& map : maps_) {
            if (map.file.pid == request.user->pid && map.fits(request)) {
                map.claim(*request.user);
                fitting[module].push_back(&map);
            }
        }
    }
    std::map<uint32_t, JitNames> results;
    for (auto& [module, maps] : fitting) {
        std::erase_if(maps, [](const Map* map) { return map->fits_several; });
        if (JitNames found = name_from(maps, requests.at(module)); !found.names.empty()) {
            results[module] = std::move(found);
        }
    }
    return results;
}

Warning GivenMaps::about_other_pids(std::span<const std::string_view> names) const {
    const std::string unused =
        fmt::format("{} {} not used", list_some(names), names.size() > 1 ? "are" : "is");
    if (jit_pids_.empty()) {
        return {unused + ": no JIT code was sampled"};
    }
    return {fmt::format("{}: JIT code was sampled only in pid {}", unused, list_some(jit_pids_)),
            fmt::format("a container numbers its processes anew; call a map from there by the "
                        "capture's pid, as in perf-{}.map",
                        *jit_pids_.begin())};
}

std::vector<Warning> GivenMaps::warnings() const {
    std::vector<Warning> warnings;
    std::vector<std::string_view> of_other_pids;
    for (const Map& map : maps_) {
        if (jit_pids_.contains(map.file.pid)) {
            map.add_warnings(warnings);
        } else {
            of_other_pids.emplace_back(map.file.name);
        }
    }
    if (!of_other_pids.empty()) {
        warnings.push_back(about_other_pids(of_other_pids));
    }
    return warnings;
}

}  // namespace ereport
