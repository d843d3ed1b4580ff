#include "report/symbols/pack.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "format/base/units.h"
#include "report/symbols/kernel_module_map.h"
#include "report/symbols/module_user.h"

namespace ereport {
namespace {

using ecap::FrameNames;
using ecap::Segment;
using FramesByModule = std::map<uint32_t, std::vector<uint32_t>>;

// The ids of the frames in any stack, by module.
FramesByModule sampled_frames(const Segment& segment) {
    std::vector<bool> node_is_used(segment.nodes.size());
    segment.for_each_row([&](const Segment::Sample& row) {
        node_is_used[row.user_stack] = node_is_used[row.kernel_stack] = true;
    });
    for (const Segment::EndedWait& row : segment.ended_waits) {
        const Segment::Frame& lock = segment.frames[segment.nodes[row.end.lock].frame];
        node_is_used[row.end.lock] = segment.modules[lock.module].kind == ecap::ModuleKind::kElf;
    }
    std::set<uint32_t> used;
    for (size_t id = segment.nodes.size() - 1; id > 0; --id) {
        if (node_is_used[id]) {
            node_is_used[segment.nodes[id].parent] = true;
            used.insert(segment.nodes[id].frame);
        }
    }
    FramesByModule by_module;
    for (const uint32_t frame : used) {
        by_module[segment.frames[frame].module].push_back(frame);
    }
    return by_module;
}

// By module.
std::vector<ModuleUser> users_in(const Segment& segment) {
    std::vector<uint32_t> places(segment.modules.size());
    std::iota(places.begin(), places.end(), 0);
    std::vector<ModuleUser> users;
    note_module_users(segment, places, users);
    return users;
}

std::string_view carried_name(const Segment& segment, uint32_t id) {
    const Segment::Frame& frame = segment.frames[id];
    return frame.name_count > 0 ? segment.functions[segment.names[frame.first_name].function].name
                                : std::string_view();
}

class NameFinder {
public:
    explicit NameFinder(const SymbolOptions& options) : symbolizer_(options) {}

    FrameNames find_names(const Segment& segment) {
        const auto by_module = sampled_frames(segment);
        const std::vector<ModuleUser> users = users_in(segment);
        std::vector<ModuleRequest> requests;
        for (const auto& [module, frames] : by_module) {
            ModuleRequest& request =
                requests.emplace_back(ModuleRequest{&segment.modules[module], {}, &users[module]});
            for (const uint32_t frame : frames) {
                request.addresses.push_back(segment.frames[frame].address);
            }
        }
        std::vector<ModuleNames> results = symbolizer_.symbolize(requests);
        const auto jit_names = find_jit_names(segment, by_module, users);
        FrameNames names;
        auto result = results.begin();
        for (const auto& [module, frames] : by_module) {
            if (const auto from_map = jit_names.find(module); from_map != jit_names.end()) {
                take_jit_names(segment, frames, from_map->second, names);
            } else {
                take_names(segment, frames, *result, names);
            }
            ++result;
        }
        return names;
    }

    void warn_of_frames_left_out(size_t count) {
        warn(
            {fmt::format("the names of {} addresses are past the format's limits, and are left out",
                         ecap::format_count(count)),
             "send the debug files along with the capture"});
    }

    PackOutcome finish(ecap::RewrittenCapture written) && {
        const std::vector<Warning> about_paths = symbolizer_.warnings();
        outcome_.warnings.insert(outcome_.warnings.begin(), about_paths.begin(), about_paths.end());
        outcome_.written = std::move(written);
        return std::move(outcome_);
    }

private:
    std::map<uint32_t, JitNames> find_jit_names(const Segment& segment,
                                                const FramesByModule& by_module,
                                                const std::vector<ModuleUser>& users) {
        JitRequests requests;
        for (const auto& [module, frames] : by_module) {
            if (symbolizer_.has_perf_maps() && is_jit_code(segment.modules[module])) {
                JitRequest& request = requests[module] = {&users[module]};
                for (const uint32_t frame : frames) {
                    request.add(segment.frames[frame].address, carried_name(segment, frame));
                }
            }
        }
        return symbolizer_.name_jit_code(requests);
    }

