#include "report/symbols/symbolizer.h"

#include <fmt/format.h>
#include <sched.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <new>

#include "format/base/text.h"
#include "report/symbols/file_finder.h"
#include "report/symbols/given_maps.h"
#include "report/symbols/hints.h"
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
           ((module.kind == ModuleKind::kKernel || module.kind == ModuleKind::kKernelModule) &&
            !module.identity.build_id.empty());
}

// An import that did not find the file knows only its build-id.
bool lacks_segments(const ecap::Module& module) {
    return module.kind == ModuleKind::kElf && module.segments.empty();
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
    if (module.kind == ModuleKind::kKernelModule) {
        return ElfAddress{address};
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
        if (const std::optional<ecap::Label> label = symbols.label_before(address)) {
            names.label = label->name;
            names.label_address = raw(label->address);
        }
    }
    return names;
}

std::string fix_for(const ModuleRequest& request, const ModuleNames& names, bool has_file,
                    const FileFinder& finder) {
    const auto lacks_name = [](const AddressNames& address) { return address.frames.empty(); };
    const ModuleUser unknown;
    return fix_for(*request.module, request.user ? *request.user : unknown,
                   {.source = names.source,
                    .has_file = has_file,
                    .has_unnamed_code = std::ranges::any_of(names.addresses, lacks_name),
                    .has_servers = finder.has_servers()});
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
        others.push_back(std::async(launch_policy(), drain));
    }
    drain();
    for (std::future<void>& other : others) {
        other.get();
    }
}

}  // namespace

// The requests for one build, and where their results go.
struct Symbolizer::Build {
    std::vector<const ModuleRequest*> requests;
    std::vector<ModuleNames*> results;
    std::optional<Shortage> shortage;  // that kept the results from being better
    bool has_file = false;
};

struct Symbolizer::OpenModule {
    ecap::Module module;
    std::vector<std::string> paths_tried;
    std::unique_ptr<ModuleSymbols> symbols;  // null where no file was found
    std::optional<ElfAddress> kernel_text;
    std::vector<Warning> warnings;
    std::optional<Shortage> shortage;

    void open(std::span<const ModuleRequest* const> requests, FileFinder& finder, bool with_dwarf);
    ModuleNames resolve(const ModuleRequest& request,
                        tsl::robin_map<uint64_t, const AddressNames*>& resolved) const;
    void describe_source(const ecap::Module& asked, const FileFinder& finder,
                         ModuleNames& names) const;
};

