#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/elf/module.h"
#include "format/elf/source_frame.h"
#include "report/symbols/jit_request.h"

namespace ereport {

using ecap::SourceFrame;

struct AddressNames {
    // The link-time address, or the capture's own in kernel code and outside every segment.
    uint64_t address = 0;
    // Innermost first. Empty where nothing names the address.
    std::vector<SourceFrame> frames;
    // For an unnamed address: its function's start where unwind data tells it, else `address`.
    uint64_t function_start = 0;
    // For an unnamed address: the label before it in a stripped file, and where that is.
    std::string label;
    uint64_t label_address = 0;

    // As the recorder has inferred it, for where the file does not tell.
    void take_function_distance(int64_t distance);
};

// kUnread: memory or descriptors ran out, so nothing is known of the files.
enum class SymbolSource { kDwarf, kSymtab, kGo, kEmbedded, kPerfMap, kMissing, kMismatch, kUnread };

inline bool gives_names(SymbolSource source) {
    return source < SymbolSource::kMissing;
}

// And inline frames, so that no other file could add anything.
inline bool gives_lines(SymbolSource source) {
    return source == SymbolSource::kDwarf || source == SymbolSource::kGo;
}

// "no symbols for `path`", or what is true instead, of a source that gives no names.
std::string describe_lack(SymbolSource source, std::string_view path);

struct Warning {
    std::string message;
    std::string hint;
    // It concerns so few samples that a page folds it away.
    bool is_minor = false;
};

struct ModuleRequest {
    const ecap::Module* module = nullptr;
    // Distinct frame addresses, as the capture has them.
    std::vector<uint64_t> addresses;
    // Lets the fix fit the process. May be null.
    const ModuleUser* user = nullptr;
};

struct ModuleNames {
    // Never kEmbedded: names inside a capture are the profile's business.
    SymbolSource source = SymbolSource::kMissing;
    std::string symbol_file;
    // One for each requested address, in its order.
    std::vector<AddressNames> addresses;
    std::vector<Warning> warnings;
    // The step that would bring this module's symbols, or better ones. Empty when it has all.
    std::string fix;
};

struct SymbolOptions {
    // --symbols: files, trees, archives and perf maps.
    std::vector<std::string> paths;
    // Told of work that may take long.
    std::function<void(std::string_view)> on_progress = [](std::string_view) {};
};

// One result per request, in order. A missing or damaged file is a value, never an exception; a
// path in `options` that does not exist is an Error. The first result also has the warnings about
// those paths.
std::vector<ModuleNames> symbolize(std::span<const ModuleRequest> requests,
                                   const SymbolOptions& options);

class FileFinder;
class GivenMaps;

// For a caller that asks again and again: the modules used last stay open between calls.
class Symbolizer {
public:
    explicit Symbolizer(const SymbolOptions& options, size_t most_open_modules = 32);
    ~Symbolizer();

    // One result per request, in order. Modules are resolved in parallel.
    std::vector<ModuleNames> symbolize(std::span<const ModuleRequest> requests);

    bool has_perf_maps() const;
    // Has only the modules that gain a name. Throws where a map that has given names in an earlier
    // call turns out to fit another process too.
    std::map<uint32_t, JitNames> name_jit_code(const JitRequests& requests);

    // About the paths of the options, and what has been of no use so far.
    std::vector<Warning> warnings() const;

private:
    struct OpenModule;
    struct Build;

    void name_build(Build& build, bool with_dwarf);
    void name_despite_shortage(Build& build);
    std::unique_ptr<OpenModule> take(const ecap::Module& module);
    void keep(std::unique_ptr<OpenModule> open);

    std::unique_ptr<FileFinder> finder_;
    std::unique_ptr<GivenMaps> maps_;
    size_t most_open_modules_;
    std::mutex recent_mutex_;
    std::list<std::unique_ptr<OpenModule>> recent_;  // the latest first
};

// "dwarf", "symtab", "go", "embedded", "perf-map", "missing", "mismatch" or "unread".
const char* to_string(SymbolSource source);

// What a module is called in a report: "libfoo.so", or its whole name where that is in brackets.
std::string_view short_name(std::string_view path);

// The name to show for a linker's symbol: demangled, without parameter list or Rust hash.
std::string display_name(const std::string& mangled);
// Likewise with the parameter list. Empty where the symbol tells none.
std::string signature_of(const std::string& mangled);

}  // namespace ereport
