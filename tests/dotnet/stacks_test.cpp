#include <gmock/gmock.h>

#include "tests/dotnet/dotnet_support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

const std::string kScenes =
    "50 Generics Precompiled Async Handlers HandlerAfterLoop Native Collectible Emitted OnThread";
// Handlers has two.
constexpr size_t kTraces = 10;

class DotnetStacks : public DotnetTest {
protected:
    void expect_own_traces_under(const std::string& variables) const {
        play({.arguments = kScenes + " Deep", .command = variables + " dotnet $SHOP"});
        expect_own_traces(kTraces + 1);
    }
};

TEST_P(DotnetStacks, EqualTheRuntimesOwn) {
    expect_own_traces_under("");
    const Recording recording(sandbox_);
    EXPECT_TRUE(
        recording.all("Scenes.Descend;Shop.Probe.Spin",
                      kToShop + R"(Shop\.Scenes\.Deep;(Shop\.Scenes\.Descend;)+Shop\.Probe)", 10));
    // From C# to C and back, twice.
    EXPECT_TRUE(recording.all(
        "CompareInner;Shop.Probe.Spin",
        kToShop + ".*SortTwo;.*qsort.*CompareOuter;.*SortTwo;.*qsort.*;IL_STUB_Reverse[^;]*;Shop",
        10));
    EXPECT_THAT(
        must("ereport folded --signatures --no-native"),
        ::testing::AllOf(
            HasSubstr(";Shop.Cart`1.Total<TPrice>(List<TItem>, ref TPrice, int[,], string);"),
            HasSubstr(";Shop.Scenes.<Checkout>d__")));
}

TEST_P(DotnetStacks, EqualTheRuntimesOwnWithoutTiers) {
    expect_own_traces_under("DOTNET_TieredCompilation=0");
}

TEST_P(DotnetStacks, EqualTheRuntimesOwnWithoutPrecompiledCode) {
    expect_own_traces_under("DOTNET_ReadyToRun=0");
}

TEST_P(DotnetStacks, EqualTheRuntimesOwnUnderServerGcWithWritableCode) {
    expect_own_traces_under("DOTNET_gcServer=1 DOTNET_EnableWriteXorExecute=0");
}

TEST_P(DotnetStacks, EqualTheRuntimesOwnUnderThePerfBackend) {
    play({.arguments = kScenes, .options = "--backend perf"});
    expect_own_traces(kTraces);
}

TEST_P(DotnetStacks, EqualTheRuntimesOwnWhenTheKernelWalks) {
    play({.arguments = kScenes, .options = "--unwind kernel"});
    expect_own_traces(kTraces);
}

// Its runtime is at a path that only it has, and it writes a perf map to a /tmp of its own.
TEST_P(DotnetStacks, EqualTheRuntimesOwnInAContainerWithAPerfMap) {
    sandbox_.write("contained", R"sh(
        mount --bind . /tmp && cd /tmp && mkdir -p inside && mount --bind "$DOTNET_ROOT" inside
        DOTNET_EnableDiagnostics=1 DOTNET_EnableDiagnostics_IPC=0 DOTNET_EnableDiagnostics_Debugger=0 \
            DOTNET_PerfMapEnabled=1 exec inside/dotnet ./Shop.dll "$@")sh");
    with_dotnet(R"(cp "${SHOP%.dll}".* .)");
    play({.arguments = kScenes, .command = "unshare --pid --fork --mount-proc sh contained"});
    expect_own_traces(kTraces);
    EXPECT_THAT(sandbox_.read("perf-1.map"), HasSubstr("Probe::Spin"));
    EXPECT_EQ(Recording(sandbox_).count("Probe::Spin"), 0);
}

