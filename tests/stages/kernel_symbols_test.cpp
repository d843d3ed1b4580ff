#include "record/stack/kernel_symbols.h"

#include <gmock/gmock.h>

#include "record/stack/registry.h"
#include "tests/stages/fake_host.h"

namespace erecord {
namespace {

using ::testing::ElementsAre;

constexpr uint64_t kSymbolBytes = 0x100;
constexpr uint64_t kExit = 0x1000, kCaller = 0x1100, kNeighbour = 0x1200, kTarget = 0x1300,
                   kThunk = 0x1400, kInterrupt = 0x1500;

// Leaf first, with "?" for a frame that has no name.
std::vector<std::string> names_of(const std::vector<uint64_t>& addresses) {
    FakeHost host;
    uint64_t start = kExit;
    for (const char* name : {"do_exit", "caller", "neighbour", "target", "__x86_indirect_thunk_rax",
                             "asm_sysvec_call_function"}) {
        for (uint64_t address = start; address < start + kSymbolBytes; ++address) {
            host.kernel_symbols[address] = {.name = name, .start = start, .size = kSymbolBytes};
        }
        start += kSymbolBytes;
    }
    KernelSymbols symbols(host, native_arch());
    std::vector<Frame> frames;
    symbols.resolve(addresses, 0, frames);
    std::vector<std::string> names;
    names.reserve(frames.size());
    for (const Frame& frame : frames) {
        names.push_back(frame.name ? frame.name->mangled : "?");
    }
    return names;
}

TEST(KernelThunks, KeepATrueCaller) {
    EXPECT_THAT(names_of({kThunk, kCaller + 5}), ElementsAre("__x86_indirect_thunk_rax", "caller"));
}

TEST(KernelThunks, TakeNoCallerFromTheirTarget) {
    EXPECT_THAT(names_of({kThunk + 10, kTarget, kCaller + 5}),
                ElementsAre("__x86_indirect_thunk_rax", "?"));
    EXPECT_THAT(names_of({kInterrupt + 5, kThunk + 10, kTarget}),
                ElementsAre("asm_sysvec_call_function", "__x86_indirect_thunk_rax", "?"));
}

TEST(KernelThunks, ShowThatTheUnwinderGaveUp) {
    EXPECT_THAT(names_of({kThunk + 6}), ElementsAre("__x86_indirect_thunk_rax", "?"));
}

TEST(KernelThunks, LeaveAloneACallThatEndsItsFunction) {
    EXPECT_THAT(names_of({kExit + 5, kNeighbour}), ElementsAre("do_exit", "caller"));
}

}  // namespace
}  // namespace erecord
