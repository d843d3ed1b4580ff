#include "record/source/kernel_bugs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <memory>
#include <sstream>
#include <vector>

#include "record/model/raw_event.h"
#include "record/system/files.h"

namespace erecord {
namespace {

using Version = std::array<unsigned, 3>;

struct Range {
    Version first;
    Version fixed;
};

struct BugRow {
    KernelPath path;
    const char* harm;
    std::vector<Range> ranges;
    // Asked only of a kernel in the ranges, as it may be slow.
    bool (*is_exposed)(const Kernel&);
    const char* other_cure = nullptr;
};

std::string read_proc(const Kernel& kernel, const char* name) {
    return read_file(kernel.root + "/proc/" + name).value_or("");
}

// Only a configuration that says so counts.
bool is_built_without(const Kernel& kernel, std::string_view option) {
    const std::string unset = fmt::format("# {} is not set\n", option);
    for (const std::string& path :
         {std::string("/proc/config.gz"), "/boot/config-" + kernel.release}) {
        const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
            gzopen((kernel.root + path).c_str(), "rbe"), gzclose);
        if (file) {
            char line[256];
            while (gzgets(file.get(), line, sizeof(line))) {
                if (line == unset) {
                    return true;
                }
            }
            return false;
        }
    }
    return false;
}

bool hardens_usercopy(const Kernel& kernel) {
    bool is_switched_off = false;
    std::istringstream words(read_proc(kernel, "cmdline"));
    // What follows "--" goes to init.
    for (std::string word; words >> word && word != "--";) {
        if (word.starts_with("hardened_usercopy=")) {
            is_switched_off = word.ends_with("=off");
        }
    }
    return !is_switched_off && !is_built_without(kernel, "CONFIG_HARDENED_USERCOPY");
}

bool is_real_time(const Kernel& kernel) {
    return kernel.version.find("PREEMPT_RT") != std::string::npos;
}

bool walks_deeper_than_our_buffer(const Kernel& kernel) {
    const std::string depth = read_proc(kernel, "sys/kernel/perf_event_max_stack");
    return depth.empty() || to_number(depth) > kMostKernelFrames;
}

// docs/deployment.md has each row's source, and the known bugs that erecord cannot reach.
std::vector<BugRow> known_bugs() {
    return {
        {KernelPath::kBpfSampling,
         "can hang when BPF reads a process's memory under hardened usercopy",
         {{{5, 19, 0}, {6, 1, 36}}, {{6, 2, 0}, {6, 3, 10}}},
         hardens_usercopy,
         "boot with hardened_usercopy=off"},
        {KernelPath::kBpfSampling,
         "can sleep inside an interrupt when BPF writes to its ring under PREEMPT_RT",
         {{{5, 8, 0}, {6, 1, 115}}, {{6, 2, 0}, {6, 6, 84}}, {{6, 7, 0}, {6, 11, 6}}},
         is_real_time},
        {KernelPath::kListingSleepers,
         "can overrun a buffer when BPF takes a sleeping thread's stack",
         {{{4, 18, 0}, {6, 1, 191}},
          {{6, 2, 0}, {6, 6, 160}},
          {{6, 7, 0}, {6, 12, 109}},
          {{6, 13, 0}, {6, 18, 50}},
          {{6, 19, 0}, {7, 2, 4}}},
         walks_deeper_than_our_buffer,
         "set kernel.perf_event_max_stack back to 127"},
        {KernelPath::kListingSleepers,
         "can read a freed stack when BPF takes that of a thread which exits",
         {{{5, 9, 0}, {5, 10, 30}}, {{5, 11, 0}, {5, 12, 0}}},
         [](const Kernel&) { return true; }},
        {KernelPath::kPerfOnCgroup,
         "can crash after perf events that follow a cgroup are closed",
         {{{6, 6, 87}, {6, 6, 145}}, {{6, 12, 23}, {6, 12, 96}}, {{6, 13, 0}, {6, 16, 0}}},
         [](const Kernel&) { return true; }},
        {KernelPath::kPerfInKernelCode,
         "can crash when perf events copy the stack of a process that is exiting",
         {{{3, 7, 0}, {5, 4, 295}},
          {{5, 5, 0}, {5, 10, 239}},
          {{5, 11, 0}, {5, 15, 186}},
          {{5, 16, 0}, {6, 1, 142}},
          {{6, 2, 0}, {6, 6, 95}},
          {{6, 7, 0}, {6, 12, 35}},
          {{6, 13, 0}, {6, 15, 4}}},
         [](const Kernel& kernel) { return kernel.machine == "aarch64"; }},
    };
}

std::optional<Version> parse_version(const std::string& word) {
    Version version{};
    const int fields =
        std::sscanf(word.c_str(), "%4u.%4u.%4u", &version[0], &version[1], &version[2]);
    return fields >= 2 ? std::optional(version) : std::nullopt;
}

// The upstream versions that this kernel may be. One, where it tells.
struct Candidates {
    Version oldest{};
    Version newest{UINT_MAX};
};

Candidates upstream_versions(const Kernel& kernel) {
    const std::optional<Version> named = parse_version(kernel.release);
    // Under `setarch --uname-2.6` every kernel calls itself 2.6.
    if (!named || (*named)[0] < 3) {
        return {};
    }
    const auto [major, minor, patch] = *named;
    if (patch != 0) {
        return {*named, *named};
    }
    // Distributions hold the patch level at 0. Debian has the true one in `uname -v`, and Ubuntu in
    // its signature.
    std::istringstream words(kernel.version + " " + read_proc(kernel, "version_signature"));
    for (std::string word; words >> word;) {
        const Version told = parse_version(word).value_or(Version{});
        if (told[0] == major && told[1] == minor && told[2] != 0) {
            return {told, told};
        }
    }
    return {*named, {major, minor, UINT_MAX}};
}

}  // namespace

Kernel Kernel::running() {
    utsname system{};
    ::uname(&system);
    return {.release = system.release, .version = system.version, .machine = system.machine};
}

std::optional<KernelBug> find_kernel_bug(KernelPath path, const Kernel& kernel) {
    const Candidates versions = upstream_versions(kernel);
    const auto may_hold_it = [&](const Range& range) {
        return range.first <= versions.newest && versions.oldest < range.fixed;
    };
    for (const BugRow& bug : known_bugs()) {
        const auto range = std::ranges::find_if(bug.ranges, may_hold_it);
        if (bug.path != path || range == bug.ranges.end() || !bug.is_exposed(kernel)) {
            continue;
        }
        const std::string name = versions.oldest == versions.newest
                                     ? fmt::format("{}", fmt::join(versions.oldest, "."))
                                     : kernel.release + ", whose patch level is unknown,";
        return KernelBug{
            fmt::format("Linux {} {}", name, bug.harm),
            fmt::format("update the kernel to {}{}{}", fmt::join(range->fixed, "."),
                        bug.other_cure ? ", or " : "", bug.other_cure ? bug.other_cure : "")};
    }
    return std::nullopt;
}

}  // namespace erecord
