#include <gtest/gtest.h>

#include "record/process/process.h"
#include "record/stack/runtime/dotnet/code_ranges.h"
#include "record/stack/runtime/dotnet/x86_64/dotnet_port.h"
#include "tests/stages/fake_host.h"

namespace erecord::dotnet {
namespace {

// The loader maps the whole library from its file first, and only then puts zeros over its end.
TEST(DotnetStart, TakesNoBytesOfTheFileForTheAddressOfTheMap) {
    constexpr uint64_t kGlobals = 0x7f0000700000;
    const Process process{.pid = 7, .serial = 1};
    const Layout layout{};
    FakeHost host;
    TargetMemory memory(host);
    const auto find_in = [&](uint64_t word) {
        host.lives[process.pid].memory[kGlobals].assign(reinterpret_cast<const char*>(&word),
                                                        sizeof(word));
        memory.turn_to(process);
        return find_range_map({memory, layout, kX86_64Port, kGlobals});
    };
    EXPECT_EQ(find_in(0x325f4342494c4700), 0);
    EXPECT_EQ(find_in(kGlobals - 0x4000), kGlobals - 0x4000);
}

}  // namespace
}  // namespace erecord::dotnet
