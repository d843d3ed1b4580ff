#include "record/stack/arch/x86_64/decoder.h"

#include <gtest/gtest.h>

#include <sstream>

#include "tests/support/shell.h"

namespace erecord::x86 {
namespace {

// The C library has code for every extension, up to AVX-512, and its mathematics for the x87.
TEST(Decoder, GivesTheLengthsThatObjdumpDoes) {
    std::istringstream lines(test::Sandbox().must(R"sh(
        objdump -d --insn-width=16 /lib/x86_64-linux-gnu/lib[cm].so.6 |
            awk -F '\t' 'NF == 3 && $3 !~ /bad/ && $2 !~ /^9b/ && !seen[$2]++ { print $2 }')sh"));
    size_t count = 0;
    for (std::string line; std::getline(lines, line); ++count) {
        std::string code;
        std::istringstream bytes(line);
        for (unsigned byte = 0; bytes >> std::hex >> byte;) {
            code += static_cast<char>(byte);
        }
        const std::optional<Instruction> found = decode(code + "\x90\x90\x90\x90");
        ASSERT_EQ(found ? found->length : 0, code.size()) << line;
        ASSERT_FALSE(decode(code.substr(0, code.size() - 1))) << line;
    }
    EXPECT_GT(count, 50'000);
}

}  // namespace
}  // namespace erecord::x86
