#include "record/stack/kernel_symbols.h"

#include <gmock/gmock.h>

#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "tests/stages/fake_host.h"

namespace erecord {
namespace {

using ::testing::ElementsAre;

constexpr uint64_t kSymbolBytes = 0x100;
constexpr uint64_t kExit = 0xffff'8000'0000'1000, kCaller = kExit + 0x100,
                   kNeighbour = kExit + 0x200, kTarget = kExit + 0x300, kThunk = kExit + 0x400,
                   kInterrupt = kExit + 0x500;

// Leaf first, with "?" for a frame that has no name.
std::vector<std::string> names_of(const std::vector<uint64_t>& addresses,
                                  const Arch& arch = x86::kX86_64) {
    FakeHost host;
    uint64_t start = kExit;
    for (const char* name : {"do_exit", "caller", "neighbour", "target", "__x86_indirect_thunk_rax",
                             "asm_sysvec_call_function"}) {
        for (uint64_t address = start; address < start + kSymbolBytes; ++address) {
            host.kernel_symbols[address] = {.name = name, .start = start, .size = kSymbolBytes};
        }
        start += kSymbolBytes;
    }
    KernelSymbols symbols(host, arch);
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

std::vector<std::string> names_with_link(uint64_t link, uint64_t first_saved) {
    return names_of({kTarget + 8, link | 1, first_saved}, arm64::kArm64);
}

TEST(KernelLinkRegister, NamesTheCallerOfALeafThatHasNoFrame) {
    constexpr uint64_t kSignature = 0x3a5bULL << 48;
    EXPECT_THAT(names_with_link(kCaller + 4, kExit + 4),
                ElementsAre("target", "caller", "do_exit"));
    EXPECT_THAT(names_with_link(kNeighbour ^ kSignature, kExit + 4),
                ElementsAre("target", "caller", "do_exit"));
}

TEST(KernelLinkRegister, AddsNothingOnceTheLeafHasAFrame) {
    for (const uint64_t link : {kCaller + 4, kTarget + 4, uint64_t{42}}) {
        EXPECT_THAT(names_with_link(link, kCaller + 4), ElementsAre("target", "caller"));
    }
}

}  // namespace
}  // namespace erecord
