#include "report/profile/naming.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "format/base/shortage.h"
#include "report/symbols/hints.h"
#include "report/symbols/kernel_module_map.h"

namespace ereport {
namespace {

using ecap::ModuleKind;

// The sampled frames of one module, and what its symbol file says of them.
struct ModuleWork {
    std::vector<uint32_t> frames;
    std::vector<uint64_t> addresses;  // distinct and sorted
    ModuleNames found;
    JitNames from_maps;
};

using Work = std::map<uint32_t, ModuleWork>;

Work collect_sampled_frames(const RawProfile& raw) {
    std::vector<bool> node_is_used(raw.nodes.size());
    const auto use = [&](uint32_t id) {
        const SampleKey& sample = raw.samples[id];
        node_is_used[sample.user_stack] = true;
        node_is_used[sample.kernel_stack] = true;
        node_is_used[sample.interpreter_stack] = true;
    };
    for (uint32_t id = 0; id < raw.samples.size(); ++id) {
        if (!raw.weight_of_sample[id].empty()) {
            use(id);
        }
    }
    raw.waits.for_each_use(use, [&](uint32_t lock) { node_is_used[lock] = true; });
    std::vector<bool> frame_is_used(raw.frames.size());
    for (uint32_t id = raw.nodes.size() - 1; id > 0; --id) {
        if (node_is_used[id]) {
            node_is_used[raw.nodes[id].parent] = true;
            frame_is_used[raw.nodes[id].frame] = true;
        }
    }
    Work work;
    for (uint32_t id = 1; id < raw.frames.size(); ++id) {
        if (frame_is_used[id]) {
            ModuleWork& module = work[raw.frames[id].module];
            module.frames.push_back(id);
            module.addresses.push_back(raw.frames[id].address);
        }
    }
    for (auto& [id, module] : work) {
        std::vector<uint64_t>& addresses = module.addresses;
        std::ranges::sort(addresses);
        addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
    }
    return work;
}

bool is_kernel_code(ModuleKind kind) {
    return kind == ModuleKind::kKernel || kind == ModuleKind::kKernelModule;
}

bool can_have_symbol_file(const ecap::Module& module) {
    const bool is_elf = module.kind == ModuleKind::kElf || is_kernel_code(module.kind);
    return module.kind == ModuleKind::kVdso || (is_elf && !module.identity.empty());
}

const ModuleUser& user_of(const RawProfile& raw, uint32_t module) {
    static const ModuleUser unknown;
    return module < raw.users.size() ? raw.users[module] : unknown;
}

// A build that is no longer at its first path may still be at another.
void find_symbols(const Profile& profile, const RawProfile& raw, Symbolizer& symbolizer,
                  Work& work) {
    for (size_t attempt = 0;; ++attempt) {
        std::map<uint32_t, ecap::Module> wanted;
        std::vector<ModuleRequest> requests;
        for (const auto& [id, module] : work) {
            const ecap::Module& recorded = profile.modules[id].recorded;
            if (can_have_symbol_file(recorded) && !gives_names(module.found.source) &&
                attempt <= raw.other_paths[id].size()) {
                ecap::Module& candidate = wanted[id] = recorded;
                candidate.path = attempt == 0 ? recorded.path : raw.other_paths[id][attempt - 1];
                requests.push_back({&candidate, module.addresses, &user_of(raw, id)});
            }
        }
        if (requests.empty()) {
            return;
        }
        std::vector<ModuleNames> results = symbolizer.symbolize(requests);
        auto result = results.begin();
        for (const auto& [id, candidate] : wanted) {
            if (attempt == 0 || gives_names(result->source) ||
                result->source == SymbolSource::kUnread) {
                work[id].found = std::move(*result);
            }
            ++result;
        }
    }
}

void find_jit_names(const Profile& profile, const RawProfile& raw, Symbolizer& symbolizer,
                    Work& work) {
    // Also of the processes that filters left without a sample, as a map may be theirs.
    JitRequests requests;
    for (uint32_t id = 1; id < raw.users.size(); ++id) {
        if (is_jit_code(profile.modules[id].recorded) && raw.users[id].is_known) {
            requests[id].user = &raw.users[id];
        }
    }
    for (uint32_t id = 1; id < raw.frames.size(); ++id) {
        if (const auto request = requests.find(raw.frames[id].module); request != requests.end()) {
            request->second.add(raw.frames[id].address,
                                profile.texts[raw.names[raw.name_of_frame[id]].name]);
        }
    }
    for (auto& [id, names] : symbolizer.name_jit_code(requests)) {
        if (const auto module = work.find(id); module != work.end()) {
            module->second.from_maps = std::move(names);
        }
    }
}

std::string fix_without_symbol_file(const ecap::Module& module, const ModuleUser& user,
                                    const Profile& profile) {
    for (const ecap::CaptureSummary& capture : profile.captures) {
        for (const std::string& warning : capture.recorder_warnings) {
            if (module.kind != ModuleKind::kAnonymous &&
                warning.starts_with(ecap::kRecorderRanOut)) {
                return warning;
            }
        }
    }
    return fix_for(module, user, {});
}

FrameKind physical_kind(ModuleKind kind) {
    if (is_kernel_code(kind)) {
        return FrameKind::kKernel;
    }
    return kind == ModuleKind::kInterpreted ? FrameKind::kInterpreted : FrameKind::kNative;
}

class Namer {
public:
    Namer(const RawProfile& raw, bool with_inlined, Profile& profile)
        : raw_(raw), with_inlined_(with_inlined), profile_(profile), frames_(raw.frames.size()) {}

