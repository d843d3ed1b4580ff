#include <gmock/gmock.h>

#include <vector>

#include "record/stack/arch/arm64/decoder.h"

namespace erecord::arm64 {
namespace {

struct Case {
    uint32_t word;
    const char* text;
    std::vector<int> written;
};

// A write that goes unseen leaves a stale value, from which a caller may be worked out.
TEST(Arm64Decoder, SeesWhichRegistersAnInstructionWrites) {
    const Case cases[] = {
        {0xd4000001, "svc 0", {0}},
        {0xb8a26823, "ldrsw x3, [x1, x2]", {3}},
        {0xf8626823, "ldr x3, [x1, x2]", {3}},
        {0xf8226823, "str x3, [x1, x2]", {}},
        {0xf8a26821, "prfm pldl1strm, [x1, x2]", {}},
        {0x3ce26823, "ldr q3, [x1, x2]", {}},
        {0xf8240023, "ldadd x4, x3, [x1]", {3}},
        {0xf8e48023, "swpal x4, x3, [x1]", {3}},
        {0x99800023, "ldapursw x3, [x1]", {3}},
        {0xd9000023, "stlur x3, [x1]", {}},
        {0xf8200423, "ldraa x3, [x1]", {3}},
        {0xf8201c23, "ldraa x3, [x1, #8]!", {1, 3}},
        {0x191e067d, "cpyfp [x29]!, [x30]!, x19!", {19, 29, 30}},
        {0x1d010443, "cpyp [x3]!, [x1]!, x2!", {1, 2, 3}},
        {0x19df067d, "setp [x29]!, x19!, xzr", {19, 29}},
        {0xd95e0bfd, "ldiapp x29, x30, [sp], #16", {29, 30, 31}},
        {0x1dc08be3, "ldapur q3, [sp, #8]", {}},
        {0xd9203bfd, "stg x29, [sp, #48]", {}},
        {0xd9e04c40, "stz2g x0, [x2, #64]!", {2}},
        {0xd960103d, "ldg x29, [x1, #16]", {29}},
        {0xd9a0003d, "stgm x29, [x1]", {}},
        {0x918103ff, "addg sp, sp, #16, #0", {31}},
        {0xc85f7c23, "ldxr x3, [x1]", {3}},
        {0xc8047c23, "stxr w4, x3, [x1]", {4}},
        {0xc87f1023, "ldxp x3, x4, [x1]", {3, 4}},
        {0xc8251023, "stxp w5, x3, x4, [x1]", {5}},
        {0xc8dffc23, "ldar x3, [x1]", {3}},
        {0xc89ffc23, "stlr x3, [x1]", {}},
        {0xc8e4fc23, "casal x4, x3, [x1]", {4}},
        {0x48247c22, "casp x4, x5, x2, x3, [x1]", {4, 5}},
        {0x9e66003d, "fmov x29, d1", {29}},
        {0x9e670023, "fmov d3, x1", {}},
        {0x9e780023, "fcvtzs x3, d1", {3}},
        {0x9e58f023, "fcvtzs x3, d1, #4", {3}},
        {0x9e620023, "scvtf d3, x1", {}},
        {0x1e622823, "fadd d3, d1, d2", {}},
        {0x0e013c23, "umov w3, v1.b[0]", {3}},
        {0x4e022c23, "smov x3, v1.h[0]", {3}},
        {0x4e081c23, "mov v3.d[0], x1", {}},
        {0x0420e3e3, "cntb x3", {3}},
        {0x04bf5023, "rdvl x3, #1", {3}},
        {0xd53bd043, "mrs x3, tpidr_el0", {3}},
        {0xd51bd043, "msr tpidr_el0, x3", {}},
    };
    for (const auto& [word, text, expected] : cases) {
        std::vector<int> written;
        for (int number = 0; number <= kSp; ++number) {
            if (Instruction::decode(word).writes(number)) {
                written.push_back(number);
            }
        }
        EXPECT_EQ(written, expected) << text;
    }
}

TEST(Arm64Decoder, FollowsTheStackPointerThroughStoresOfTags) {
    EXPECT_EQ(Instruction::decode(0xd9a027ff).base_step, 32) << "st2g sp, [sp], #32";
    EXPECT_EQ(Instruction::decode(0xd97fefe0).base_step, -32) << "stzg x0, [sp, #-32]!";
    EXPECT_EQ(Instruction::decode(0x69bf7bfd).base_step, -32) << "stgp x29, x30, [sp, #-32]!";
}

}  // namespace
}  // namespace erecord::arm64
