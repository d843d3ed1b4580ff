#include "tests/support/go_toolchains.h"

#include <fmt/format.h>

#include <cstdlib>

namespace test {

std::filesystem::path fetched_go_folder() {
    const char* cache = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    return (cache ? cache : std::filesystem::path(home ? home : "") / ".cache") / "erecord-dev/go";
}

std::filesystem::path recent_go() {
    return fetched_go_folder() / "1.26/go";
}

std::string go_build(const std::filesystem::path& root) {
    return fmt::format(
        "GOROOT='{0}' GOCACHE=\"$BUILD/go-cache\" GOFLAGS= GOTOOLCHAIN=local GOPROXY=off CC=gcc "
        "'{0}/bin/go' build ",
        root.string());
}

}  // namespace test