    void name_module(uint32_t id, ModuleWork work) {
        MergedModule& module = profile_.modules[id];
        module.symbols = work.found.source;
        bool used_carried_names = false;
        bool has_unnamed = false;
        for (const uint32_t frame : work.frames) {
            const uint64_t address = raw_.frames[frame].address;
            const size_t index =
                std::ranges::lower_bound(work.addresses, address) - work.addresses.begin();
            AddressNames without_file = without_names(module.recorded, address);
            if (const auto name = work.from_maps.names.find(address);
                name != work.from_maps.names.end()) {
                without_file.frames = {{.function = name->second}};
            }
            AddressNames& found =
                work.found.addresses.empty() ? without_file : work.found.addresses[index];
            found.take_function_distance(raw_.frames[frame].function_distance);
            used_carried_names |= name_frame(frame, found);
            has_unnamed |= !profile_.function_of(frames_[frame]).has_name();
        }
        if (!work.from_maps.names.empty()) {
            module.symbols = SymbolSource::kPerfMap;
            module.symbol_file = std::move(work.from_maps.symbol_file);
            return;
        }
        if (used_carried_names && !gives_lines(module.symbols)) {
            // Another build at a program's path is to be expected of a capture that travels.
            const bool is_elf = module.recorded.kind == ModuleKind::kElf;
            if (!is_elf || module.symbols != SymbolSource::kMismatch) {
                module.warnings = std::move(work.found.warnings);
            }
            module.symbols = SymbolSource::kEmbedded;
            module.fix = is_elf && has_unnamed ? std::move(work.found.fix) : "";
            return;
        }
        module.symbol_file = std::move(work.found.symbol_file);
        module.warnings = std::move(work.found.warnings);
        module.fix = can_have_symbol_file(module.recorded)
                         ? std::move(work.found.fix)
                         : fix_without_symbol_file(module.recorded, user_of(raw_, id), profile_);
    }

    std::vector<uint32_t> take_frames() { return std::move(frames_); }

private:
    struct Level {
        Function function;
        uint32_t line = 0;
    };

    static AddressNames without_names(const ecap::Module& module, uint64_t address) {
        const auto linked = module.to_elf_address(ecap::FileOffset{address});
        address = linked && module.kind != ModuleKind::kKernel ? ecap::raw(*linked) : address;
        return {.address = address, .function_start = address};
    }

    bool prefers_carried(const MergedModule& module, const AddressNames& found,
                         uint32_t chain) const {
        if (chain == 0 || found.frames.empty()) {
            return chain != 0;
        }
        if (module.recorded.kind == ModuleKind::kAnonymous) {
            return is_jit_name(profile_.texts[raw_.names[chain].name]);
        }
        // The running kernel's own symbols are as good as those of its file.
        if (module.recorded.kind == ModuleKind::kKernelModule) {
            return found.frames.front().file.empty() || !may_place_named_frame(found.address);
        }
        const bool as_good =
            module.recorded.kind == ModuleKind::kKernel && !gives_lines(module.symbols);
        // By file and not by line, as clang gives line 0 to some of its code.
        return found.frames.front().file.empty() && (raw_.names[chain].file != 0 || as_good);
    }