// The runtime is linked into it, and maps the precompiled assemblies from the program's own file.
TEST_P(DotnetStacks, EqualTheRuntimesOwnInASingleFileProgram) {
    with_dotnet(R"sh(export DOTNET_ROOT=$SDK
        framework=("$SDK"/shared/Microsoft.NETCore.App/*/*.dll)
        cp "$SDK"/sdk/*/Microsoft.NET.HostModel.dll .
        cp "$SDK"/sdk/*/Roslyn/bincore/csc.runtimeconfig.json Bundle.runtimeconfig.json
        "$SDK/dotnet" "$SDK"/sdk/*/Roslyn/bincore/csc.dll -nologo -out:Bundle.dll \
            -r:Microsoft.NET.HostModel.dll "${framework[@]/#/-r:}" \
            "$SRC/tests/dotnet/programs/tools/Bundle.cs" >&2
        "$SDK/dotnet" Bundle.dll "$SDK"/packs/*Host*/*/runtimes/*/native/singlefilehost \
            "$SHOP" "${framework[@]}"
        cp "$SHOP" bundle)sh");
    play({.arguments = kScenes, .command = "bundle/shop"});
    expect_own_traces(kTraces);
}

TEST_P(DotnetStacks, AreWholeFromTheStartOfACommand) {
    with_dotnet("erecord -F 999 -- dotnet $SHOP 600 Generics </dev/null >out");
    const Recording recording(sandbox_);
    EXPECT_GT(recording.count(kToShop + "Shop.Scenes.Generics;.*Shop.Probe.Spin"), 300)
        << recording.show();
}

TEST_P(DotnetStacks, SkipNoCallerInProloguesEpiloguesAndStubs) {
    for (const std::string tiers : {"0", "1"}) {
        play({.arguments = "700 ShortCalls",
              .options = "-F 4999",
              .command = "DOTNET_TieredCompilation=" + tiers + " dotnet $SHOP"});
        const Recording recording(sandbox_);
        const std::string outer = kToShop + R"((.*;)?Shop\.Probe\.Repeat;Shop\.Scenes\.Outer;)";
        const std::string middle = outer + R"(Shop\.Scenes\.Middle;)";
        EXPECT_TRUE(recording.all("Scenes.Middle", outer + R"(Shop\.Scenes\.Middle)", 1000));
        EXPECT_TRUE(recording.all("Scenes.Leaf", middle + R"(Shop\.Scenes\.Leaf)", 10));
        EXPECT_TRUE(recording.all(R"(\.Area)", middle + R"(Shop\.\w+\.Area)", 10));
        EXPECT_GT(recording.count(middle + "(dispatch stub|write barrier)"), 10);
        EXPECT_GE(recording.number("/stacks/complete"), 0.99 * recording.samples())
            << recording.show("incomplete");
    }
}

TEST_P(DotnetStacks, SkipNoCallerWhileTheCollectorStopsThreads) {
    play({.arguments = "700 ShortCallsAmidCollections",
          .options = "-F 4999",
          .command = "DOTNET_TieredCompilation=0 dotnet $SHOP"});
    const Recording recording(sandbox_);
    const std::string whole =
        kToShop + R"((.*;)?Shop\.Probe\.Repeat;Shop\.Scenes\.Outer;Shop\.Scenes\.Middle)";
    EXPECT_TRUE(
        recording.all(R"(Scenes\.(Middle|Leaf)|\.Area)", whole + R"(|;\[incomplete\];)", 100));
    EXPECT_GT(recording.count(whole), 100) << recording.show();
    EXPECT_GE(recording.number("/stacks/complete"), 0.97 * recording.samples())
        << recording.show("incomplete");
}

TEST_P(DotnetStacks, StayWholeWhileExceptionsStorm) {
    play({.arguments = "1000 Storm"});
    const Recording recording(sandbox_, "profile.ecap", "--no-native");
    const std::string to_catch =
        R"(^[^;]+;Shop\.Program\.Main;(Shop\.Scenes\.Storm;)?Shop\.Probe\.Repeat;Shop\.Scenes\.Catch)";
    EXPECT_TRUE(recording.all("Scenes.Rethrow", to_catch + R"(;Shop\.Scenes\.Rethrow)", 300));
    EXPECT_EQ(recording.count("Scenes.Catch;.*Scenes.Catch|Scenes.Rethrow;.*Scenes.Rethrow"), 0);
    EXPECT_GE(recording.number("/stacks/complete"), 0.97 * recording.samples())
        << recording.show("incomplete");
}

TEST_P(DotnetStacks, ShowWhereAThreadWaits) {
    play({.arguments = "300 Nap", .options = "--off-cpu"});
    EXPECT_THAT(must("ereport folded --off-cpu --no-native"),
                HasSubstr(";Shop.Program.Main;Shop.Scenes.Nap;System.Threading.Thread.Sleep"));
}

FOR_EACH_DOTNET(DotnetStacks);

}  // namespace
}  // namespace test
