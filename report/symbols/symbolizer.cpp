#include "report/symbols/symbolizer.h"

#include <fmt/core.h>
#include <sched.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>

#include "report/symbols/file_finder.h"
#include "report/symbols/module_symbols.h"

namespace ereport {
namespace {

using ecap::ElfAddress;
using ecap::ModuleKind;

constexpr size_t kMostThreads = 8;
constexpr uint64_t kMostOpenFileBytes = uint64_t{2} << 30;

bool has_files(const ecap::Module& module) {
    return module.kind == ModuleKind::kVdso ||
           (module.kind == ModuleKind::kElf && !module.identity.empty()) ||
           (module.kind == ModuleKind::kKernel && !module.identity.build_id.empty());
}

// Modules with one key are one build, whatever their paths.
auto build_key(const ecap::Module& module) {
    return std::tie(module.kind, module.identity, module.image);
}

std::optional<ElfAddress> link_time_address(const ecap::Module& module, uint64_t address,
                                            std::optional<ElfAddress> kernel_text) {
    if (module.kind == ModuleKind::kKernel) {
        return kernel_text ? std::optional(ElfAddress{raw(*kernel_text) + address}) : std::nullopt;
    }
    return module.to_elf_address(ecap::FileOffset{address});
}

ModuleNames unnamed(const ModuleRequest& request) {
    ModuleNames names;
    for (const uint64_t address : request.addresses) {
        const auto linked = link_time_address(*request.module, address, std::nullopt);
        const uint64_t shown = linked ? raw(*linked) : address;
        names.addresses.push_back({.address = shown, .function_start = shown});
    }
    return names;
}

AddressNames name_address(ModuleSymbols& symbols, ElfAddress address) {
    AddressNames names{.address = raw(address), .function_start = raw(address)};
    for (const FrameView& frame : symbols.frames_at(address)) {
        names.frames.push_back({std::string(frame.function), std::string(frame.mangled),
                                std::string(frame.file), frame.line, frame.start_line});
    }
    if (names.frames.empty()) {
        names.function_start = raw(symbols.function_start(address));
    }
    return names;
}

std::string fix_for(const ecap::Module& module, SymbolSource source) {
    if (module.kind != ModuleKind::kElf || source == SymbolSource::kDwarf ||
        source == SymbolSource::kGo) {
        return {};
    }
    if (module.identity.empty()) {
        return "record again where erecord can read this file; without its identity, no file can "
               "stand in for it";
    }
    const bool packaged = !module.identity.build_id.empty() &&
                          !module.path.starts_with("/usr/local/") &&
                          (module.path.starts_with("/usr/") || module.path.starts_with("/lib"));
    return fmt::format("ereport symbols add FILE, with the unstripped binary or debug file of {}{}",
                       describe(module.identity),
                       packaged ? "; or install its debug package, or set DEBUGINFOD_URLS" : "");
}

size_t usable_cpus() {
    cpu_set_t cpus;
    return ::sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : kMostThreads;
}

template <typename Work>
void run_in_parallel(size_t count, Work work) {
    std::atomic<size_t> next = 0;
    const auto drain = [&] {
        for (size_t index = next++; index < count; index = next++) {
            work(index);
        }
    };
    std::vector<std::future<void>> others;
    for (size_t i = 1; i < std::min({count, usable_cpus(), kMostThreads}); ++i) {
        // Where no thread can be had, the work is left to this one.
        others.push_back(std::async(std::launch::async | std::launch::deferred, drain));
    }
    drain();
    for (std::future<void>& other : others) {
        other.get();
    }
}

}  // namespace

struct Symbolizer::OpenModule {
    ecap::Module module;
    std::vector<std::string> paths_tried;
    std::unique_ptr<ModuleSymbols> symbols;  // null where no file was found
    std::optional<ElfAddress> kernel_text;
    std::vector<Warning> warnings;

