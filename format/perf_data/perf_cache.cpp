#include "format/perf_data/perf_cache.h"

#include <fmt/format.h>

#include <cstdlib>

#include "format/base/text.h"

namespace ecap::perf {

std::string cached_path(std::string_view build_id, std::string_view member) {
    const char* chosen = std::getenv("PERF_BUILDID_DIR");
    const char* home = std::getenv("HOME");
    if (build_id.empty() || (!chosen && !home)) {
        return "";
    }
    const std::string id = to_hex(build_id);
    return fmt::format("{}/.build-id/{}/{}/{}", chosen ? chosen : fmt::format("{}/.debug", home),
                       id.substr(0, 2), id.substr(2), member);
}

}  // namespace ecap::perf
