// Our decoders fit into the static recorder. Zydis and Capstone, which do not, hold them to the
// truth.

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <set>

#include "tests/inference/opened_file.h"
#include "tests/inference/oracle_files.h"
#include "tests/support/shell.h"

namespace test {
namespace {

using erecord::Effect;
using erecord::Move;
using Flow = Effect::Flow;

// What the other decoder says.
struct Decoded {
    unsigned length = 0;
    Flow flow = Flow::kNext;
    // 0 for one that is not direct.
    uint64_t target = 0;
    uint64_t written = 0;
    std::string name;
};

class Differences {
public:
    void compare(const OpenedFile& file, uint64_t address, const Decoded& theirs) {
        ++compared_;
        const Effect ours = file.arch.effect_at(file.text, address);
        // They follow from the instructions around it, and end the analysis anyway.
        if (ours.flow == Flow::kInvalid || ours.flow == Flow::kClone) {
            ++refused_;
            return;
        }
        uint64_t written = ours.clobbered;
        for (const Move& move : ours.moves()) {
            written |= move.kind != Move::Kind::kStore && move.to != Move::kNoRegister
                           ? uint64_t{1} << move.to
                           : 0;
        }
        const bool goes_on = ours.flow <= Flow::kPadding;
        const uint64_t kept = file.arch.preserved_by_calls | uint64_t{1} << file.arch.sp;
        const char* what = ours.length != theirs.length                         ? "length"
                           : (goes_on ? Flow::kNext : ours.flow) != theirs.flow ? "flow"
                           : ours.way == Effect::Way::kDirect && ours.target != theirs.target
                               ? "target"
                           : goes_on && (theirs.written & ~written) != 0        ? "unseen write"
                           : goes_on && (written & ~theirs.written & kept) != 0 ? "false write"
                                                                                : nullptr;
        if (what) {
            found_.try_emplace(theirs.name + ": " + what, address);
        }
    }

    void expect_none(uint64_t least_compared) const {
        EXPECT_GE(compared_, least_compared);
        EXPECT_LE(refused_, compared_ / 1000);
        for (const auto& [what, address] : found_) {
            ADD_FAILURE() << fmt::format("{} at {:x}", what, address);
        }
    }

private:
    uint64_t compared_ = 0;
    uint64_t refused_ = 0;
    std::map<std::string, uint64_t> found_;
};

Flow flow_of(const ZydisDecodedInstruction& instruction) {
    static const std::set<ZydisMnemonic> kTraps{ZYDIS_MNEMONIC_INT3, ZYDIS_MNEMONIC_HLT,
                                                ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1,
                                                ZYDIS_MNEMONIC_UD2};
    if (instruction.mnemonic == ZYDIS_MNEMONIC_XEND ||
        instruction.mnemonic == ZYDIS_MNEMONIC_XABORT) {
        return Flow::kNext;
    }
    switch (instruction.meta.category) {
        case ZYDIS_CATEGORY_CALL:
            return Flow::kCall;
        case ZYDIS_CATEGORY_RET:
            return Flow::kReturn;
        case ZYDIS_CATEGORY_COND_BR:
            return Flow::kBranch;
        case ZYDIS_CATEGORY_UNCOND_BR:
            return Flow::kJump;
        default:
            return kTraps.contains(instruction.mnemonic) ? Flow::kTrap : Flow::kNext;
    }
}

// With a length of 0 where it is not valid.
Decoded ask_zydis(const ZydisDecoder& decoder, std::string_view code, uint64_t address) {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands))) {
        return {};
    }
    Decoded found{instruction.length, flow_of(instruction), 0, 0,
                  ZydisMnemonicGetString(instruction.mnemonic)};
    for (const ZydisDecodedOperand& operand : std::span(operands, instruction.operand_count)) {
        if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative) {
            found.target = address + instruction.length + operand.imm.value.s;
        }
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
            const ZydisRegister whole =
                ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
            if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64) {
                found.written |= uint64_t{1}
                                 << erecord::x86::kDwarfNumbers[ZydisRegisterGetId(whole)];
            }
        }
    }
    // cmp %r11,%rsp; jne ends a loop that probes the stack, in which ours must forget rsp.
    if (code.starts_with("\x4c\x39\xdc\x75")) {
        found.written |= uint64_t{1} << erecord::x86::kRsp;
    }
    return found;
}

