#include <sstream>

#include "tests/symbols/fixture.h"

namespace test {
namespace {

class AgreesWithLlvm : public SymbolsTest {
protected:
    void compare(const std::string& arguments) const {
        const Outcome outcome = run("$SRC/tests/symbols/against_llvm.py " + arguments);
        ASSERT_EQ(outcome.status, 0) << outcome;
        std::istringstream counts(outcome.out);
        std::string word;
        int addresses = 0;
        int equal = 0;
        int inlined = 0;
        counts >> word >> addresses >> word >> equal >> word >> inlined;
        std::cout << outcome.out << outcome.err;
        EXPECT_EQ(addresses, 50000);
        EXPECT_GE(equal, 49750);
        EXPECT_GT(inlined, 2500);
    }
};

TEST_F(AgreesWithLlvm, OnPython) {
    compare("/usr/bin/python3d");
}

TEST_F(AgreesWithLlvm, OnLibc) {
    const std::string libc = "/lib/x86_64-linux-gnu/libc.so.6";
    compare(libc + " --debug-file /usr/lib/debug/.build-id/$(build_id " + libc +
            " | sed 's|..|&/|').debug");
}

TEST_F(AgreesWithLlvm, OnCpp) {
    compare("$BUILD/workloads/containers");
}

TEST_F(AgreesWithLlvm, OnRust) {
    compare("$BUILD/workloads/shop");
}

}  // namespace
}  // namespace test
