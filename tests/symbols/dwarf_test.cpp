#include <fmt/format.h>

#include "tests/symbols/fixture.h"

namespace test {
namespace {

using ereport::SymbolSource;
using ::testing::HasSubstr;

struct Build {
    std::string name;
    std::string compile;
    std::string afterwards = "true";
};

std::ostream& operator<<(std::ostream& stream, const Build& build) {
    return stream << build.name;
}

const std::string kDwz = "cp app twin && dwz -m shared.debug app twin";
const std::string kDebugLink =
    "objcopy --only-keep-debug app app.dbg && objcopy --strip-all --add-gnu-debuglink=app.dbg app";

class Toolchains : public SymbolsTest, public ::testing::WithParamInterface<Build> {};

TEST_P(Toolchains, GiveTheInlineChainWithEachCallerAtItsCallSite) {
    must(GetParam().compile + " -O2 $P/chain.c -o app");
    const Sampled sampled = sample("app", "mark_inner");
    must(GetParam().afterwards);

    const ereport::ModuleNames names = resolve(sampled);
    ASSERT_EQ(show(names.addresses[0]), kChain);
    EXPECT_EQ(names.source, SymbolSource::kDwarf);
    EXPECT_EQ(show(names.warnings) + names.fix, "");
    const std::vector<ereport::SourceFrame>& frames = names.addresses[0].frames;
    EXPECT_EQ(frames[0].file, sandbox_.path("programs/inner.h"));
    EXPECT_EQ(frames[0].start_line, 5);
    EXPECT_EQ(frames[3].start_line, 10);
}

INSTANTIATE_TEST_SUITE_P(
    , Toolchains,
    ::testing::ValuesIn(std::vector<Build>{
        {"GccDwarf2", "gcc -gdwarf-2"},
        {"GccDwarf4", "gcc -gdwarf-4"},
        {"GccDwarf5", "gcc -gdwarf-5"},
        {"Dwarf64", "clang -g -gdwarf64 -fuse-ld=lld"},
        {"ClangDwarf4", "clang -gdwarf-4"},
        {"ClangDwarf5", "clang -gdwarf-5"},
        {"GccLto", "gcc -g -flto"},
        {"ClangThinLto", "clang -g -flto=thin -fuse-ld=lld"},
        {"Lld", "gcc -g -fuse-ld=lld"},
        {"Mold", "gcc -g -fuse-ld=mold"},
        {"Gold", "gcc -g -fuse-ld=gold"},
        {"NotPie", "gcc -g -no-pie"},
        {"Static", "gcc -g -static"},
        {"Elf32", "gcc -g -m32"},
        {"Zlib", "gcc -g -gz=zlib"},
        {"OldZlib", "gcc -g", "objcopy --compress-debug-sections=zlib-gnu app"},
        {"Zstd", "gcc -g", "objcopy --compress-debug-sections=zstd app"},
        {"DebugLink", "gcc -g", kDebugLink},
        {"DebugLinkWithoutBuildId", "gcc -g -Wl,--build-id=none", kDebugLink},
        {"Dwz", "gcc -g", kDwz},
        {"DwzDwarf5", "gcc -g", "cp app twin && dwz -5 -m shared.debug app twin"},
        {"DwzZstd", "gcc -g",
         kDwz +
             " && for f in app shared.debug; do objcopy --compress-debug-sections=zstd $f; done"},
        {"GccDwo4", "gcc -gdwarf-4 -gsplit-dwarf"},
        {"GccDwo5", "gcc -gdwarf-5 -gsplit-dwarf -gz"},
        {"GccDwp5", "gcc -gdwarf-5 -gsplit-dwarf", "llvm-dwp-19 -e app -o app.dwp && rm *.dwo"},
        {"ClangDwo5", "clang -gdwarf-5 -gsplit-dwarf"},
    }),
    [](const auto& build) { return build.param.name; });

using Dwarf = SymbolsTest;

TEST_F(Dwarf, ReadsArm64) {
    must(R"(echo 'void abort(void);' >stdlib.h
            clang --target=aarch64-linux-gnu -g -O2 -I. -nostdlib -shared -fPIC -fuse-ld=lld \
                $P/chain.c -o app)");
    EXPECT_EQ(frames_at(sample("app", "mark_inner")), kChain);
}

// clang splits and numbers a unit's files by what their path shares with its working folder.
TEST_F(Dwarf, ReadsGccAndClangUnitsOfOneBinary) {
    const std::pair<std::string, std::string> folder_and_sources[] = {
        {"$P", "."}, {"$P", "$P"}, {".", "$P"}, {"build", "$P"}, {"build", "../programs"},
        {"/", "$P"}};
    for (const auto& [folder, sources] : folder_and_sources) {
        for (const int version : {4, 5}) {
            const std::string script = fmt::format(R"(top=$PWD && mkdir -p build && cd {0}
                gcc -gdwarf-{2} -O2 -c {1}/chain.c -o $top/chain.o
                clang -gdwarf-{2} -O2 -c {1}/second.c -o $top/second.o
                cd $top && gcc chain.o second.o -o app)",
                                                   folder, sources, version);
            SCOPED_TRACE(script);
            must(script);
            const auto expect = [&](const char* mark, const std::string& frames, const char* file) {
                const ereport::AddressNames names = resolve(sample("app", mark)).addresses[0];
                ASSERT_EQ(show(names), frames);
                EXPECT_EQ(std::filesystem::canonical(names.frames.back().file),
                          std::filesystem::canonical(sandbox_.path("programs") / file));
            };
            expect("mark_inner", kChain, "chain.c");
            expect("mark_second", "second_inner second.c:4; second second.c:8", "second.c");
        }
    }
}

TEST_F(Dwarf, IgnoresFunctionsThatTheLinkerDropped) {
    for (const std::string linker : {"bfd", "gold", "lld"}) {
        must("gcc -g -O2 -ffunction-sections -Wl,--gc-sections,-u,second -fuse-ld=" + linker +
             " $P/second.c $P/chain.c -o app");
        EXPECT_EQ(frames_at(sample("app", "mark_inner")), kChain) << linker;
        EXPECT_EQ(frames_at(sample("app", "mark_second", 1)), "second second.c:9") << linker;
    }
}

TEST_F(Dwarf, NamesTheCallerOfAFunctionThatNeverReturns) {
    must("gcc -g -O1 -fno-align-functions $P/chain.c -o app");
    // The return address lies after a 1-byte nop and a 5-byte call, in the next function.
    ASSERT_THAT(frames_at(sample("app", "mark_before_abort", 6)), HasSubstr("main"));
    EXPECT_EQ(frames_at(sample("app", "mark_before_abort", 5)), "gives_up chain.c:16");
}

TEST_F(Dwarf, QualifiesFunctionsThatHaveNoMangledName) {
    must("g++ -g -O2 $P/scopes.cpp -o app");
    const ereport::AddressNames names = resolve(sample("app", "mark_hidden")).addresses[0];
    ASSERT_EQ(names.frames.size(), 3);
    EXPECT_EQ(names.frames[0].function, "ns::(anonymous namespace)::Hidden::peek");
    EXPECT_THAT(names.frames[1].function, ::testing::StartsWith("ns::Parser<int>::next"));
    EXPECT_THAT(names.frames[1].function, ::testing::EndsWith("}::operator()"));
    EXPECT_EQ(names.frames[2].function, "ns::Parser<int>::next");
    EXPECT_THAT(names.frames[2].mangled, ::testing::StartsWith("_ZN2ns6ParserIiE4nextEiPKc"));
}

TEST_F(Dwarf, FindsADwzFileByItsIdAndNeverTakesAnother) {
    must("gcc -g -O2 $P/chain.c -o app && " + kDwz + R"(
          mkdir kept other && mv shared.debug kept/renamed
          cd other && gcc -g -O2 -shared $P/second.c -o app && )" +
         kDwz + " && mv shared.debug ..");
    const Sampled sampled = sample("app", "mark_inner");
    EXPECT_EQ(frames_at(sampled, {"kept"}), kChain);
    EXPECT_EQ(frames_at(sampled), "physical chain.c:11");
}

