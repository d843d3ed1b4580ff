#pragma once

#include <string>
#include <vector>

#include "tests/support/recording.h"

namespace test {

// "debian", and each openjdk-* in the folder $ERECORD_TEST_RUNTIMES.
std::vector<std::string> jdk_names();
int version_of_jdk(const std::string& name);

// Runs on the JDK that the parameter names.
class JavaTest : public RecorderTest, public ::testing::WithParamInterface<std::string> {
protected:
    void SetUp() override;

    int version() const { return version_of_jdk(GetParam()); }
    std::string home() const;
    // The launcher with what the programs need, and a space.
    std::string java() const;
    // The path of its libjvm.so.
    std::string library() const;

    // Records `java ARGUMENTS`, a program that prints its backtraces. Each sample in Probe.spin
    // must have one of them, line for line, and each of them a sample. Any other sample under
    // Probe.repeat must be on the way to one. `whole` is the least share of complete stacks.
    Recording expect_own_backtraces(const std::string& arguments, const std::string& options = "",
                                    double whole = 0.97) const;
};

inline const std::string kJavaPrograms = "$SRC/tests/java/programs/";
// Or else reflection would change its frames after a few calls.
inline const std::string kCalls = "-Dsun.reflect.noInflation=true Calls 700 $BUILD/java/calls.so";
// Matches from the start of a line to the class of the program's main.
inline const std::string kToJava = R"(^[^;]+;[^\[]*;call_stub;)";

}  // namespace test

#define FOR_JDKS(suite, names)                                    \
    INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(names), \
                             [](const auto& name) { return name.param; })
