// What the analysis makes of code that no compiler writes.

#include <gtest/gtest.h>

#include "record/stack/infer/function_finder.h"
#include "tests/inference/opened_file.h"
#include "tests/support/shell.h"

namespace test {
namespace {

using namespace erecord;
using infer::Budget;

class HandWrittenCode : public ::testing::Test {
protected:
    // The code has a label `here`.
    void assemble(const std::string& code) {
        sandbox_.write("code.s", code + "\n");
        here_ = std::stoull(
            sandbox_.must("gcc -nostdlib -shared code.s -o code; nm code | sed -n 's/ . here//p'"),
            nullptr, 16);
        file_.emplace(sandbox_.path("code"));
    }

    // The distance of the CFA from the stack pointer there, or 0 for no rule.
    int64_t frame_bytes(const std::string& code) {
        assemble(code);
        Budget budget;
        const std::optional<Row> row =
            infer::open_file(file_->image->elf(), file_->arch, budget)->row_at(here_).row;
        EXPECT_TRUE(!row || row->rule.cfa_register == file_->arch.sp);
        return row ? row->rule.cfa_offset : 0;
    }

    Sandbox sandbox_;
    std::optional<OpenedFile> file_;
    uint64_t here_ = 0;
};

TEST_F(HandWrittenCode, HasARuleOnlyWhereAllPathsAgree) {
    EXPECT_EQ(frame_bytes("push %rbx; test %edi,%edi; je here; inc %eax; here: pop %rbx; ret"), 16);
    EXPECT_EQ(frame_bytes("push %rbx; test %edi,%edi; je here; push %rax; here: pop %rbx; ret"), 0);
    EXPECT_EQ(frame_bytes("push %rbx; here: push %rax; dec %edi; jnz here; pop %rbx; ret"), 0);
}

TEST_F(HandWrittenCode, HasNoRuleWhereItsReturnDoesNotFitItsEntry) {
    EXPECT_EQ(frame_bytes("push %rbx; here: add $16,%rsp; ret"), 0);
    EXPECT_EQ(frame_bytes("push %rbx; here: mov %rdi,8(%rsp); pop %rbx; ret"), 0);
}

TEST_F(HandWrittenCode, HasNoRuleOnAnotherStack) {
    const std::string opening = "push %rbx; call *%rsi; ";
    EXPECT_EQ(frame_bytes(opening + "here: mov (%rdi),%rsp; pop %rbx; ret"), 16);
    EXPECT_EQ(frame_bytes(opening + "mov (%rdi),%rsp; here: pop %rbx; ret"), 0);
}

TEST_F(HandWrittenCode, IsNotRunIntoFromACallThatNeverReturns) {
    EXPECT_EQ(frame_bytes("sub $40,%rsp; call *%rdi; here: mov %edi,%eax; ret"), 8);
    EXPECT_EQ(frame_bytes("sub $40,%rsp; call *%rdi; push %rbx; here: call *%rsi; pop %rbx; ret"),
              16);
}

TEST_F(HandWrittenCode, MayTouchEachPageOfALargeFrame) {
    EXPECT_EQ(
        frame_bytes(
            "lea -0x8000(%rsp),%r11; 1: sub $0x1000,%rsp; orq $0,(%rsp); cmp %r11,%rsp; jne 1b; "
            "push %rax; here: call *%rdi; add $0x8008,%rsp; ret"),
        0x8010);
}

TEST_F(HandWrittenCode, IsReachedOnlyByCallsOfItselfOrOfWhatJumpsToIt) {
    assemble("here: ret; jmp here; nop; ret; jmp *%rdi");
    Budget budget;
    const auto inference = infer::open_file(file_->image->elf(), file_->arch, budget);
    EXPECT_TRUE(inference->may_lead_to(here_ + 1, here_, here_));
    EXPECT_FALSE(inference->may_lead_to(here_ + 3, here_, here_));
    EXPECT_TRUE(inference->may_lead_to(here_ + 5, here_, here_));
}

TEST_F(HandWrittenCode, WaitsWhileTheBudgetIsSpent) {
    assemble("push %rbx; here: pop %rbx; ret");
    Budget budget;
    budget.charge(Budget::kMostSaved);
    const auto inference = infer::open_file(file_->image->elf(), file_->arch, budget);
    EXPECT_FALSE(inference->row_at(here_).is_final);
    budget.on_sample();
    EXPECT_TRUE(inference->row_at(here_).row);
}

TEST_F(HandWrittenCode, WaitsWhileSamplesWouldBeLost) {
    assemble("push %rbx; here: pop %rbx; ret");
    bool is_urgent = true;
    Budget budget([&] { return is_urgent; });
    const auto inference = infer::open_file(file_->image->elf(), file_->arch, budget);
    EXPECT_FALSE(inference->row_at(here_).is_final);
    is_urgent = false;
    EXPECT_TRUE(inference->row_at(here_).row);
}

TEST_F(HandWrittenCode, CostsNoMoreThanTheBudgetHoweverLong) {
    assemble("push %rbx; .fill 3000000,1,0x90; here: pop %rbx; ret");
    Budget budget;
    const FileInference::Answer answer =
        infer::open_file(file_->image->elf(), file_->arch, budget)->row_at(here_);
    EXPECT_TRUE(answer.is_final && !answer.row);
    EXPECT_LE(Budget::kMostSaved - budget.left(), 1.01 * Budget::kMostForAddress);
}

}  // namespace
}  // namespace test