void Symbolizer::OpenModule::open(std::span<const ModuleRequest* const> requests,
                                  FileFinder& finder, bool with_dwarf) {
    // A build that was found needs no second search, and one that was not may have a new path.
    const auto is_new = [&](const ModuleRequest* request) {
        return std::ranges::find(paths_tried, request->module->path) == paths_tried.end();
    };
    if (symbols || std::ranges::none_of(requests, is_new)) {
        return;
    }
    ElfFiles files;
    for (const ModuleRequest* request : requests) {
        if (std::optional<Shortage> met = finder.find_local(*request->module, files)) {
            shortage = std::move(met);
        }
        paths_tried.push_back(request->module->path);
    }
    if (auto image = ElfFile::from_bytes(module.image, module.path)) {
        files.push_back(std::move(image));
    }
    // A kernel's debug file runs to a gigabyte, and the capture has the kernel's names.
    const bool may_download =
        (module.kind == ModuleKind::kElf || module.kind == ModuleKind::kKernelModule) && !shortage;
    const bool must_download = may_download && files.empty();
    if (auto file =
            must_download ? finder.download(module.identity, module.path, warnings) : nullptr) {
        files.push_back(std::move(file));
    }
    if (!files.empty()) {
        using Reach = ModuleSymbols::Reach;
        const Reach reach = may_download && !must_download ? Reach::kDownloads : Reach::kLocalFiles;
        symbols = std::make_unique<ModuleSymbols>(std::move(files), finder,
                                                  with_dwarf ? reach : Reach::kSymbolTables);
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

void AddressNames::take_function_distance(int64_t distance) {
    if (distance == 0 || !frames.empty() || function_start != address) {
        return;
    }
    function_start = address - distance;
    if (!label.empty() && label_address == function_start) {
        frames = {{.function = display_name(label), .mangled = label}};
    }
}

ModuleNames Symbolizer::OpenModule::resolve(
    const ModuleRequest& request, tsl::robin_map<uint64_t, const AddressNames*>& resolved) const {
    ModuleNames names = unnamed(request);
    std::optional<ecap::Module> located;
    if (symbols && lacks_segments(*request.module)) {
        located = {.segments = symbols->code_segments()};
    }
    for (size_t i = 0; symbols && i < request.addresses.size(); ++i) {
        if (const auto address = link_time_address(located ? *located : *request.module,
                                                   request.addresses[i], kernel_text)) {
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
        if (lacks_segments(asked) && symbols->code_segments().empty() &&
            std::exchange(names.source, SymbolSource::kMissing) != SymbolSource::kMissing) {
            names.warnings.push_back(
                {fmt::format("a debug file alone cannot place the frames of {}, as the file itself "
                             "was not there when perf's recording was imported",
                             asked.path),
                 "give that too with --symbols, or import again with either"});
        }
    }
    if (asked.kind != ModuleKind::kVdso && !gives_lines(names.source) && !shortage) {
        if (std::optional<Warning> mismatch = finder.find_mismatch(asked)) {
            if (names.source == SymbolSource::kMissing) {
                names.source = SymbolSource::kMismatch;
            }
            names.warnings.push_back(std::move(*mismatch));
        }
    }
}

Symbolizer::Symbolizer(const SymbolOptions& options, size_t most_open_modules)
    : finder_(std::make_unique<FileFinder>(options)),
      maps_(std::make_unique<GivenMaps>(finder_->tree().perf_maps())),
      most_open_modules_(most_open_modules) {}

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

void Symbolizer::name_build(Build& build, bool with_dwarf) {
    const ecap::Module& module = *build.requests.front()->module;
    try {
        std::unique_ptr<OpenModule> open = take(module);
        open->open(build.requests, *finder_, with_dwarf);
        build.has_file = open->symbols != nullptr;
        tsl::robin_map<uint64_t, const AddressNames*> resolved;
        for (size_t i = 0; i < build.requests.size(); ++i) {
            *build.results[i] = open->resolve(*build.requests[i], resolved);
        }
        std::vector<Warning>& warnings = build.results.front()->warnings;
        warnings = open->symbols ? open->symbols->warnings() : std::vector<Warning>();
        warnings.insert(warnings.end(), open->warnings.begin(), open->warnings.end());
        for (size_t i = 0; i < build.requests.size(); ++i) {
            open->describe_source(*build.requests[i]->module, *finder_, *build.results[i]);
        }
        if (with_dwarf) {
            build.shortage =
                gives_lines(build.results.front()->source) ? std::nullopt : open->shortage;
        }
        // A later call may find more.
        if (!build.shortage) {
            keep(std::move(open));
        }
        return;
    } catch (const Shortage& shortage) {
        build.shortage = shortage;
    } catch (const std::bad_alloc&) {
        build.shortage = Shortage("cannot read all the symbols of " + module.path, ENOMEM);
    }
    for (size_t i = 0; i < build.requests.size(); ++i) {
        *build.results[i] = unnamed(*build.requests[i]);
    }
}

// Other modules may have held what this one lacked, and symbol tables take less than DWARF.
void Symbolizer::name_despite_shortage(Build& build) {
    recent_.clear();
    name_build(build, true);
    if (build.shortage && !gives_names(build.results.front()->source)) {
        name_build(build, false);
    }
    if (build.shortage) {
        build.results.front()->warnings.push_back({build.shortage->what(), build.shortage->hint()});
    }
}

std::vector<ModuleNames> Symbolizer::symbolize(std::span<const ModuleRequest> requests) {
    std::vector<ModuleNames> results(requests.size());
    std::vector<Build> builds;
    std::map<decltype(build_key(ecap::Module{})), size_t> build_numbers;
    for (size_t i = 0; i < requests.size(); ++i) {
        const ecap::Module& module = *requests[i].module;
        if (has_files(module)) {
            const size_t number =
                build_numbers.try_emplace(build_key(module), builds.size()).first->second;
            builds.resize(build_numbers.size());
            builds[number].requests.push_back(&requests[i]);
            builds[number].results.push_back(&results[i]);
        } else {
            results[i] = unnamed(requests[i]);
            results[i].fix = fix_for(requests[i], results[i], false, *finder_);
        }
    }
    run_in_parallel(builds.size(), [&](size_t number) { name_build(builds[number], true); });
    for (Build& build : builds) {
        if (build.shortage) {
            name_despite_shortage(build);
        }
        for (size_t i = 0; i < build.requests.size(); ++i) {
            ModuleNames& names = *build.results[i];
            const bool is_unnamed = !gives_names(names.source);
            const std::optional<Shortage>& shortage =
                build.shortage || !is_unnamed ? build.shortage : finder_->tree().shortage();
            names.fix = shortage ? shortage->hint()
                                 : fix_for(*build.requests[i], names, build.has_file, *finder_);
            names.source = shortage && is_unnamed ? SymbolSource::kUnread : names.source;
        }
    }
    return results;
}

bool Symbolizer::has_perf_maps() const {
    return !finder_->tree().perf_maps().empty();
}

std::map<uint32_t, JitNames> Symbolizer::name_jit_code(const JitRequests& requests) {
    return maps_->name(requests);
}

std::vector<Warning> Symbolizer::warnings() const {
    std::vector<Warning> warnings = finder_->tree().warnings();
    std::ranges::move(maps_->warnings(), std::back_inserter(warnings));
    return warnings;
}

std::vector<ModuleNames> symbolize(std::span<const ModuleRequest> requests,
                                   const SymbolOptions& options) {
    Symbolizer symbolizer(options, 0);
    std::vector<ModuleNames> results = symbolizer.symbolize(requests);
    if (!results.empty()) {
        std::ranges::move(symbolizer.warnings(), std::back_inserter(results[0].warnings));
    }
    return results;
}

std::string_view short_name(std::string_view path) {
    const std::string_view name = path.starts_with('[') ? path : ecap::file_name_of(path);
    return name.empty() ? "[unknown]" : name;
}

std::string describe_lack(SymbolSource source, std::string_view path) {
    return fmt::format(
        "{} {}",
        source == SymbolSource::kUnread ? "could not read the symbols of" : "no symbols for", path);
}

const char* to_string(SymbolSource source) {
    constexpr const char* kNames[] = {"dwarf",    "symtab",  "go",       "embedded",
                                      "perf-map", "missing", "mismatch", "unread"};
    return kNames[static_cast<size_t>(source)];
}

}  // namespace ereport
