#include "tests/dotnet/dotnet_support.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "tests/support/fetched_runtimes.h"

namespace test {
namespace {

namespace fs = std::filesystem;

// The one that has the compiler.
constexpr std::string_view kSdk = "dotnet_10";

// Once for all tests, until a source changes.
constexpr std::string_view kCompile = R"sh(
    framework=$(echo "$DOTNET_ROOT"/shared/Microsoft.NETCore.App/*)
    sources=("$SRC"/tests/dotnet/programs/*.cs)
    folder=$BUILD/dotnet/${framework##*/}-$(cat "${sources[@]}" | cksum | tr ' ' -)
    mkdir -p "$folder"
    exec 9>"$folder/lock"
    flock 9
    if [[ ! -e $folder/Shop.runtimeconfig.json ]]; then
        references=("$framework"/System*.dll)
        "$SDK/dotnet" "$SDK"/sdk/*/Roslyn/bincore/csc.dll -nologo -unsafe -optimize \
            "-out:$folder/Shop.dll" "${references[@]/#/-r:}" "${sources[@]}" >&2
        printf '{"runtimeOptions": {"framework": {"name": "%s", "version": "%s"}}}' \
            Microsoft.NETCore.App "${framework##*/}" >"$folder/Shop.runtimeconfig.json"
    fi
    printf %s "$folder/Shop.dll")sh";

// Before .NET 10, the runtime's traces lack the method that starts a thread.
std::string without_thread_start(const std::string& stack) {
    constexpr std::string_view kStart = "System.Threading.Thread.StartCallback;";
    return stack.starts_with(kStart) ? stack.substr(kStart.size()) : stack;
}

}  // namespace

std::vector<std::string> dotnet_names() {
    const std::vector<std::string> names = chosen_runtimes("dotnet-");
    return names.empty() ? std::vector{std::string(kSdk)} : names;
}

void DotnetTest::SetUp() {
    RecorderTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) {
        return;
    }
    const fs::path sdk = folder_of_runtime(std::string(kSdk)) / "lib/dotnet";
    REQUIRE(fs::exists(sdk / "sdk"), "the .NET SDK in " + sdk.string());
    variables_ = fmt::format(
        "export SDK='{}' DOTNET_ROOT='{}' DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_EnableDiagnostics=0 "
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1; PATH=$DOTNET_ROOT:$PATH\n",
        sdk.string(), (folder_of_runtime(GetParam()) / "lib/dotnet").string());
    variables_ += fmt::format("export SHOP='{}'\n", with_dotnet(std::string(kCompile)));
}

std::string DotnetTest::with_dotnet(const std::string& script) const {
    return must(variables_ + script);
}

void DotnetTest::play(const Play& play) const {
    with_dotnet(fmt::format(R"sh(
        rm -f input out profile.ecap; mkfifo input
        {} {} <input >out &
        exec 3>input; program=$!
        says() {{ grep -x "$1" out || ! kill -0 $program; }}
        await says ready; kill -0 $program
        {} erecord -F 999 --children -p $program {} 2>errors &
        await test -s profile.ecap
        echo >&3
        await says done
        kill -INT $!; wait $!)sh",
                            play.command, play.arguments, play.before_erecord, play.options));
}

void DotnetTest::expect_own_traces(size_t count) const {
    constexpr std::string_view kMark = "trace ";
    constexpr std::string_view kSpin = "Shop.Probe.Spin";
    std::map<std::string, uint64_t> samples;
    std::istringstream lines(sandbox_.read("out"));
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(kMark)) {
            samples[without_thread_start(line.substr(kMark.size()))];
        }
    }
    ASSERT_EQ(samples.size(), count);
    const Recording recording(sandbox_, "profile.ecap", "--no-native");
    uint64_t cut = 0;
    for (const auto& [line, weight] : recording.stacks(std::string(kSpin))) {
        std::string stack = line.substr(0, line.rfind(kSpin) + kSpin.size());
        stack.erase(0, stack.find(';') + 1);
        const bool is_cut = RE2::Replace(&stack, R"(^\[incomplete\];(\[unknown[^;]*;)?)", "");
        stack = without_thread_start(stack);
        const auto trace = std::ranges::find_if(samples, [&](const auto& known) {
            return is_cut ? known.first.ends_with(stack) : known.first == stack;
        });
        ASSERT_NE(trace, samples.end()) << line << "\nis none of\n" << sandbox_.read("out");
        (is_cut ? cut : trace->second) += weight;
    }
    EXPECT_LE(cut, recording.samples() / 100) << recording.show("incomplete");
    for (const auto& [trace, weight] : samples) {
        EXPECT_GE(weight, 10) << trace;
    }
}

}  // namespace test
