#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/recording.h"

namespace test {

// "dotnet_10", or one for each dotnet-* in the folder $ERECORD_TEST_RUNTIMES.
std::vector<std::string> dotnet_names();

// Runs on the .NET that the parameter names.
class DotnetTest : public RecorderTest, public ::testing::WithParamInterface<std::string> {
protected:
    struct Play {
        // Of programs/Program.cs.
        std::string arguments;
        std::string options;
        // What runs it, with any variables.
        std::string command = "dotnet $SHOP";
        std::string before_erecord;
    };

    void SetUp() override;

    // As `must`, with the runtime in $DOTNET_ROOT, and the C# programs compiled for it in $SHOP.
    std::string with_dotnet(const std::string& script) const;
    // Attaches to the program once it is ready, and stops while it still lives. It prints to the
    // file "out", and erecord to "errors".
    void play(const Play& play) const;
    // Each trace that it printed has samples, and each sample in Probe.Spin has one of them. A few
    // may have only its end, and are marked.
    void expect_own_traces(size_t count) const;

private:
    std::string variables_;
};

// Matches from the start of a line to the managed Main.
inline const std::string kToShop =
    R"(^[^;]+;[^\[]*;coreclr_execute_assembly;.*;Shop\.Program\.Main;)";

}  // namespace test

#define FOR_EACH_DOTNET(suite)                                                     \
    INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(::test::dotnet_names()), \
                             [](const auto& name) { return name.param; })