    // Returns whether a name that the capture carries was used.
    bool name_frame(uint32_t id, const AddressNames& found) {
        const uint32_t module_id = raw_.frames[id].module;
        const MergedModule& module = profile_.modules[module_id];
        const std::string unnamed_prefix = profile_.texts[module.name] + "+0x";
        const uint32_t chain = raw_.name_of_frame[id];
        const bool carried = prefers_carried(module, found, chain);
        const bool is_interpreted = module.recorded.kind == ModuleKind::kInterpreted;
        levels_.clear();
        if (carried) {
            add_carried_levels(chain);
        } else if (!found.frames.empty()) {
            add_found_levels(found);
        } else {
            levels_.push_back({{profile_.texts.intern(
                is_interpreted ? "[unknown]"
                               : fmt::format("{}{:x}", unnamed_prefix, found.function_start))}});
            check_repeated_text(unnamed_bytes_ += unnamed_prefix.size(), profile_.input_bytes);
        }
        // A capture may carry `libfoo.so+0x1a2b0`, for the sake of the function's start.
        const bool is_name =
            !profile_.texts[levels_.back().function.name].starts_with(unnamed_prefix);
        if (!is_name) {
            levels_.back().function.mangled = 0;
        }

        NamedFrame frame{.address = is_interpreted ? 0 : found.address,
                         .kind = physical_kind(module.recorded.kind)};
        do {
            levels_.back().function.module = module_id;
            frame.function = profile_.functions.intern(levels_.back().function);
            frame.line = levels_.back().line;
            frame.inlined_into = frames_[id] = profile_.frames.intern(frame);
            frame.kind = FrameKind::kInlined;
            levels_.pop_back();
        } while (with_inlined_ && !levels_.empty());
        check_table_size(profile_.frames.size(), profile_.input_bytes);
        return carried && is_name;
    }

    void add_carried_levels(uint32_t chain) {
        for (; chain != 0; chain = raw_.names[chain].outer) {
            const CarriedName& level = raw_.names[chain];
            const TextId name = level.name != 0 ? level.name : demangled(level.mangled);
            levels_.push_back(
                {{name, level.mangled != 0 ? level.mangled : name, level.file, level.start_line},
                 level.line});
        }
    }

    void add_found_levels(const AddressNames& found) {
        Texts& texts = profile_.texts;
        for (const SourceFrame& level : found.frames) {
            const TextId name = texts.intern(level.function);
            levels_.push_back({{name, level.mangled.empty() ? name : texts.intern(level.mangled),
                                texts.intern(level.file), level.start_line},
                               level.line});
        }
    }

    TextId demangled(TextId mangled) {
        TextId& name = demangled_[mangled];
        if (name == 0) {
            name = profile_.texts.intern(display_name(profile_.texts[mangled]));
        }
        return name;
    }

    const RawProfile& raw_;
    bool with_inlined_;
    uint64_t unnamed_bytes_ = 0;
    Profile& profile_;
    std::vector<uint32_t> frames_;
    std::vector<Level> levels_;  // innermost first
    tsl::robin_map<TextId, TextId, BytesHash> demangled_;
};

}  // namespace

std::vector<uint32_t> name_frames(const RawProfile& raw, const SymbolOptions& options,
                                  bool with_inlined, Profile& profile) {
    Work work = collect_sampled_frames(raw);
    Symbolizer symbolizer(options, 0);
    find_symbols(profile, raw, symbolizer, work);
    if (symbolizer.has_perf_maps()) {
        find_jit_names(profile, raw, symbolizer, work);
    }
    profile.symbol_path_warnings = symbolizer.warnings();
    Namer namer(raw, with_inlined, profile);
    for (auto& [id, module] : work) {
        namer.name_module(id, std::move(module));
    }
    return namer.take_frames();
}

}  // namespace ereport
