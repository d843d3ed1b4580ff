#include "record/session/cgroup_search.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>
#include <vector>

#include "format/base/error.h"
#include "format/base/text.h"
#include "record/system/files.h"
#include "record/system/proc/cgroups.h"

namespace erecord {
namespace {

using Paths = std::vector<std::string>;

// The kinds of unit that can have a cgroup, the likeliest first.
constexpr std::string_view kUnitTypes[] = {".service", ".scope", ".slice",
                                           ".socket",  ".mount", ".swap"};
constexpr size_t kMostListed = 20;
// As `docker ps` shows it.
constexpr size_t kShortIdDigits = 12;

Paths where(Paths paths, const std::function<bool(std::string_view path)>& holds) {
    std::erase_if(paths, std::not_fn(holds));
    return paths;
}

// Leaves all of them where it holds for none.
void prefer(Paths& paths, const std::function<bool(std::string_view path)>& holds) {
    if (std::ranges::any_of(paths, holds)) {
        paths = where(std::move(paths), holds);
    }
}

std::string_view parent_of(std::string_view path) {
    return path.substr(0, path.rfind('/'));
}

std::string listed(Paths items) {
    const size_t more = items.size() - std::min(items.size(), kMostListed);
    items.resize(items.size() - more);
    return fmt::format("{}{}", fmt::join(items, ", "),
                       more ? fmt::format(" and {} more", more) : "");
}

std::string only_cgroup(const std::string& root, Paths paths, std::string_view option,
                        std::string_view word) {
    // What has stopped may have left its cgroup behind.
    prefer(paths,
           [&](std::string_view path) { return !is_empty_cgroup(root + std::string(path)); });
    if (paths.size() > 1) {
        throw ecap::Error(
            fmt::format("{}: '{}' fits {} cgroups: {}", option, word, paths.size(), listed(paths)),
            "choose one with --cgroup PATH");
    }
    return paths.front();
}

// Empty for a name that is no unit's.
std::string_view type_of(std::string_view name) {
    const auto* type =
        std::ranges::find_if(kUnitTypes, [&](auto suffix) { return name.ends_with(suffix); });
    return type == std::end(kUnitTypes) ? "" : *type;
}

// systemd puts a _ before a name that could be a file of the cgroup, such as cpu.service.
std::string_view unit_of(std::string_view path) {
    const std::string_view name = ecap::file_name_of(path);
    return name.substr(name.starts_with('_'));
}

// Otherwise it belongs to a user's systemd, or to one in a container.
bool is_system_unit(std::string_view path) {
    for (path = parent_of(path); path.ends_with(".slice");) {
        path = parent_of(path);
    }
    return path.empty();
}

// Whether systemd made this slice for the instances of a template.
bool is_slice_of_template(std::string_view path, std::string_view instance) {
    std::string suffix = "-";
    for (const char letter : instance.substr(0, instance.find('@'))) {
        suffix += letter == '-' ? std::string("\\x2d") : std::string(1, letter);
    }
    return path.ends_with(suffix + ".slice");
}

// `stem` and `type` are in lower case, and the type may be empty.
Paths units_named(const Paths& units, const std::string& stem, std::string_view type) {
    const std::string instance_start = stem.ends_with('@') ? stem : stem + "@";
    for (const std::string_view tried : kUnitTypes) {
        const Paths of_type = where(units, [&](std::string_view path) {
            return path.ends_with(tried) && (type.empty() || type == tried);
        });
        Paths found = where(of_type, [&](std::string_view path) {
            return ecap::lower_case(unit_of(path)) == stem + std::string(tried);
        });
        if (!found.empty()) {
            return found;
        }
        // A template stands for its instances, and their slice holds later ones too.
        std::set<std::string> instances;
        for (const std::string& path : of_type) {
            if (ecap::lower_case(unit_of(path)).starts_with(instance_start)) {
                const std::string_view parent = parent_of(path);
                instances.emplace(is_slice_of_template(parent, unit_of(path)) ? parent : path);
            }
        }
        if (!instances.empty()) {
            return {instances.begin(), instances.end()};
        }
    }
    return {};
}

ecap::Error no_such_unit(const Paths& units, std::string_view name, const std::string& stem) {
    constexpr size_t kShortestLikeness = 3;
    std::set<std::string> similar;
    for (const std::string& path : units) {
        const std::string unit = ecap::lower_case(unit_of(path));
        const std::string other = unit.substr(0, std::min(unit.find('@'), unit.rfind('.')));
        if (std::min(other.size(), stem.size()) >= kShortestLikeness &&
            (unit.find(stem) != std::string::npos || stem.starts_with(other))) {
            similar.emplace(unit_of(path));
        }
    }
    return ecap::Error(
        fmt::format("--unit: no running unit is named '{}'", name),
        !similar.empty() ? "these have similar names: " + listed({similar.begin(), similar.end()})
        : units.empty()  ? "no unit shows here; run erecord on a host with systemd, outside any "
                           "container, or use --name or -p"
                         : "`systemctl list-units --state=running` lists them; --name can wait "
                           "for a program that has yet to start");
}

// Podman and CRI-O give the container's monitor a cgroup with the same id.
std::string container_of(std::string_view path) {
    const std::string_view name = ecap::file_name_of(path);
    return name.find("conmon") == std::string_view::npos ? container_id_in(name) : "";
}

std::string digits_of(std::string_view id) {
    // kubectl writes containerd://ID.
    const size_t scheme = id.find("://");
    std::string digits =
        ecap::lower_case(scheme == std::string_view::npos ? id : id.substr(scheme + 3));
    if (digits.empty() || digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
        throw ecap::Error(
            fmt::format("--container: '{}' is not a hexadecimal id", id),
            "only the daemon knows names: write --container \"$(docker inspect -f '{{.Id}}' "
            "NAME)\", or use --cgroup PATH");
    }
    return digits;
}

}  // namespace

FoundCgroup find_unit(const std::string& root, std::string_view name) {
    const std::string lower = ecap::lower_case(name);
    if (lower == "-.slice") {
        return {"/", "unit -.slice"};
    }
    const std::string_view type = type_of(lower);
    const std::string stem = lower.substr(0, lower.size() - type.size());
    const Paths units =
        where(list_cgroups(root), [](std::string_view path) { return !type_of(path).empty(); });
    Paths found = units_named(units, stem, type);
    if (found.empty()) {
        throw no_such_unit(units, name, stem);
    }
    prefer(found, [&](std::string_view path) {
        return unit_of(path).starts_with(name.substr(0, stem.size()));
    });
    // As for systemctl without --user.
    prefer(found, is_system_unit);
    const std::string path = only_cgroup(root, found, "--unit", name);
    return {path, fmt::format("unit {}", unit_of(path))};
}

FoundCgroup find_container(const std::string& root, std::string_view id) {
    const std::string digits = digits_of(id);
    const Paths containers = where(list_cgroups(root), [](std::string_view path) {
        const std::string own = container_of(path);
        // Of a container's cgroups, the outermost holds the rest.
        return !own.empty() && parent_of(path).find(own) == std::string_view::npos;
    });
    Paths found = where(
        containers, [&](std::string_view path) { return container_of(path).starts_with(digits); });
    if (found.empty()) {
        throw ecap::Error(
            fmt::format("--container: no running container has an id that starts with {}", digits),
            containers.empty()
                ? "none shows here; run erecord on the containers' host, outside any of them"
                : "`docker ps`, `podman ps` or `crictl ps` lists the ids");
    }
    std::set<std::string> ids;
    for (const std::string& path : found) {
        ids.insert(container_of(path));
    }
    if (ids.size() > 1) {
        throw ecap::Error(fmt::format("--container: {} fits {} containers: {}", digits, ids.size(),
                                      listed({ids.begin(), ids.end()})),
                          "give more digits of the id");
    }
    return {only_cgroup(root, found, "--container", digits),
            "container " + ids.begin()->substr(0, kShortIdDigits)};
}

}  // namespace erecord
