#include <fmt/format.h>

#include <set>

#include "tests/symbols/fixture.h"

namespace test {
namespace {

using ereport::display_name;
using Outlined = SymbolsTest;

TEST_F(Outlined, ParallelRegionsStayApartFromEachOtherAndTheirParent) {
    for (const std::string compiler : {"g++ -g", "g++", "g++ -g -flto", "clang++ -g", "clang++"}) {
        SCOPED_TRACE(compiler);
        must(fmt::format(R"(
            for name in one two; do
                cp $P/regions.cpp $name.cpp && {0} -O2 -fopenmp -fPIC -DNAME=$name -c $name.cpp
            done
            {0} -O2 -fopenmp -shared one.o two.o -o lib.so)",
                         compiler));
        std::set<std::string> seen;
        for (const std::string unit : {"one", "two"}) {
            for (const std::string place : {"first", "second", "parent"}) {
                const ereport::AddressNames names =
                    resolve(sample("lib.so", fmt::format("mark_{}_{}", place, unit))).addresses[0];
                ASSERT_FALSE(names.frames.empty());
                for (const ereport::SourceFrame& frame : names.frames) {
                    EXPECT_TRUE(seen.insert(frame.function).second) << frame.function;
                    EXPECT_THAT(frame.function,
                                ::testing::MatchesRegex(
                                    unit + (place == "parent"
                                                ? "::relax"
                                                : "(::relax._omp_fn|(::relax|.cpp).omp_outl).*")));
                }
            }
        }
    }
}

TEST(DisplayName, KeepsTheSuffixOfAFunctionOfItsOwn) {
    EXPECT_EQ(display_name("_ZN4grid5relaxEi._omp_fn.1.cold"), "grid::relax._omp_fn.1");
    EXPECT_EQ(display_name("_ZN4grid5relaxEi._omp_cpyfn.2"), "grid::relax._omp_cpyfn.2");
    EXPECT_EQ(display_name("_ZN4grid5relaxEi.omp_outlined.3"), "grid::relax.omp_outlined.3");
    EXPECT_EQ(display_name("_Z3dotPf.resolver"), "dot.resolver");
    EXPECT_EQ(display_name("_Z4readv.resume"), "read.resume");
    EXPECT_EQ(display_name("_Z4readPZ4readvE14_Z4readv.Frame.actor"), "read.actor");
    EXPECT_EQ(display_name("_Z4takeP8._anon_0"), "take");
    EXPECT_EQ(display_name("_ZL4stepv.12"), "step");
    EXPECT_EQ(display_name("_ZL4stepv.__uniq.123.llvm.4"), "step");
}

}  // namespace
}  // namespace test
