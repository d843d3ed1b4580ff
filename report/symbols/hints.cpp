#include "report/symbols/hints.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/symbols/elf_file.h"
#include "report/symbols/jit_hints.h"

namespace ereport {
namespace {

using ecap::ModuleKind;

constexpr size_t kShortContainerId = 12;

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != text.npos;
}

bool is_from_a_package_index(std::string_view path) {
    return contains(path, "/site-packages/") || contains(path, "/node_modules/") ||
           (contains(path, "/dist-packages/") && path.starts_with("/usr/local/"));
}

bool is_from_a_distribution(const ecap::Module& module) {
    constexpr std::string_view kPlaces[] = {"/usr/bin/", "/usr/sbin/", "/usr/lib",
                                            "/bin/",     "/sbin/",     "/lib"};
    return !module.identity.build_id.empty() &&
           std::ranges::any_of(kPlaces, [&](auto place) { return module.path.starts_with(place); });
}

// A library's folder tells the family of its distribution.
std::string_view debug_package_at(std::string_view path) {
    if (contains(path, "-linux-gnu")) {
        return "-dbgsym or -dbg package (.deb, .ddeb)";
    }
    return contains(path, "/lib64/") ? "-debuginfo package (.rpm)" : "debug package (.deb, .rpm)";
}

std::string fix_for_file(const ecap::Module& module, const ModuleUser& user,
                         const SearchOutcome& outcome) {
    const std::string build =
        fmt::format("{} ({})", short_name(module.path), describe(module.identity));
    const bool is_contained = !user.container_id.empty();
    const std::string container = "container " + user.container_id.substr(0, kShortContainerId);
    const std::string_view or_servers = outcome.has_servers ? "" : ", or set DEBUGINFOD_URLS";
    const bool is_packaged = is_from_a_distribution(module);
    if (is_contained && !outcome.has_file) {
        return fmt::format(
            "give the image of {} with -s (docker save IMAGE -o image.tar); if {} is stripped "
            "there, also its {}",
            container, build, is_packaged ? debug_package_at(module.path) : "debug file");
    }
    if (is_packaged && is_contained) {
        return fmt::format(
            "ereport symbols add FILE, with the {} of {} from the distribution in {}{}",
            debug_package_at(module.path), build, container, or_servers);
    }
    if (is_packaged) {
        return fmt::format(
            "ereport symbols add FILE, with the {} of {}; or install that debug package{}",
            debug_package_at(module.path), build, or_servers);
    }
    if (is_from_a_package_index(module.path)) {
        return fmt::format(
            "ereport symbols add FILE, with its publisher's debug file of {}; or build that "
            "package from source with -g, and record again",
            build);
    }
    if (gives_names(outcome.source) && !outcome.has_unnamed_code) {
        return fmt::format(
            "ereport symbols add FILE, with the debug file of {}, for lines and inline frames; if "
            "there is none, build with -g and record again",
            build);
    }
    return fmt::format(
        "ereport symbols add FILE, with {} {}, its debug file, or an archive that holds one; "
        "if there is none, build with -g, keep the unstripped file, and record again",
        outcome.has_file ? "the unstripped" : "a copy of", build);
}

std::string debug_package_of_kernel(const ModuleUser& user) {
    return "the debug package of " +
           (user.kernel_release.empty() ? "the recorded kernel" : "kernel " + user.kernel_release);
}

}  // namespace

std::string fix_for(const ecap::Module& module, const ModuleUser& user,
                    const SearchOutcome& outcome) {
    constexpr std::string_view kSeeKernel =
        "record again as root, with the sysctl kernel.kptr_restrict below 2";
    if (gives_lines(outcome.source)) {
        return {};
    }
    if (module.kind == ModuleKind::kElf) {
        if (module.identity.empty() && user.is_imported) {
            return "no file can be matched without a build-id; use perf record --buildid-mmap";
        }
        return module.identity.empty()
                   ? "erecord could not read the file, so none can be matched; record again as root"
                   : fix_for_file(module, user, outcome);
    }
    if (!outcome.has_unnamed_code) {
        return {};
    }
    switch (module.kind) {
        case ModuleKind::kVdso:
            return fmt::format("the vDSO names only its entry points; give {} with -s",
                               debug_package_of_kernel(user));
        case ModuleKind::kKernel:
        case ModuleKind::kKernelModule:
            return module.identity.build_id.empty()
                       ? std::string(kSeeKernel)
                       : fmt::format("give {} or {} with -s; or {}", debug_package_of_kernel(user),
                                     module.kind == ModuleKind::kKernel ? "its vmlinux"
                                                                        : "the module's .ko file",
                                     kSeeKernel);
        case ModuleKind::kAnonymous:
            return is_jit_code(module) ? fix_for_jit_code(user) : "";
        default:
            return {};
    }
}

}  // namespace ereport
