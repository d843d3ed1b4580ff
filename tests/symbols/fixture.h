#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "report/symbols/symbolizer.h"
#include "tests/support/shell.h"

namespace test {

// What chain.c has at mark_inner.
inline const std::string kChain =
    "inner inner.h:6; middle middle.h:4; outer chain.c:7; physical chain.c:11";

// "inner inner.h:6; middle middle.h:4", innermost first, without directories.
std::string show(const ereport::AddressNames& names);
std::string show(const std::vector<ereport::Warning>& warnings);

// A place in a file, as a capture would have it.
struct Sampled {
    ecap::Module module;
    uint64_t offset = 0;
};

// Builds programs in a sandbox, and names their addresses. $P holds a copy of their sources.
class SymbolsTest : public ::testing::Test {
protected:
    void SetUp() override;

    Outcome run(const std::string& script) const;
    std::string must(const std::string& script) const;

    // The file's identity and segments, as the recorder reads them.
    ecap::Module module_of(const std::string& file) const;
    uint64_t address_of(const std::string& file, const std::string& symbol) const;
    Sampled sample(const std::string& file, const std::string& symbol, int distance = 0) const;
    static Sampled sample(const ecap::Module& module, uint64_t link_time_address);
    // `symbol_paths` are relative to the sandbox.
    ereport::ModuleNames resolve(const Sampled& sampled,
                                 const std::vector<std::string>& symbol_paths = {}) const;
    std::string frames_at(const Sampled& sampled,
                          const std::vector<std::string>& symbol_paths = {}) const {
        return show(resolve(sampled, symbol_paths).addresses.at(0));
    }

    Sandbox sandbox_;
};

}  // namespace test
