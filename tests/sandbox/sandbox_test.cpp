#include <gmock/gmock.h>

#include <stdexcept>

#include "tests/support/shell.h"

namespace test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Scripts, AFailureNamesTheCommand) {
    const Sandbox sandbox;
    EXPECT_THAT([&] { sandbox.must("cd /; check() { test -e missing; }; check; echo unreached"); },
                ThrowsMessage<std::runtime_error>(HasSubstr("status 1: test -e missing\n")));
    EXPECT_THAT([&] { sandbox.must("(exit 3) | cat"); },
                ThrowsMessage<std::runtime_error>(HasSubstr("commands:\nstatus 3 0: cat\n")));
}

TEST(Scripts, MayNotPipeIntoAReaderThatLeavesEarly) {
    const Sandbox sandbox;
    for (const std::string reader : {"head -1", "grep -q 1", "grep -Eq 1", "grep -E -m1 1",
                                     "grep --quiet 1", "\n  head -c 1", "cat |& head"}) {
        EXPECT_THROW(sandbox.must("seq 3 |" + reader), std::invalid_argument) << reader;
    }
}

TEST(Scripts, MayPipeIntoAReaderThatReadsToTheEnd) {
    const Sandbox sandbox;
    EXPECT_EQ(sandbox.must("seq 3 | grep -c 2; seq 3 | sed -n 1p"), "1\n1\n");
    EXPECT_EQ(sandbox.must("seq 3 >lines; grep -q 4 lines || head -1 lines"), "1\n");
}

}  // namespace
}  // namespace test
