#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/elf/module.h"
#include "format/elf/source_frame.h"

namespace ereport {

using ecap::SourceFrame;

struct AddressNames {
    // The link-time address, or the capture's own in the kernel and outside every segment.
    uint64_t address = 0;
    // Innermost first. Empty where nothing names the address.
    std::vector<SourceFrame> frames;
    // For an unnamed address: its function's start where unwind data tells it, else `address`.
    uint64_t function_start = 0;
};

// kUnread: memory or descriptors ran out, so nothing is known of the files.
enum class SymbolSource { kDwarf, kSymtab, kGo, kEmbedded, kMissing, kMismatch, kUnread };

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
};

struct ModuleNames {
    // Never kEmbedded: names inside a capture are the profile's business.
    SymbolSource source = SymbolSource::kMissing;
    std::string symbol_file;
    // One for each requested address, in its order.
    std::vector<AddressNames> addresses;
    std::vector<Warning> warnings;
    // The command that would bring this module's symbols, or better ones. Empty when it has all.
    std::string fix;
};

struct SymbolOptions {
    // --symbols: files and trees.
    std::vector<std::string> paths;
};

// One result per request, in order. A missing or damaged file is a value, never an exception; a
// path in `options` that does not exist is an Error.
std::vector<ModuleNames> symbolize(std::span<const ModuleRequest> requests,
                                   const SymbolOptions& options);

class FileFinder;

// For a caller that asks again and again: the modules used last stay open between calls.
class Symbolizer {
public:
    explicit Symbolizer(const SymbolOptions& options, size_t most_open_modules = 32);
    ~Symbolizer();

    // As the function above. Modules are resolved in parallel.
    std::vector<ModuleNames> symbolize(std::span<const ModuleRequest> requests);

private:
    struct OpenModule;
    struct Build;

    void name_build(Build& build, bool with_dwarf);
    void name_despite_shortage(Build& build);
    std::unique_ptr<OpenModule> take(const ecap::Module& module);
    void keep(std::unique_ptr<OpenModule> open);

    std::unique_ptr<FileFinder> finder_;
    size_t most_open_modules_;
    std::mutex recent_mutex_;
    std::list<std::unique_ptr<OpenModule>> recent_;  // the latest first
};

// "dwarf", "symtab", "go", "embedded", "missing", "mismatch" or "unread".
const char* to_string(SymbolSource source);

// What a module is called in a report: "libfoo.so", or its whole name where that is in brackets.
std::string_view short_name(std::string_view path);

// The name to show for a linker's symbol: demangled, without parameter list or Rust hash.
std::string display_name(const std::string& mangled);
// Likewise with the parameter list. Empty where the symbol tells none.
std::string signature_of(const std::string& mangled);

}  // namespace ereport
