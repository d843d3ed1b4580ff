// A runtime and a CPU that the product does not have, added through the registry alone.
#include <elf.h>

#include "record/stack/unwind/eh_frame.h"
#include "tests/stages/stages_test.h"
#include "tests/support/shell.h"

namespace erecord {
namespace {

constexpr uint64_t kStackAt = 0x7f000000;

class Seams : public StagesTest {
protected:
    void start_toy();

    void sample_copy(const std::map<unsigned, uint64_t>& registers,
                     std::span<const uint64_t> stack) {
        TapedEvent& taped = sample(kTarget, 1010, {});
        taped.copy = StackCopy{.address = kStackAt};
        taped.registers.resize(kMostRegisters);
        for (const auto& [number, value] : registers) {
            taped.registers[number] = value;
        }
        taped.stack_bytes.assign(reinterpret_cast<const char*>(stack.data()), stack.size_bytes());
    }
};

// Its compiled code has frames of three words, the last of which returns. It hides those at 0x300,
// and has a root at 0x800.
class ToyInstance final : public Instance {
public:
    explicit ToyInstance(NameCache& names) : names_(names) {}

    void describe(WalkPlan& plan) const override { plan.own_stacks.assign(uint64_t{77}); }

    std::optional<OwnFrame> step(const UserFrame& frame, CodeView& /*code*/,
                                 Cursor& cursor) override {
        const uint64_t number = frame.address % 4096 / 256;
        OwnFrame own{.kind = number == 3 ? OwnFrame::Kind::kHidden : OwnFrame::Kind::kMethod,
                     .name = names_.intern({.function = "method" + std::to_string(number)})};
        if (number >= 8) {
            own.ending = Ending::kComplete;
        } else {
            cursor.return_to(cursor.stack.read(cursor.sp() + 16).value_or(0), cursor.sp() + 24, 0);
        }
        return own;
    }

private:
    NameCache& names_;
};

struct ToyRuntime final : Runtime, Build {
    ToyRuntime() : Runtime({.name = "toy", .title = "Toy"}) {}

    Recognition recognise(const ElfCode& file) const override {
        return {file.view.section(".text") ? std::make_shared<ToyRuntime>() : nullptr};
    }
    std::unique_ptr<Instance> attach(const InstanceContext& context) const override {
        return std::make_unique<ToyInstance>(context.names);
    }
};

void Seams::start_toy() {
    show(kTarget, "vm");
    host_.files["vm"] = test::build_dir() / "workloads/alpha.so";
    Pipeline::Settings settings;
    settings.stack.registry.runtimes.push_back(std::make_shared<ToyRuntime>());
    start(settings);
}

TEST_F(Seams, LetANewRuntimeStepThroughItsCodeAndNameIt) {
    constexpr uint64_t kJit = kCode + kCodeBytes;
    start_toy();
    map(kTarget, "", kJit, 1005);

    const uint64_t stack[] = {0, 0, kJit + 0x210, 0, 0, kJit + 0x310, 0, 0, kJit + 0x910};
    sample_copy({{native_arch().pc, kJit + 0x100}, {native_arch().sp, kStackAt}}, stack);
    EXPECT_EQ(finish(), (Rows{{"100#1 method9;method2;method1", 1}}));
    EXPECT_EQ(kernel_.plans[kTarget].own_stacks.words[0], 77);
}

TEST_F(Seams, DropARuntimeOfTheProgramAfterAnExecThatWasMissed) {
    start_toy();
    ASSERT_EQ(kernel_.plans[kTarget].own_stacks.words[0], 77);
    tell({.kind = ProcessEvent::Kind::kGap, .until_ns = 1020 * ecap::kMillisecond}, 1010);
    show(kTarget, "server");
    sample(kTarget, 1030, {1});
    EXPECT_EQ(finish(), (Rows{{"100#1 server+1", 1}}));
    EXPECT_EQ(kernel_.plans[kTarget].own_stacks.words[0], 0);
}

// One with a link register, which signs its return addresses.
constexpr Arch kLinkingArch{
    .elf_machine = EM_AARCH64,
    .address_mask = (uint64_t{1} << 48) - 1,
    .bp = 29,
    .sp = 31,
    .pc = 32,
    .return_column = 30,
    .open_rows = [](const ElfCode& file) -> std::unique_ptr<RowSource> {
        return std::make_unique<EhFrame>(file.elf, file.arch);
    },
    .planted_rule = [](CodeView&, const Cursor&) { return RuleSpan{}; },
    .infer_rule =
        [](CodeView&, const Mapping&, const Cursor&) {
            static const Rule kUnknown = Rule::end(Ending::kNoUnwindData);
            return RuleSpan{&kUnknown};
        },
    .call_before = [](CodeView&, uint64_t) { return std::optional<Call>(); },
    .is_fiber_exit = [](std::string_view) { return false; },
    .has_left_signal_frame = [](const Cursor&) { return false; },
    .find_branches = [](std::string_view, uint64_t, bool) { return std::vector<Branch>(); },
};

TEST_F(Seams, LetAnotherCpusStackBeUnwoundHere) {
    const test::Sandbox sandbox;
    sandbox.write("calls.S", R"(
        leaf:   .cfi_startproc
                ret
                .cfi_endproc
        middle: .cfi_startproc
                stp x29, x30, [sp, -32]!
                .cfi_def_cfa_offset 32
                .cfi_offset 29, -32
                .cfi_offset 30, -24
                bl leaf
                ret
                .cfi_endproc
        root:   .cfi_startproc
                .cfi_undefined 30
                bl middle
                ret
                .cfi_endproc
    )");
    sandbox.must(
        "clang --target=aarch64-linux-gnu -nostdlib -shared -fuse-ld=lld "
        "-Wl,-z,max-page-size=4096,-Ttext=0x1000 -o calls calls.S");
    show(kTarget, "calls");
    host_.files["calls"] = sandbox.path("calls");
    Pipeline::Settings settings;
    settings.stack.registry.architectures.push_back(settings.stack.arch = &kLinkingArch);
    start(settings);

    constexpr uint64_t kText = kCode + 4096;
    const uint64_t stack[] = {0, uint64_t{0x5a} << 48 | (kText + 20), 0, 0};
    sample_copy({{32, kText}, {31, kStackAt}, {30, kText + 12}}, stack);
    EXPECT_EQ(finish(), (Rows{{"100#1 calls+4115;calls+4107;calls+4096", 1}}));
}

}  // namespace
}  // namespace erecord
