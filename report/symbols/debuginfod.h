#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "report/symbols/symbolizer.h"

namespace ereport {

// Which file of a build to ask for.
struct WantedFile {
    enum class Kind { kSymbols, kCode, kSource };
    Kind kind = Kind::kSymbols;
    // With kSource: as DWARF has it.
    std::string source_path;
};

// The servers that DEBUGINFOD_URLS lists. With none listed, the client library is not even loaded.
class Debuginfod {
public:
    // Sets default time limits in the environment, so no other thread may be running.
    Debuginfod();

    bool has_servers() const { return !urls_.empty(); }

    // The path of the file in the client's cache, or empty. Progress goes to standard error under
    // `name`. Once the servers have failed to answer, they are not asked again. For any thread.
    std::string fetch(const std::string& build_id, const std::string& name,
                      std::vector<Warning>& warnings, const WantedFile& wanted = {});

private:
    std::string urls_;
    std::atomic<bool> given_up_ = false;
};

}  // namespace ereport
