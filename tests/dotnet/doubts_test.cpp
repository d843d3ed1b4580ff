#include <gmock/gmock.h>
#include <re2/re2.h>

#include "tests/dotnet/dotnet_support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class DotnetDoubts : public DotnetTest {
protected:
    void expect_no_wrong_name(const std::string& scene, const std::string& name) const {
        play({.arguments = "1500 " + scene});
        EXPECT_GE(std::stoi(must("grep -c freed out")), 10);
        const Recording recording(sandbox_, "profile.ecap", "--no-native");
        const std::string unknown = R"(|;\[incomplete\];\[unknown \.NET code\];Shop\.Scenes\.)";
        EXPECT_TRUE(recording.all("Scenes.Even;",
                                  name + R"(\d+[02468];Shop.Scenes.Even)" + unknown + "Even", 100));
        EXPECT_TRUE(recording.all("Scenes.Odd;",
                                  name + R"(\d+[13579];Shop.Scenes.Odd)" + unknown + "Odd", 100));
        EXPECT_GT(recording.count("Shop.Program.Main;.*" + name), 100) << recording.show();
    }

    size_t warnings() const { return std::stoul(must("grep -c 'native frames' errors || true")); }
};

TEST_P(DotnetDoubts, AFreedDynamicMethodLendsNoName) {
    expect_no_wrong_name("ReuseDynamic", "Made_");
}

TEST_P(DotnetDoubts, AnUnloadedAssemblyLendsNoName) {
    expect_no_wrong_name("ReusePlugins", "Plugin_");
}

TEST_P(DotnetDoubts, GarbageInTheTablesEndsOnlyStacks) {
    for (const std::string one_in : {"3", "12", "50"}) {
        play({.arguments = "40 Generics Precompiled Async Handlers Native Collectible Emitted "
                           "ShortCalls Storm ReuseDynamic ReusePlugins",
              .options = "-F 4999",
              .before_erecord = "LD_PRELOAD=$WORKLOADS/garbler.so GARBLE_ONE_IN=" + one_in});
        int spoiled = 0;
        ASSERT_TRUE(RE2::PartialMatch(sandbox_.read("errors"), R"(spoiled (\d+))", &spoiled));
        EXPECT_GT(spoiled, 0);
        EXPECT_GT(Recording(sandbox_).samples(), 1000);
    }
}

TEST_P(DotnetDoubts, AnUnknownVersionHasNativeFramesAndOneWarning) {
    with_dotnet(R"sh(mkdir other; cp -r "$DOTNET_ROOT"/{dotnet,host,shared} other
        LC_ALL=C sed -i 's/@(#)Version ..../@(#)Version 77.0/' other/shared/*NETCore*/*/libcoreclr.so)sh");
    play({.arguments = "200 Generics", .command = "other/dotnet $SHOP"});
    const Recording recording(sandbox_);
    EXPECT_GT(recording.count(R"(coreclr_execute_assembly;.*;\[jit:\d+\])"), 100)
        << recording.show();
    EXPECT_EQ(recording.count("Shop"), 0);
    EXPECT_THAT(sandbox_.read("errors"), HasSubstr("libcoreclr.so is .NET 77, so its stacks have"));
    EXPECT_EQ(warnings(), 1);
}

TEST_P(DotnetDoubts, MonoIsNotTakenForIt) {
    sandbox_.write("mono.c", R"(
        #include <unistd.h>
        void mono_jit_init(void) {}
        void coreclr_initialize(void) {}
        int main(void) { return usleep(100000); })");
    must("cc -rdynamic -o mono mono.c; erecord -- ./mono 2>errors");
    EXPECT_THAT(sandbox_.read("errors"), HasSubstr("mono is a Mono runtime, so its stacks have"));
    EXPECT_EQ(warnings(), 1);
}

FOR_EACH_DOTNET(DotnetDoubts);

}  // namespace
}  // namespace test
