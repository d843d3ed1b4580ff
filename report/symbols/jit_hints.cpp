#include "report/symbols/jit_hints.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "format/base/text.h"

namespace ereport {
namespace {

struct Jit {
    // Its programs and libraries, without their versions and endings.
    std::array<std::string_view, 3> files;
    // The next step. {pid} is the process.
    std::string_view step;
    bool writes_a_map = true;
};

constexpr Jit kJits[] = {
    {{"node", "nodejs", "libnode"},
     "erecord reads most versions of Node by itself as root, and warns where it cannot; else start "
     "it with node --perf-basic-prof, and record again"},
    {{"deno"}, "start it with --v8-flags=--perf-basic-prof, and record again"},
    {{"java", "libjvm"},
     "erecord reads HotSpot by itself as root, and warns where it cannot; else, while the JVM "
     "runs, `jcmd {pid} Compiler.perfmap` writes its map; or start it with "
     "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, and record "
     "again"},
    {{"dotnet", "libcoreclr"},
     "erecord reads .NET by itself as root, and warns where it cannot; else start it with "
     "DOTNET_PerfMapEnabled=1, and record again"},
    {{"mono", "mono-sgen"}, "start it with mono --jitmap, and record again"},
    {{"ruby", "libruby"},
     "start it with ruby --yjit-perf (from 3.3 on) or --zjit-perf, and record again"},
    {{"php", "php-fpm", "opcache"}, "start it with -d opcache.jit_debug=0x10, and record again"},
    {{"beam"}, "start it with erl +JPperf true, and record again"},
    {{"luajit", "libluajit"}, "build LuaJIT with -DLUAJIT_USE_PERFTOOLS, and record again"},
    {{"wasmtime"}, "start it with --profile=perfmap, and record again"},
    {{"postgres", "llvmjit"},
     "these are likely queries that PostgreSQL compiled, and it writes no perf map; with jit=off "
     "they run "
     "in functions that have names",
     false},
    {{"libpcre"},
     "these are likely regular expressions that PCRE compiled, and it writes no perf map",
     false},
};

// "libruby" for libruby-3.1.so.3.1, and "php-fpm" for php-fpm8.2.
std::string_view without_version(std::string_view name) {
    name = name.substr(0, name.find_first_of("0123456789. "));
    return name.substr(0, name.find_last_not_of('-') + 1);
}

const Jit* jit_in(std::string_view file) {
    const std::string_view name = without_version(ecap::file_name_of(file));
    for (const Jit& jit : kJits) {
        if (!name.empty() && std::ranges::count(jit.files, name) > 0) {
            return &jit;
        }
    }
    return nullptr;
}

// Of several, the first in the table.
const Jit* jit_among(const std::set<std::string>& files) {
    const Jit* found = nullptr;
    for (const std::string& file : files) {
        const Jit* jit = jit_in(file);
        found = jit && (!found || jit < found) ? jit : found;
    }
    return found;
}

// A program may embed a runtime or go by any name, so the code's callers know best. Code without
// frame pointers has none.
const Jit* jit_of(const ModuleUser& user) {
    const Jit* jit = jit_among(user.callers);
    jit = jit ? jit : jit_in(user.executable.empty() ? user.name : user.executable);
    return jit ? jit : jit_among(user.neighbours);
}

std::string how_to_give_map(const ModuleUser& user) {
    return user.container_id.empty()
               ? fmt::format("-s takes /tmp/perf-{}.map afterwards too", user.pid)
               : fmt::format("-s takes the map from its container's /tmp too, renamed perf-{}.map",
                             user.pid);
}

}  // namespace

std::string fix_for_jit_code(const ModuleUser& user) {
    if (user.is_imported && !user.is_redacted) {
        return fmt::format(
            "if it wrote a perf map, give that with -s /tmp/perf-{}.map; or else record it with "
            "erecord",
            user.pid);
    }
    const Jit* jit = jit_of(user);
    const std::string step =
        jit ? fmt::format(fmt::runtime(jit->step), fmt::arg("pid", user.pid))
            : fmt::format(
                  "{} made this code at run time; if it can write a perf map, turn that on and "
                  "record again",
                  user.name.empty() ? "the process" : user.name);
    return (jit && !jit->writes_a_map) || user.is_redacted
               ? step
               : fmt::format("{}; {}", step, how_to_give_map(user));
}

}  // namespace ereport
