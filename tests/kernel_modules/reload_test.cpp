#include <gtest/gtest.h>

#include "format/elf/kernel_address.h"
#include "record/stack/kernel_symbols.h"
#include "tests/stages/fake_host.h"

namespace erecord {
namespace {

constexpr uint64_t kAddress = 0xffffffffc0001010;
constexpr uint64_t kMs = 1'000'000;

struct HostWithModule : FakeHost {
    std::string build_id = "old";
    int questions = 0;

    std::string kernel_module_build_id(const std::string& name) override {
        questions += name == "disk" ? 1 : 0;
        return name == "disk" ? build_id : "";
    }
};

class ModuleReload : public ::testing::Test {
protected:
    void SetUp() override {
        host_.kernel_symbols[kAddress] = {"disk_read", "disk", kAddress - 16, 64};
    }

    Frame frame_of(uint64_t taken_ms, uint64_t now_ms) {
        host_.time_ns = now_ms * kMs;
        std::vector<Frame> frames;
        symbols_.resolve({&kAddress, 1}, taken_ms * kMs, frames);
        return frames.at(0);
    }
    std::string build_of(uint64_t taken_ms, uint64_t now_ms) {
        const Frame frame = frame_of(taken_ms, now_ms);
        return frame.name ? frame.module->description().identity.build_id : "unnamed";
    }

    HostWithModule host_;
    Arch arch_;
    KernelSymbols symbols_{host_, arch_};
};

TEST_F(ModuleReload, FramesHaveTheAddressesThatReportsPlace) {
    EXPECT_EQ(frame_of(1, 2).address, ecap::kernel_symbol_address("disk_read") + 16);
}

TEST_F(ModuleReload, GivesNoSampleToTheOtherBuild) {
    EXPECT_EQ(build_of(10, 20), "old");
    host_.build_id = "new";
    EXPECT_EQ(build_of(40, 50), "unnamed");
    symbols_.end_period(0);
    EXPECT_EQ(build_of(25, 60), "unnamed");
    EXPECT_EQ(build_of(70, 80), "new");
}

TEST_F(ModuleReload, IsAskedAboutOnceForABatch) {
    for (uint64_t taken_ms = 0; taken_ms < 100; ++taken_ms) {
        EXPECT_EQ(build_of(taken_ms, 100), "old");
    }
    EXPECT_EQ(host_.questions, 1);
}

}  // namespace
}  // namespace erecord