    void open(std::span<const ModuleRequest* const> requests, FileFinder& finder);
    ModuleNames resolve(const ModuleRequest& request,
                        tsl::robin_map<uint64_t, const AddressNames*>& resolved) const;
    void describe_source(const ecap::Module& asked, const FileFinder& finder,
                         ModuleNames& names) const;
};

void Symbolizer::OpenModule::open(std::span<const ModuleRequest* const> requests,
                                  FileFinder& finder) {
    // A build that was found needs no second search, and one that was not may have a new path.
    const auto is_new = [&](const ModuleRequest* request) {
        return std::ranges::find(paths_tried, request->module->path) == paths_tried.end();
    };
    if (symbols || std::ranges::none_of(requests, is_new)) {
        return;
    }
    ElfFiles files;
    for (const ModuleRequest* request : requests) {
        finder.find_local(*request->module, files);
        paths_tried.push_back(request->module->path);
    }
    if (auto image = ElfFile::from_bytes(module.image, module.path)) {
        files.push_back(std::move(image));
    }
    // A kernel's debug file runs to a gigabyte, and the capture has the kernel's names.
    const bool may_download = module.kind == ModuleKind::kElf;
    const bool must_download = may_download && files.empty();
    if (auto file =
            must_download ? finder.download(module.identity, module.path, warnings) : nullptr) {
        files.push_back(std::move(file));
    }
    if (!files.empty()) {
        symbols = std::make_unique<ModuleSymbols>(std::move(files), finder,
                                                  may_download && !must_download);
    }
    if (symbols && module.kind == ModuleKind::kKernel) {
        kernel_text = symbols->address_of("_text");
        if (!kernel_text) {
            warnings = symbols->warnings();
            warnings.push_back({"the kernel's file has no symbol _text, and so is not used",
                                "give a whole, unstripped vmlinux with --symbols"});
            symbols.reset();
        }
    }
}

ModuleNames Symbolizer::OpenModule::resolve(
    const ModuleRequest& request, tsl::robin_map<uint64_t, const AddressNames*>& resolved) const {
    ModuleNames names = unnamed(request);
    for (size_t i = 0; symbols && i < request.addresses.size(); ++i) {
        if (const auto address =
                link_time_address(*request.module, request.addresses[i], kernel_text)) {
            const auto [known, is_new] = resolved.try_emplace(raw(*address), &names.addresses[i]);
            names.addresses[i] = is_new ? name_address(*symbols, *address) : *known->second;
            // The kernel's addresses read the same whether its file is at hand or not.
            if (kernel_text) {
                names.addresses[i].address = names.addresses[i].function_start =
                    request.addresses[i];
            }
        }
    }
    return names;
}

void Symbolizer::OpenModule::describe_source(const ecap::Module& asked, const FileFinder& finder,
                                             ModuleNames& names) const {
    if (symbols) {
        names.source = symbols->source();
        names.symbol_file = symbols->symbol_file();
    }
    const bool has_all = names.source == SymbolSource::kDwarf || names.source == SymbolSource::kGo;
    if (asked.kind != ModuleKind::kVdso && !has_all) {
        if (std::optional<Warning> mismatch = finder.find_mismatch(asked)) {
            if (names.source == SymbolSource::kMissing) {
                names.source = SymbolSource::kMismatch;
            }
            names.warnings.push_back(std::move(*mismatch));
        }
    }
}

Symbolizer::Symbolizer(const SymbolOptions& options, size_t most_open_modules)
    : finder_(std::make_unique<FileFinder>(options)), most_open_modules_(most_open_modules) {}

Symbolizer::~Symbolizer() = default;

std::unique_ptr<Symbolizer::OpenModule> Symbolizer::take(const ecap::Module& module) {
    const std::lock_guard lock(recent_mutex_);
    const auto found = std::ranges::find_if(
        recent_, [&](const auto& open) { return build_key(open->module) == build_key(module); });
    if (found == recent_.end()) {
        return std::make_unique<OpenModule>(OpenModule{.module = module});
    }
    std::unique_ptr<OpenModule> open = std::move(*found);
    recent_.erase(found);
    return open;
}

void Symbolizer::keep(std::unique_ptr<OpenModule> open) {
    std::list<std::unique_ptr<OpenModule>> evicted;  // closed once the lock is free
    const std::lock_guard lock(recent_mutex_);
    recent_.push_front(std::move(open));
    uint64_t bytes = 0;
    auto end = recent_.begin();
    for (size_t kept = 0;
         end != recent_.end() && kept < most_open_modules_ && bytes < kMostOpenFileBytes;
         ++kept, ++end) {
        bytes += (*end)->symbols ? (*end)->symbols->file_bytes() : 0;
    }
    evicted.splice(evicted.end(), recent_, end, recent_.end());
}

std::vector<ModuleNames> Symbolizer::symbolize(std::span<const ModuleRequest> requests) {
    std::vector<ModuleNames> results(requests.size());
    const auto result_of = [&](const ModuleRequest* request) -> ModuleNames& {
        return results[request - requests.data()];
    };
    std::vector<std::vector<const ModuleRequest*>> builds;
    std::map<decltype(build_key(ecap::Module{})), size_t> build_numbers;
    for (const ModuleRequest& request : requests) {
        if (has_files(*request.module)) {
            const size_t number =
                build_numbers.try_emplace(build_key(*request.module), builds.size()).first->second;
            builds.resize(build_numbers.size());
            builds[number].push_back(&request);
        } else {
            result_of(&request) = unnamed(request);
        }
    }
    run_in_parallel(builds.size(), [&](size_t number) {
        const std::vector<const ModuleRequest*>& same_build = builds[number];
        std::unique_ptr<OpenModule> open = take(*same_build.front()->module);
        open->open(same_build, *finder_);
        tsl::robin_map<uint64_t, const AddressNames*> resolved;
        for (const ModuleRequest* request : same_build) {
            result_of(request) = open->resolve(*request, resolved);
        }
        std::vector<Warning>& warnings = result_of(same_build.front()).warnings;
        warnings = open->symbols ? open->symbols->warnings() : std::vector<Warning>();
        warnings.insert(warnings.end(), open->warnings.begin(), open->warnings.end());
        for (const ModuleRequest* request : same_build) {
            open->describe_source(*request->module, *finder_, result_of(request));
        }
        keep(std::move(open));
    });
    for (const ModuleRequest& request : requests) {
        result_of(&request).fix = fix_for(*request.module, result_of(&request).source);
    }
    if (!results.empty()) {
        const std::vector<Warning> unusable = finder_->unusable_paths();
        results[0].warnings.insert(results[0].warnings.end(), unusable.begin(), unusable.end());
    }
    return results;
}

std::vector<ModuleNames> symbolize(std::span<const ModuleRequest> requests,
                                   const SymbolOptions& options) {
    return Symbolizer(options, 0).symbolize(requests);
}

std::string_view short_name(std::string_view path) {
    const std::string_view name = path.starts_with('[') ? path : path.substr(path.rfind('/') + 1);
    return name.empty() ? "[unknown]" : name;
}

const char* to_string(SymbolSource source) {
    constexpr const char* kNames[] = {"dwarf", "symtab", "go", "embedded", "missing", "mismatch"};
    return kNames[static_cast<size_t>(source)];
}

}  // namespace ereport
