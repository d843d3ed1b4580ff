#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/shell.h"

namespace test {
namespace {

using ::testing::HasSubstr;

const std::string kChain = "inner:6 middle:4 outer:7 physical:11\n";
const std::string kSymbolOnly = "physical:0\n";

// `chain FILE OPTION...` names the address of mark_inner in app.
const std::string kPrelude = R"sh(P=$SRC/tests/symbols/programs
    build() {
        clang -g -O2 -gsplit-dwarf "$@" $P/second.c $P/chain.c -o app
        llvm-dwp-19 ./*.dwo -o app.dwp && rm ./*.dwo
        nm app | awk '$3 == "mark_inner" { print "0x" $1 }' >address
    }
    chain() {
        ereport symbolize --json -e "$@" <address |
            jq -r '[.frames[] | "\(.function):\(.line)"] | join(" ")'
    }
)sh";

class Package : public ::testing::Test {
protected:
    Outcome run(const std::string& script) const { return sandbox_.run(kPrelude + script); }
    std::string must(const std::string& script) const { return sandbox_.must(kPrelude + script); }

    Sandbox sandbox_;
};

struct Tools {
    std::string name;
    std::string compile;
    std::string pack;
};

std::ostream& operator<<(std::ostream& stream, const Tools& tools) {
    return stream << tools.name;
}

class PackageOf : public Package, public ::testing::WithParamInterface<Tools> {};

TEST_P(PackageOf, NamesEveryAddressAsLlvmAndTheDwoFilesDo) {
    const std::string counts = must(fmt::format(R"sh(
        for source in second.c chain.c scopes.cpp; do
            {0} -O2 -w -gsplit-dwarf -Dmain=main_${{source%.*}} -c $P/$source -o ${{source%.*}}.o
        done
        {0} ./*.o -nostartfiles -Wl,-e,main_chain -lstdc++ -o app
        # llvm takes these labels for functions.
        objcopy --wildcard --strip-symbol 'mark_*' app
        $SRC/tests/symbols/against_llvm.py app --addresses --count 100000 >addresses
        ereport symbolize --json -e app <addresses >with_dwo
        {1} && rm ./*.dwo
        ereport symbolize --json -e app <addresses >with_package
        $SRC/tests/symbols/against_llvm.py app --count 100000)sh",
                                                GetParam().compile, GetParam().pack));
    EXPECT_EQ(run("cmp with_dwo with_package").status, 0);
    EXPECT_THAT(sandbox_.read("with_package"),
                ::testing::AllOf(HasSubstr("second_inner"), HasSubstr("middle"),
                                 HasSubstr("Hidden::peek")));
    const std::vector<std::string> words = split(counts, ' ');
    EXPECT_EQ(words.at(1), words.at(3)) << counts;
}

const std::string kLlvm = "llvm-dwp-19 -e app -o app.dwp";

INSTANTIATE_TEST_SUITE_P(, PackageOf,
                         ::testing::ValuesIn(std::vector<Tools>{
                             {"Gcc4ByBinutils", "gcc -gdwarf-4", "dwp -e app"},
                             {"Clang4ByBinutils", "clang -gdwarf-4", "dwp -e app"},
                             {"Gcc5ByLlvm", "gcc -gdwarf-5", kLlvm},
                             {"Clang5ByLlvm", "clang -gdwarf-5", kLlvm},
                             {"Clang5WithTypeUnitsAndZlib", "clang -gdwarf-5 -fdebug-types-section",
                              kLlvm + " && objcopy --compress-debug-sections=zlib app.dwp"},
                         }),
                         [](const auto& tools) { return tools.param.name; });

TEST_F(Package, IsFoundBesideADebugFileOrALinkAndUnderSymbols) {
    must(R"(build && mkdir -p .debug tree/deep bin
            objcopy --only-keep-debug app .debug/app.debug
            objcopy --strip-all --add-gnu-debuglink=.debug/app.debug app
            ln -s ../app bin/link)");
    EXPECT_EQ(must("chain bin/link"), kChain);
    EXPECT_EQ(must("mv app.dwp .debug && chain app"), kChain);
    EXPECT_EQ(must("mv .debug/app.dwp tree/deep/renamed.dwp && chain app"), kSymbolOnly);
    EXPECT_EQ(must("chain app -s tree"), kChain);
    EXPECT_EQ(must("chain app -s tree/deep/renamed.dwp"), kChain);
    EXPECT_EQ(must("tar czf all.tgz tree && rm -r tree && chain app -s all.tgz"), kChain);
}

TEST_F(Package, GoesIntoTheStoreWithItsBinary) {
    must("build");
    EXPECT_THAT(run("ereport symbols add app.dwp").err, HasSubstr("together with its binary"));
    EXPECT_EQ(must("for turn in 1 2; do ereport symbols add app; done | cut -d' ' -f1,3"),
              "added app\nadded app.dwp\nknown app\nknown app.dwp\n");
    EXPECT_EQ(must("ereport symbols list --json | jq '.builds[].bytes'"),
              must("cat app app.dwp | wc -c"));
    EXPECT_EQ(must("rm app.dwp && chain app"), kChain);
    EXPECT_EQ(must("strip app && chain app"), kChain);
}

// The unit of chain.c is the same in both.
TEST_F(Package, OfAnotherBuildIsNeverUsed) {
    must(R"(mkdir tree && build -Dsecond_inner=renamed && mv app.dwp tree/a.dwp
            build && mv app.dwp right && cp tree/a.dwp app.dwp)");
    EXPECT_EQ(must("chain app -s tree"), kSymbolOnly);
    EXPECT_THAT(run("chain app").err, HasSubstr("app.dwp is the package of another build"));
    EXPECT_EQ(must("mv right tree/b.dwp && chain app -s tree"), kChain);
    EXPECT_THAT(run("ereport symbols add app").err, HasSubstr("app.dwp is the package of another"));
}

TEST_F(Package, WithTheSameIdsIsToldApartByTheSizesOfFunctions) {
    const std::string ids = "llvm-dwarfdump-19 --debug-cu-index app.dwp | grep -o ' 0x[0-9a-f]* '";
    const std::string own_ids = must("build && cp app.dwp older && " + ids);
    EXPECT_EQ(must("chain app"), kChain);
    // It makes each of the program's asm statements longer.
    ASSERT_EQ(must(R"(echo 'asm(".macro nop\npause\n.endm");' >longer.h
                      build -include longer.h && )" +
                   ids),
              own_ids);
    EXPECT_EQ(must("chain app"), kChain);
    EXPECT_EQ(must("mv older app.dwp && chain app"), kSymbolOnly);
}

TEST_F(Package, ThatHasARivalWithTheSameIdsCountsOnlyBesideItsBinary) {
    must("build && mkdir tree && cp app.dwp tree/a.dwp && mv app.dwp tree/b.dwp");
    EXPECT_EQ(must("chain app -s tree"), kChain);
    EXPECT_EQ(must("sed -i s/middle/muddle/ tree/a.dwp && chain app -s tree"), kSymbolOnly);
    EXPECT_EQ(must("mv tree/b.dwp app.dwp && chain app -s tree"), kChain);
}

TEST_F(Package, ThatIsDamagedGivesTheSymbolTablesNameAndAWarning) {
    must("build && mv app.dwp whole");
    const auto spoil = [](const std::string& section) {
        return fmt::format(R"(objcopy --dump-section {0}=old whole copy
                              tr '\0' '\377' <old >new
                              objcopy --update-section {0}=new whole app.dwp)",
                           section);
    };
    for (const std::string& damage :
         {std::string("head -c 900 whole >app.dwp"), std::string("echo text >app.dwp"),
          std::string("mkfifo app.dwp"), spoil(".debug_cu_index"), spoil(".debug_info.dwo"),
          spoil(".debug_str.dwo"), spoil(".debug_str_offsets.dwo"), spoil(".debug_abbrev.dwo")}) {
        const Outcome outcome = run("rm -f app.dwp\n" + damage + "\nchain app");
        EXPECT_EQ(outcome.out, kSymbolOnly) << damage;
        EXPECT_THAT(outcome.err,
                    HasSubstr(damage.starts_with("mkfifo") ? "put its .dwp" : "app.dwp is damaged"))
            << damage;
    }
}

}  // namespace
}  // namespace test
