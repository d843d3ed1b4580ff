#include <csetjmp>
#include <string>

#include "format/elf/source_names.h"
#include "report/symbols/symbolizer.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace ereport {
namespace {

constexpr size_t kLongestShownName = 4096;
// The C++ demangler keeps its work on the stack, a few hundred bytes for each byte of a name.
constexpr size_t kLongestDemangledSymbol = 8192;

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

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

bool run(Demangler demangler, const std::string& symbol, int options, Output& output) {
    output.text.clear();
    if (setjmp(output.full) != 0) {
        return true;
    }
    return demangler(symbol.c_str(), options, append, &output) != 0;
}

// What follows a whole C++ name, such as "._omp_fn.0" or ".resume": it marks a function of its own.
// A dot may also lie inside the name, as in gcc's "._anon_0".
std::string suffix_of(const std::string& symbol) {
    constexpr int kMostDots = 8;
    Output ignored;
    size_t dot = symbol.find('.');
    for (int left = kMostDots; left > 0 && dot != std::string::npos; --left) {
        if (run(cplus_demangle_v3_callback, symbol.substr(0, dot),
                DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT, ignored)) {
            // A bare number only keeps two local symbols apart.
            const bool is_number =
                symbol.find_first_not_of(".0123456789", dot) == std::string::npos;
            return is_number ? "" : symbol.substr(dot);
        }
        dot = symbol.find('.', dot + 1);
    }
    return {};
}

bool demangle(const std::string& symbol, int options, Output& output) {
    // Rust goes first, since its legacy names are also valid C++ names.
    if (run(rust_demangle_callback, symbol, DMGL_NO_OPTS, output)) {
        return true;
    }
    if (symbol.size() > kLongestDemangledSymbol ||
        !run(cplus_demangle_v3_callback, symbol, options | DMGL_NO_RECURSE_LIMIT, output)) {
        return false;
    }
    // With parameters, the demangler spells the suffix out itself.
    output.text += options & DMGL_PARAMS ? "" : suffix_of(symbol);
    return true;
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

std::string readable_name(const std::string& mangled, int options) {
    // mold lists its stubs under the second and third.
    for (const std::string_view stub : {"@plt", "$plt", "$pltgot"}) {
        if (mangled.ends_with(stub) && mangled.size() <= kLongestDemangledSymbol) {
            return readable_name(mangled.substr(0, mangled.rfind(stub)), options) + "@plt";
        }
    }
    // A place in a variable.
    if (const size_t offset = mangled.rfind("+0x");
        offset != mangled.npos && mangled.starts_with('_') && offset == mangled.find('+')) {
        return capped(readable_name(mangled.substr(0, offset), options) + mangled.substr(offset));
    }
    std::string symbol(ecap::without_clone_suffixes(mangled));
    Output output;
    const bool readable = (symbol.starts_with("_Z") || symbol.starts_with("_R")) &&
                          demangle(symbol, options, output) && !output.text.empty();
    return capped(std::move(readable ? output.text : symbol));
}

}  // namespace

std::string display_name(const std::string& mangled) {
    return readable_name(mangled, DMGL_NO_OPTS);
}

std::string signature_of(const std::string& mangled) {
    if (!mangled.starts_with("_Z")) {
        return {};
    }
    const std::string signature = readable_name(mangled, DMGL_PARAMS | DMGL_RET_DROP);
    return signature.starts_with("_Z") || signature == display_name(mangled) ? "" : signature;
}

}  // namespace ereport