    void take_jit_names(const Segment& segment, const std::vector<uint32_t>& frames,
                        const JitNames& found, FrameNames& names) {
        for (const uint32_t frame : frames) {
            if (is_jit_name(carried_name(segment, frame))) {
                ++outcome_.named_addresses;
            } else if (const auto named = found.names.find(segment.frames[frame].address);
                       named != found.names.end()) {
                names[frame] = {{.function = named->second}};
                ++outcome_.named_addresses;
            }
        }
        outcome_.sampled_addresses += frames.size();
    }

    void take_names(const Segment& segment, const std::vector<uint32_t>& frames, ModuleNames& found,
                    FrameNames& names) {
        const ecap::Module& module = segment.modules[segment.frames[frames.front()].module];
        const std::string unnamed_prefix = first_name_of(module) + "+0x";
        bool carries_names = false;
        for (size_t i = 0; i < frames.size(); ++i) {
            const Segment::Frame& frame = segment.frames[frames[i]];
            AddressNames& address = found.addresses[i];
            address.take_function_distance(frame.function_distance);
            const Segment::Name* carried =
                frame.name_count > 0 ? &segment.names[frame.first_name] : nullptr;
            const bool has_name =
                carried && !segment.functions[carried->function].name.starts_with(unnamed_prefix);
            carries_names = carries_names || has_name;
            outcome_.named_addresses += has_name || !address.frames.empty() ? 1 : 0;
            if (!address.frames.empty()) {
                if (!has_name || is_better(address, segment.functions[carried->function], module)) {
                    names[frames[i]] = std::move(address.frames);
                }
            } else if (!carried && address.function_start != address.address) {
                // Only the file can tell which unnamed addresses are one function.
                names[frames[i]] = {
                    {fmt::format("{}{:x}", unnamed_prefix, address.function_start)}};
            }
        }
        outcome_.sampled_addresses += frames.size();
        // Whoever packs a packed capture again is likely to have other builds of its libraries.
        if (carries_names && found.source == SymbolSource::kMismatch &&
            module.kind == ecap::ModuleKind::kElf) {
            return;
        }
        std::ranges::for_each(found.warnings, [&](const Warning& warning) { warn(warning); });
        if (!gives_names(found.source) && !carries_names) {
            outcome_.lacks_symbols = true;
            warn({fmt::format("{}, so the packed capture has none",
                              describe_lack(found.source, module.path)),
                  found.fix});
        }
    }

    // The file tells of debug data, since a line may be 0 there too.
    // The running kernel's own symbols are as good as those of its file.
    static bool is_better(const AddressNames& found, const Segment::Function& carried,
                          const ecap::Module& module) {
        const bool has_file = !found.frames.front().file.empty();
        if (module.kind == ecap::ModuleKind::kKernelModule) {
            return has_file && may_place_named_frame(found.address);
        }
        return has_file || (carried.file.empty() && module.kind != ecap::ModuleKind::kKernel);
    }

    // Reports call a build by the first path that it was seen at.
    const std::string& first_name_of(const ecap::Module& module) {
        return short_names_.try_emplace(module.identity, short_name(module.path)).first->second;
    }

    void warn(Warning warning) {
        if (warned_.insert(warning.message).second) {
            outcome_.warnings.push_back(std::move(warning));
        }
    }

    Symbolizer symbolizer_;
    std::map<ecap::ElfIdentity, std::string> short_names_;
    std::set<std::string> warned_;
    PackOutcome outcome_;
};

}  // namespace

PackOutcome pack(ecap::Input& input, const PackOptions& options,
                 const std::function<void(std::string_view)>& write) {
    NameFinder finder(options.symbols);
    ecap::RewrittenCapture written = ecap::rewrite_capture(
        input,
        {.find_names = [&](const Segment& segment) { return finder.find_names(segment); },
         .on_frames_left_out = [&](size_t count) { finder.warn_of_frames_left_out(count); },
         .redact = options.redact},
        write);
    return std::move(finder).finish(std::move(written));
}

}  // namespace ereport
