#include <fmt/format.h>

#include "tests/symbols/fixture.h"

namespace test {
namespace {

using ereport::display_name;
using ereport::SymbolSource;

class SymbolTable : public SymbolsTest {
protected:
    void build(const std::string& flags = "") const {
        must("gcc -O2 -fno-toplevel-reorder -shared -fPIC $P/names.c -o lib.so " + flags);
    }
};

TEST_F(SymbolTable, NeverLendsANeighboursName) {
    build();
    const Sampled in_static = sample("lib.so", "mark_static");
    const Sampled after_assembly = sample("lib.so", "mark_after_assembly");
    const Sampled exported = sample("lib.so", "calls_static");
    const uint64_t start = address_of("lib.so", "hot_static");
    EXPECT_EQ(frames_at(in_static), "hot_static");
    for (const char* strip : {"strip lib.so", "llvm-objcopy-19 --strip-sections lib.so"}) {
        must(strip);
        const ereport::ModuleNames names = resolve(in_static);
        EXPECT_EQ(show(names.addresses[0]), "");
        EXPECT_EQ(names.addresses[0].function_start, start);
        EXPECT_GT(names.addresses[0].address, start);
        EXPECT_EQ(names.source, SymbolSource::kMissing);
        EXPECT_THAT(names.fix, ::testing::HasSubstr("ereport symbols add"));
        EXPECT_EQ(frames_at(after_assembly), "");
        EXPECT_EQ(frames_at(exported), "calls_static");
    }
}

TEST_F(SymbolTable, NamesEveryExportOfAFileWithoutSectionHeaders) {
    for (const char* flags : {"-Wl,--hash-style=gnu", "-Wl,--hash-style=sysv", "-fuse-ld=lld",
                              "-fuse-ld=mold", "-fuse-ld=gold", "-m32"}) {
        build(flags);
        std::map<std::string, Sampled> exports;
        for (const char* name :
             {"tiny", "calls_static", "public_name", "has_cold_part", "no_size"}) {
            exports[name] = sample("lib.so", name);
        }
        must("llvm-objcopy-19 --strip-sections lib.so");
        for (const auto& [name, sampled] : exports) {
            EXPECT_EQ(frames_at(sampled), name) << flags;
        }
    }
}

TEST_F(SymbolTable, NamesAssemblyThatHasNoSize) {
    build();
    const Sampled sampled = sample("lib.so", "no_size", 2);
    EXPECT_EQ(frames_at(sampled), "no_size");
    must("strip lib.so");
    EXPECT_EQ(frames_at(sampled), "no_size");
}

TEST_F(SymbolTable, TakesThePublicOneOfSeveralNames) {
    build();
    EXPECT_EQ(frames_at(sample("lib.so", "mark_aliases")), "public_name");
    build("-g");
    EXPECT_THAT(frames_at(sample("lib.so", "mark_aliases")),
                ::testing::StartsWith("public_name names.c"));
}

TEST_F(SymbolTable, CallsLibcsFunctionsWhatTheirCallersDo) {
    const std::string libc = "/lib/x86_64-linux-gnu/libc.so.6";
    for (const std::string name : {"malloc", "free", "read"}) {
        const std::string row = must(fmt::format("nm -D {} | grep ' {}@@'", libc, name));
        const ereport::ModuleNames names =
            resolve(sample(module_of(libc), std::stoull(row, nullptr, 16)));
        EXPECT_EQ(names.addresses[0].frames.back().function, name);
        EXPECT_EQ(names.source, SymbolSource::kDwarf)
            << "libc6-dbg is in the system's debug directory";
    }
}

TEST_F(SymbolTable, GivesAColdPartToItsFunction) {
    for (const char* flags : {"", "-g"}) {
        must(fmt::format("gcc -O2 -shared -fPIC $P/names.c -o lib.so {}", flags));
        const ereport::SourceFrame frame =
            resolve(sample("lib.so", "mark_cold")).addresses[0].frames.at(0);
        EXPECT_EQ(frame.function, "has_cold_part");
        EXPECT_EQ(frame.mangled, "has_cold_part.cold");
    }
}

TEST_F(SymbolTable, NeverNamesACloneAfterANamesakeInAnotherFile) {
    must(R"(echo 'static __attribute__((noinline)) int step(int a, int b) { return a * b + 1; }
                  int run(int a) { return step(a, 7) + step(a + 1, 7); }' >one.c
            echo 'static void step(void) {} void other(void) __attribute__((alias("step")));' >two.c
            gcc -O3 -shared -fPIC one.c two.c -o lib.so)");
    EXPECT_EQ(frames_at(sample("lib.so", "step.constprop.0")), "step");
}

TEST_F(SymbolTable, ReadsMiniDebugInfo) {
    build("-g");
    const Sampled hidden = sample("lib.so", "mark_static");
    const Sampled exported = sample("lib.so", "calls_static");
    must(R"(objcopy --only-keep-debug lib.so mini && objcopy -S -K hot_static mini && xz mini
            objcopy --strip-all --add-section .gnu_debugdata=mini.xz lib.so)");
    EXPECT_EQ(frames_at(hidden), "hot_static");
    EXPECT_EQ(frames_at(exported), "calls_static");
}

// Each stub is where a disassembler shows a call to it.
TEST_F(SymbolTable, NamesPltStubsOfEveryLinker) {
    must("printf 'int puts(const char*);' >stdio.h; printf 'void abort(void);' >stdlib.h");
    for (const std::string compiler : {"gcc", "gcc -Wl,-z,now", "gcc -fcf-protection -Wl,-z,ibtplt",
                                       "gcc -fuse-ld=gold", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold",
                                       "clang --target=aarch64-linux-gnu -nostdlib -fuse-ld=lld"}) {
        const std::string call = must(compiler + R"( -O2 -I. -shared -fPIC $P/names.c -o lib.so
            llvm-objdump-19 --disassemble-symbols=hot_static lib.so | grep -E 'call|\sbl\s' |
                grep -oE '0x[0-9a-f]+'
            llvm-strip-19 lib.so)");
        const uint64_t stub = std::stoull(call, nullptr, 16);
        EXPECT_EQ(frames_at(sample(module_of("lib.so"), stub)), "puts@plt") << compiler;
        EXPECT_EQ(frames_at(sample(module_of("lib.so"), stub + 5)), "puts@plt") << compiler;
        must("llvm-strip-19 --strip-sections lib.so");
        EXPECT_EQ(frames_at(sample(module_of("lib.so"), stub)), "puts@plt") << compiler;
    }
}

TEST_F(SymbolTable, NamesThePltStubOfAnIndirectFunction) {
    const std::string call = must(R"(
        echo 'int main(int c, char** v) { return __builtin_strlen(v[0]) + c; }' |
            gcc -O2 -static -xc - -o app
        objdump --disassemble=main app | awk '/call/ { print $(NF - 1) }')");
    EXPECT_EQ(frames_at(sample(module_of("app"), std::stoull(call, nullptr, 16))), "strlen@plt");
}

TEST_F(SymbolTable, ShowsRustInBothManglings) {
    for (const auto& [flags, expected] :
         {std::pair("", "shop::cart::Cart<T>::total"),
          std::pair("-Csymbol-mangling-version=v0", "<shop::cart::Cart<u32>>::total")}) {
        const std::string symbol = must(fmt::format(R"(
            /usr/bin/rustc {} --emit=obj $P/shop.rs
            nm shop.o | grep -oE ' _(ZN4shop|RNvM).*5total(17h.{{16}}E|B.*_)?$' | tr -d ' \n')",
                                                    flags));
        EXPECT_EQ(display_name(symbol), expected) << symbol;
    }
}

TEST(DisplayName, DropsParametersHashesAndCloneSuffixes) {
    EXPECT_EQ(display_name("_ZN2ns6Parser4nextEiPKc"), "ns::Parser::next");
    EXPECT_EQ(display_name("_ZN2ns6Parser4nextEi.isra.0.cold"), "ns::Parser::next");
    EXPECT_EQ(display_name("_Z3maxIiET_S0_S0_"), "max<int>");
    EXPECT_EQ(display_name("_Znwm@plt"), "operator new@plt");
    EXPECT_EQ(display_name("_ZN4shop5total17h0123456789abcdefE.llvm.99"), "shop::total");
    EXPECT_EQ(display_name("parse.constprop.3.part.0"), "parse");
    EXPECT_EQ(display_name("main._omp_fn.0"), "main._omp_fn.0");
    EXPECT_EQ(display_name("_Znot_mangled"), "_Znot_mangled");
    EXPECT_EQ(display_name("i"), "i");
    EXPECT_EQ(display_name(".cold"), ".cold");
}

TEST_F(SymbolTable, CapsANameThatDemanglesToMegabytes) {
    std::string source = "template <class A, class B> struct Pair {}; using T0 = int;\n";
    for (int level = 1; level <= 20; ++level) {
        source += fmt::format("using T{0} = Pair<T{1}, T{1}>;\n", level, level - 1);
    }
    sandbox_.write("big.cpp",
                   source + "template <class T> void big() {}\ntemplate void big<T20>();");
    const std::string name = display_name(must("g++ -c big.cpp && nm big.o | awk '{ printf $3 }'"));
    EXPECT_THAT(name, ::testing::StartsWith("big<Pair<Pair<"));
    EXPECT_THAT(name, ::testing::EndsWith("..."));
    EXPECT_EQ(name.size(), 4096);
}

TEST(DisplayName, ReadsALongSymbol) {
    std::string symbol = "_ZN";
    for (int i = 0; i < 100; ++i) {
        symbol += "20a_namespace_of_20_ch";
    }
    EXPECT_THAT(display_name(symbol + "4leafEv"), ::testing::EndsWith("_ch::leaf"));
}

}  // namespace
}  // namespace test