TEST(Decoders, ThatOfX86AgreesWithZydis) {
    std::vector<std::string> paths = oracle_files("amd64");
    REQUIRE(paths.size() == kOracleFiles, "scripts/unpack-oracles.sh");
    // Their assembly has code for every extension.
    for (const std::string name : {"libgmp.so.10", "libopenblas.so.0"}) {
        paths.push_back("/usr/lib/x86_64-linux-gnu/" + name);
        REQUIRE(std::filesystem::exists(paths.back()), paths.back());
    }
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    for (const std::string& path : paths) {
        SCOPED_TRACE(path);
        const OpenedFile file(path);
        Differences differences;
        for (uint64_t address = file.text.start; address < file.text.end();) {
            const bool is_filling =
                file.text.from(address).starts_with(std::string_view("\0\0", 2));
            const Decoded theirs =
                is_filling ? Decoded{} : ask_zydis(decoder, file.text.from(address), address);
            if (theirs.length != 0) {
                differences.compare(file, address, theirs);
            }
            address += std::max(theirs.length, 1U);
        }
        differences.expect_none(50'000);
    }
}

std::optional<unsigned> number_of(unsigned name) {
    if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28) {
        return name - ARM64_REG_X0;
    }
    if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30) {
        return name - ARM64_REG_W0;
    }
    static const std::map<unsigned, unsigned> kOthers{
        {ARM64_REG_X29, 29}, {ARM64_REG_X30, 30}, {ARM64_REG_SP, 31}, {ARM64_REG_WSP, 31}};
    return kOthers.contains(name) ? std::optional(kOthers.at(name)) : std::nullopt;
}

// Capstone 4 misjudges which operands an alias writes, so that goes by the rules of the syntax.
Decoded describe(const cs_insn& instruction) {
    const std::string name = instruction.mnemonic;
    const cs_arm64& detail = instruction.detail->arm64;
    const std::span operands(detail.operands, detail.op_count);
    static const std::map<std::string, Flow> kFlows{
        {"b", Flow::kJump},     {"br", Flow::kJump},     {"bl", Flow::kCall},
        {"blr", Flow::kCall},   {"ret", Flow::kReturn},  {"brk", Flow::kTrap},
        {"cbz", Flow::kBranch}, {"cbnz", Flow::kBranch}, {"tbz", Flow::kBranch},
        {"tbnz", Flow::kBranch}};
    Decoded found{4,
                  name.starts_with("b.")  ? Flow::kBranch
                  : kFlows.contains(name) ? kFlows.at(name)
                                          : Flow::kNext,
                  0, 0, name};
    // Either is a return exactly if it goes by the link register.
    if (name == "br" || name == "ret") {
        found.flow =
            operands.empty() || operands[0].reg == ARM64_REG_X30 ? Flow::kReturn : Flow::kJump;
    }
    if (found.flow != Flow::kNext) {
        const bool is_direct =
            found.flow != Flow::kTrap && !operands.empty() && operands.back().type == ARM64_OP_IMM;
        found.target = is_direct ? operands.back().imm : 0;
        return found;
    }
    static const std::set<std::string> kOnlyRead{"cmp",  "cmn", "tst", "ccmp",
                                                 "ccmn", "msr", "dc",  "ic"};
    const bool is_plain_store = name.starts_with("st") && name.find('x') == std::string::npos;
    const bool loads_two = name.starts_with("ld") && name.find('p') != std::string::npos;
    const size_t results = kOnlyRead.contains(name) || is_plain_store ? 0 : loads_two ? 2 : 1;
    for (size_t index = 0; index < operands.size(); ++index) {
        const cs_arm64_op& operand = operands[index];
        const std::optional<unsigned> number =
            operand.type == ARM64_OP_REG && index < results    ? number_of(operand.reg)
            : operand.type == ARM64_OP_MEM && detail.writeback ? number_of(operand.mem.base)
                                                               : std::nullopt;
        found.written |= number ? uint64_t{1} << *number : 0;
    }
    return found;
}

TEST(Decoders, ThatOfArm64AgreesWithCapstone) {
    REQUIRE(oracle_files("arm64").size() == kOracleFiles, "scripts/unpack-oracles.sh");
    csh handle = 0;
    ASSERT_EQ(cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle), CS_ERR_OK);
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn* instruction = cs_malloc(handle);
    for (const std::string& path : oracle_files("arm64")) {
        SCOPED_TRACE(path);
        const OpenedFile file(path);
        Differences differences;
        std::set<std::string_view> seen;
        for (uint64_t address = file.text.start; address < file.text.end(); address += 4) {
            const std::string_view word = file.text.from(address).substr(0, 4);
            const auto* bytes = reinterpret_cast<const uint8_t*>(word.data());
            size_t size = word.size();
            uint64_t next = address;
            if (seen.insert(word).second &&
                cs_disasm_iter(handle, &bytes, &size, &next, instruction)) {
                differences.compare(file, address, describe(*instruction));
            }
        }
        differences.expect_none(30'000);
    }
    cs_free(instruction, 1);
    cs_close(&handle);
}

}  // namespace
}  // namespace test