TEST_F(Dwarf, FindsMovedDwoFilesByTheirIds) {
    for (const std::string compiler : {"gcc -gdwarf-4", "gcc -gdwarf-5 -gz", "clang -gdwarf-5"}) {
        for (const std::string objects : {"obj", "$PWD/obj"}) {
            SCOPED_TRACE(fmt::format("{} {}", compiler, objects));
            // The two units' files have one name.
            must(fmt::format(R"(rm -rf ship elsewhere && mkdir -p build/obj/{{a,b}} ship && cd build
                {0} -O2 -gsplit-dwarf -c $P/chain.c -o {1}/a/unit.o
                {0} -O2 -gsplit-dwarf -c $P/second.c -o {1}/b/unit.o
                {0} obj/*/unit.o -o ../ship/app
                mv obj/a/unit.dwo obj/b ../ship && cd .. && rm -r build)",
                             compiler, objects));
            const Sampled first = sample("ship/app", "mark_inner");
            const Sampled second = sample("ship/app", "mark_second");
            const auto both = [&](const std::vector<std::string>& paths) {
                const ereport::ModuleRequest request{&first.module, {first.offset, second.offset}};
                const ereport::ModuleNames names = ereport::symbolize({&request, 1}, {paths}).at(0);
                return show(names.addresses[0]) + " / " + show(names.addresses[1]);
            };
            const std::string all = kChain + " / second_inner second.c:4; second second.c:8";
            EXPECT_EQ(both({}), all);
            must("mkdir elsewhere && mv ship/b elsewhere/renamed");
            EXPECT_EQ(both({}), kChain + " / second");
            EXPECT_EQ(both({sandbox_.path("elsewhere")}), all);
        }
    }
}

struct Loss {
    std::string name;
    std::string script;
    std::string warning;
};

std::ostream& operator<<(std::ostream& stream, const Loss& loss) {
    return stream << loss.name;
}

// Overwrites bytes of a section of `app`.
std::string spoil(const std::string& section, int offset) {
    return R"(at=$(readelf -SW app | sed 's/.*\]//' | awk '$1 == ")" + section + R"(" { print $4 }')
              head -c 12 /dev/zero | tr '\0' '\377' |
                  dd of=app bs=1 conv=notrunc status=none seek=$((0x$at + )" +
           std::to_string(offset) + "))";
}

std::string rewrite_strings(const std::string& filter) {
    return "objcopy --dump-section .debug_str=old app && " + filter +
           " <old >new && objcopy --update-section .debug_str=new app";
}

class LostDwarf : public SymbolsTest, public ::testing::WithParamInterface<Loss> {};

TEST_P(LostDwarf, GivesTheSymbolTablesNameAndAWarning) {
    must("build() { gcc -g -O2 \"$@\" $P/chain.c -o app; }\n" + GetParam().script);
    const ereport::ModuleNames names = resolve(sample("app", "mark_inner"));
    // Never with the line of a function that is inlined into it.
    EXPECT_THAT(show(names.addresses[0]), ::testing::AnyOf("physical", "physical chain.c:11"));
    EXPECT_EQ(names.source, SymbolSource::kSymtab);
    EXPECT_THAT(show(names.warnings), HasSubstr(GetParam().warning));
    EXPECT_NE(names.fix, "");
}

INSTANTIATE_TEST_SUITE_P(
    , LostDwarf,
    ::testing::ValuesIn(std::vector<Loss>{
        {"AbsentDwz", "build && " + kDwz + " && rm shared.debug", "shared.debug"},
        {"DwzIsAFifo", "build && " + kDwz + " && rm shared.debug && mkfifo shared.debug",
         "shared.debug"},
        {"AbsentDwo", "build -gsplit-dwarf && rm app-chain.dwo", "app-chain.dwo"},
        {"DwoIsAFifo", "build -gsplit-dwarf && rm app-chain.dwo && mkfifo app-chain.dwo",
         "app-chain.dwo"},
        {"CutDwo", "build -gsplit-dwarf && truncate -s 300 app-chain.dwo", "app-chain.dwo"},
        {"BrokenCompression", "build -gz\n" + spoil(".debug_info", 40), "does not decompress"},
        {"BrokenUnitHeader", "build\n" + spoil(".debug_info", 0), "is damaged"},
        {"AbsentStrings", "build && objcopy -R .debug_str app", "name of an inlined function"},
        {"ZeroedStrings", "build\n" + rewrite_strings("tr -c '\\0' '\\0'"),
         "name of an inlined function"},
        {"EndlessStrings", "build\n" + rewrite_strings("tr '\\0' x"), "ends inside a name"},
        {"BrokenAbbreviations", "build\n" + spoil(".debug_abbrev", 0), "is damaged"},
    }),
    [](const auto& loss) { return loss.param.name; });

TEST_F(Dwarf, SaysWhenItsFileNamesAreGone) {
    must("gcc -gdwarf-5 -O2 $P/chain.c -o app && objcopy -R .debug_line_str app");
    const ereport::ModuleNames names = resolve(sample("app", "mark_inner"));
    EXPECT_EQ(show(names.addresses[0]), "inner; middle; outer; physical");
    EXPECT_THAT(show(names.warnings), HasSubstr("the lines of its unit"));
}

TEST_F(Dwarf, PassesOverADamagedCopyForAWholeOne) {
    must("gcc -g -O2 $P/chain.c -o app && cp app whole && head -c 9000 app >cut");
    const Sampled sampled = sample("app", "mark_inner");
    must(spoil(".debug_line", 4));
    const ereport::ModuleNames names = resolve(sampled, {"cut", "app", "whole"});
    EXPECT_EQ(show(names.addresses[0]), kChain);
    EXPECT_EQ(names.source, SymbolSource::kDwarf);
    EXPECT_THAT(show(names.warnings), HasSubstr("/cut is damaged"));
    EXPECT_THAT(show(names.warnings), HasSubstr("/app is damaged"));
}

}  // namespace
}  // namespace test
