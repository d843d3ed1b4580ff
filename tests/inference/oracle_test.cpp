#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "tests/inference/oracle_files.h"
#include "tests/inference/unwind_oracle.h"
#include "tests/support/shell.h"

namespace test {
namespace {

TEST(InferredRules, AreThoseOfTheCompilerAtEachInstructionOfDebiansPrograms) {
    double answered = 0;
    double differing = 0;
    std::string places;
    for (const std::string arch : {"amd64", "arm64"}) {
        REQUIRE(oracle_files(arch).size() == kOracleFiles, "scripts/unpack-oracles.sh");
        for (const std::string& path : oracle_files(arch)) {
            const Comparison found = compare_with_eh_frame(path);
            const auto share = [&](uint64_t part) {
                return static_cast<double>(part) / static_cast<double>(found.asked);
            };
            fmt::print(
                "{}: {} asked, {:.3f}% answered, {} differ, {} under a false table; {:.2f}% with "
                "the true start\n",
                path.substr(path.rfind("oracles-")), found.asked, 100 * share(found.answered()),
                found.differ(), found.under_false_table, 100 * share(found.with_true_start));
            EXPECT_GE(found.asked, 200'000) << path;
            EXPECT_GE(share(found.answered()), 0.99) << path;
            EXPECT_GE(share(found.whole), 0.95) << path;
            // libc's assembly has functions that run on into the next one.
            EXPECT_GE(share(found.with_true_start), path.ends_with("libc.so.6") ? 0.9 : 0.99)
                << path;
            EXPECT_LE(found.under_false_table, 200) << path;
            answered += static_cast<double>(found.answered());
            differing += static_cast<double>(found.differ());
            for (const auto& [what, addresses] : found.differing) {
                places += fmt::format("\n{}: {} at {:x}", path, what, fmt::join(addresses, " "));
            }
        }
    }
    EXPECT_LE(differing, answered / 100'000) << places;
}

}  // namespace
}  // namespace test
