#include "report/symbols/demangle.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <string>

#include "report/symbols/symbolizer.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace ereport {
namespace {

constexpr size_t kLongestShownName = 4096;
// The C++ demangler keeps its work on the stack, a few hundred bytes for each byte of a name.
constexpr size_t kLongestDemangledSymbol = 8192;

// Each may be followed by a number.
constexpr std::string_view kCloneSuffixes[] = {
    ".cold",        ".part",   ".isra",   ".constprop",  ".llvm", ".lto_priv",
    ".specialized", ".__uniq", ".__part", ".localalias", ".abi0"};

struct Output {
    std::string text;
    std::jmp_buf full;
};

// A short symbol can stand for gigabytes, and a jump is the only way to stop a demangler. Their
// callback forms own nothing that it would leak.
void append(const char* piece, size_t size, void* opaque) {
    Output& output = *static_cast<Output*>(opaque);
    output.text.append(piece, size);
    if (output.text.size() > kLongestShownName) {
        std::longjmp(output.full, 1);
    }
}

bool demangle(const std::string& symbol, Output& output) {
    if (setjmp(output.full) != 0) {
        return true;
    }
    // Rust goes first, since its legacy names are also valid C++ names.
    if (rust_demangle_callback(symbol.c_str(), DMGL_NO_OPTS, append, &output) != 0) {
        return true;
    }
    output.text.clear();
    return symbol.size() <= kLongestDemangledSymbol &&
           cplus_demangle_v3_callback(symbol.c_str(), DMGL_NO_RECURSE_LIMIT, append, &output) != 0;
}

std::string capped(std::string name) {
    if (name.size() > kLongestShownName) {
        size_t end = kLongestShownName - 3;
        while (end > 0 && (name[end] & 0xc0) == 0x80) {
            --end;
        }
        name.replace(end, std::string::npos, "...");
    }
    return name;
}

}  // namespace

std::string_view without_clone_suffixes(std::string_view symbol) {
    for (;;) {
        std::string_view stem = symbol;
        const size_t last = stem.find_last_not_of("0123456789");
        if (last != std::string_view::npos && last + 1 < stem.size() && stem[last] == '.') {
            stem = stem.substr(0, last);
        }
        const auto* suffix = std::ranges::find_if(kCloneSuffixes, [&](std::string_view known) {
            return stem.size() > known.size() && stem.ends_with(known);
        });
        if (suffix == std::end(kCloneSuffixes)) {
            return symbol;
        }
        symbol = stem.substr(0, stem.size() - suffix->size());
    }
}

std::string display_name(const std::string& mangled) {
    // mold lists its stubs under the second and third.
    for (const std::string_view stub : {"@plt", "$plt", "$pltgot"}) {
        if (mangled.ends_with(stub) && mangled.size() <= kLongestDemangledSymbol) {
            return display_name(mangled.substr(0, mangled.rfind(stub))) + "@plt";
        }
    }
    std::string symbol(without_clone_suffixes(mangled));
    Output output;
    const bool readable = (symbol.starts_with("_Z") || symbol.starts_with("_R")) &&
                          demangle(symbol, output) && !output.text.empty();
    return capped(std::move(readable ? output.text : symbol));
}

}  // namespace ereport
