#pragma once

#include <set>
#include <string>
#include <vector>

#include "tests/support/recording.h"

namespace test {

// "machine", and each nodejs-* in the folder $ERECORD_TEST_RUNTIMES.
std::vector<std::string> node_names();
// The same with "nodejs_debian", which is stripped and has V8 in a library.
std::vector<std::string> node_names_with_debian();

// Runs on the Node that the parameter names.
class NodeTest : public RecorderTest, public ::testing::WithParamInterface<std::string> {
protected:
    void SetUp() override;

    // The program, and a space.
    std::string node() const;
    int version() const;
    // Each option ends in a space.
    std::string no_maglev() const { return version() >= 20 ? "--no-maglev " : ""; }
    std::string interpreted() const { return no_maglev() + "--no-opt --no-sparkplug "; }
    std::string baseline() const { return no_maglev() + "--no-opt --always-sparkplug "; }
    // Those that make each tier the highest.
    std::vector<std::string> tiers() const;

    // Records `node ARGUMENTS`, a program that prints its backtraces. If it `spins` for a while
    // under each, each must have a sample.
    Recording expect_own_backtraces(const std::string& arguments, const std::string& options = "",
                                    bool spins = true) const;
    // Each sample of profile.ecap in `spin` must have one of the backtraces in the file `printed`,
    // line for line. Any other sample under `repeat` must be on the way to one. Returns those that
    // have no sample.
    std::set<std::vector<std::string>> compare_with_printed() const;
};

inline const std::string kNodePrograms = "$SRC/tests/node/programs/";
inline const std::string kLacking = R"(\[(incomplete|truncated|unknown JavaScript|jit:))";

}  // namespace test

#define FOR_NODES(suite, names)                                   \
    INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(names), \
                             [](const auto& name) { return name.param; })
