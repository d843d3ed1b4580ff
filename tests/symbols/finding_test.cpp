#include <elf.h>
#include <fmt/format.h>
#include <sys/auxv.h>

#include "format/base/error.h"
#include "format/base/text.h"
#include "tests/symbols/fixture.h"

namespace test {
namespace {

using ereport::SymbolSource;
using ::testing::HasSubstr;

using Finding = SymbolsTest;

TEST_F(Finding, NeedsOnlyTheDebugFileUnderAnyName) {
    for (const std::string linker : {"bfd", "lld", "mold"}) {
        must("gcc -g -O2 $P/chain.c -o app -fuse-ld=" + linker);
        const Sampled sampled = sample("app", "mark_inner");
        must("mkdir -p tree/a/b && objcopy --only-keep-debug app tree/a/b/x.txt && rm app");
        EXPECT_EQ(frames_at(sampled, {"tree"}), kChain) << linker;
        EXPECT_EQ(frames_at(sampled, {"tree/a/b/x.txt"}), kChain) << linker;
        EXPECT_EQ(resolve(sampled).source, SymbolSource::kMissing);
    }
}

TEST_F(Finding, TakesNoNameFromARebuiltBinaryAndNamesBothIds) {
    must("gcc -g -O2 $P/chain.c -o app");
    const Sampled sampled = sample("app", "mark_inner");
    must("gcc -g -O2 -DEXIT_BASE=2 $P/chain.c -o app");
    const ereport::ModuleNames names = resolve(sampled);
    EXPECT_EQ(show(names.addresses[0]), "");
    EXPECT_EQ(names.source, SymbolSource::kMismatch);
    EXPECT_THAT(show(names.warnings), HasSubstr(ecap::to_hex(sampled.module.identity.build_id)));
    EXPECT_THAT(show(names.warnings), HasSubstr(ecap::to_hex(module_of("app").identity.build_id)));

    must("mv app app.debug");
    EXPECT_EQ(resolve(sampled, {"app.debug"}).source, SymbolSource::kMismatch);
}

TEST_F(Finding, SaysWhenTheDebugFileGivenForAStrippedBinaryIsAnotherBuilds) {
    must("gcc -g -O2 $P/chain.c -o app && gcc -g -O2 -DEXIT_BASE=2 $P/chain.c -o app.debug");
    const Sampled sampled = sample("app", "mark_inner");
    must("strip app");
    const ereport::ModuleNames names = resolve(sampled, {"app", "app.debug"});
    EXPECT_EQ(names.source, SymbolSource::kMismatch);
    EXPECT_THAT(show(names.warnings), HasSubstr("app.debug is not the build that was recorded"));
}

// The ids begin alike, and the builds differ in nothing but a name and a constant.
TEST_F(Finding, KeepsBuildsApartWhateverTheirIds) {
    const std::string eight = "0123456789abcdef";
    const std::vector<std::string> ids{"none", "none", "0x" + eight, "0x" + eight + eight,
                                       "0x" + eight + eight + eight + eight};
    std::vector<Sampled> samples;
    for (size_t i = 0; i < ids.size(); ++i) {
        const std::string number = std::to_string(i);
        must(fmt::format(R"(mkdir -p tree
            gcc -O2 $P/chain.c -o tree/{0} -Dphysical=build_{0} -DEXIT_BASE=1{0} -Wl,--build-id={1}
            strip -o app tree/{0})",
                         number, ids[i]));
        samples.push_back(sample(module_of("app"), address_of("tree/" + number, "mark_inner")));
    }
    for (size_t i = 0; i < ids.size(); ++i) {
        EXPECT_EQ(frames_at(samples[i], {"tree"}), "build_" + std::to_string(i));
    }
    EXPECT_EQ(resolve(samples[0]).source, SymbolSource::kMismatch);
}

TEST_F(Finding, KnowsABinaryWithoutAnIdAfterAnyStrip) {
    for (const std::string linker : {"bfd", "gold", "lld", "mold"}) {
        must("gcc -g -O2 $P/chain.c -o full -Wl,--build-id=none -fuse-ld=" + linker);
        const uint64_t address = address_of("full", "mark_inner");
        for (const std::string strip :
             {"strip", "llvm-strip-19", "llvm-strip-19 --strip-sections"}) {
            must(strip + " full -o app");
            EXPECT_EQ(frames_at(sample(module_of("app"), address), {"full"}), kChain)
                << linker << ", " << strip;
        }
    }
}

TEST_F(Finding, MatchesADebugFileWithoutAnIdByItsChecksum) {
    must(R"(mkdir tree
            for n in 1 2; do
                gcc -g -O2 $P/chain.c -Dphysical=build_$n -DEXIT_BASE=1$n -Wl,--build-id=none -o app
                objcopy --only-keep-debug app tree/$n
            done)");
    const Sampled sampled = sample("app", "mark_inner");
    must("objcopy --strip-all --add-gnu-debuglink=tree/2 app && cp tree/1 2 && mv tree/2 tree/9");
    EXPECT_EQ(frames_at(sampled), "");
    EXPECT_THAT(frames_at(sampled, {"tree"}), HasSubstr("build_2 chain.c:11"));
}

TEST_F(Finding, LetsNoFileStandInForAModuleWithoutIdentity) {
    must("gcc -g -O2 $P/chain.c -o app");
    Sampled sampled = sample("app", "mark_inner");
    ASSERT_EQ(frames_at(sampled, {"app"}), kChain);
    sampled.module.identity = {};
    EXPECT_EQ(frames_at(sampled, {"app"}), "");
}

TEST_F(Finding, NeverWaitsOnAFifoOrADevice) {
    must("gcc -g -O2 $P/chain.c -o app");
    Sampled sampled = sample("app", "mark_inner");
    must(
        "rm app && mkdir tree && mkfifo app tree/fifo && ln -s /dev/zero tree/ && ln -s . "
        "tree/loop");
    for (const std::string& path :
         {sampled.module.path, std::string("/dev/zero"), std::string("/")}) {
        sampled.module.path = path;
        EXPECT_EQ(resolve(sampled, {"tree"}).source, SymbolSource::kMissing);
    }
    EXPECT_THAT(show(resolve(sampled, {"app"}).warnings),
                HasSubstr("app is not a linked ELF file"));
}

TEST_F(Finding, RefusesASymbolPathThatDoesNotExist) {
    EXPECT_THROW(ereport::symbolize({}, {.paths = {sandbox_.path("typo")}}), ecap::Error);
}

TEST_F(Finding, NamesTheVdsoFromItsImage) {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
    const std::string image(reinterpret_cast<const char*>(header),
                            header->e_shoff + size_t{header->e_shnum} * header->e_shentsize);
    sandbox_.write("vdso", image);
    ecap::Module module = module_of("vdso");
    module.kind = ecap::ModuleKind::kVdso;
    module.path = "[vdso]";
    module.image = image;
    const uint64_t address = std::stoull(must("nm -D vdso | grep ' clock_gettime'"), nullptr, 16);
    EXPECT_EQ(frames_at(sample(module, address)), "clock_gettime");
}

TEST_F(Finding, AddsLinesToKernelFramesOnlyFromTheSameVmlinux) {
    must(R"(echo 'SECTIONS { . = 0xffffffff81000000;
                             .text : { _text = .; . += 64; *(.text*) }
                             .notes : { *(.note.gnu.build-id) } }' >script
            gcc -g -O2 -fno-pie -no-pie -mcmodel=kernel -nostdlib -static $P/chain.c -o vmlinux \
                -Wl,-T,script,--build-id,-e,main,--defsym,abort=main)");
    Sampled sampled{{ecap::ModuleKind::kKernel, "[kernel]", module_of("vmlinux").identity},
                    address_of("vmlinux", "mark_inner") - 0xffffffff81000000};
    EXPECT_EQ(frames_at(sampled, {"vmlinux"}), kChain);

    must("strip vmlinux -o stripped && mv vmlinux vmlinux-6.1.0");
    EXPECT_THAT(show(resolve(sampled, {"stripped"}).warnings), HasSubstr("no symbol _text"));

    sampled.module.identity.build_id[0] ^= 1;
    const ereport::ModuleNames names = resolve(sampled, {"vmlinux-6.1.0"});
    EXPECT_EQ(show(names.addresses[0]), "");
    EXPECT_THAT(show(names.warnings), HasSubstr("vmlinux-6.1.0 is not the build"));
    EXPECT_EQ(show(resolve(sampled).warnings), "");
}

TEST_F(Finding, ServesOneBuildFromAnyOfItsPaths) {
    must("gcc -g -O2 $P/chain.c -o app");
    const Sampled present = sample("app", "mark_inner");
    Sampled absent = present;
    absent.module.path = "/gone";
    const ereport::ModuleRequest requests[] = {{&absent.module, {absent.offset, 0x7fffffff}},
                                               {&present.module, {present.offset}}};
    const std::vector<ereport::ModuleNames> names = ereport::symbolize(requests, {});
    EXPECT_EQ(show(names[0].addresses[0]), kChain);
    EXPECT_EQ(show(names[0].addresses[1]), "");
    EXPECT_EQ(names[0].addresses[1].address, 0x7fffffff);
    EXPECT_EQ(show(names[1].addresses[0]), kChain);
}

TEST_F(Finding, KeepsOnlyTheModulesUsedLastOpen) {
    must("for n in 0 1 2; do gcc -g -O2 -DEXIT_BASE=1$n $P/chain.c -o $n; done");
    const Sampled samples[] = {sample("0", "mark_inner"), sample("1", "mark_inner"),
                               sample("2", "mark_inner")};
    ereport::Symbolizer symbolizer({}, 2);
    const auto ask = [&](int number) {
        const ereport::ModuleRequest request{&samples[number].module, {samples[number].offset}};
        return show(symbolizer.symbolize({&request, 1})[0].addresses[0]);
    };
    for (const int number : {0, 1, 0, 2}) {
        EXPECT_EQ(ask(number), kChain);
    }
    // Only a module that is still open can answer now.
    must("rm 0 1 2");
    EXPECT_EQ(ask(0), kChain);
    EXPECT_EQ(ask(2), kChain);
    EXPECT_EQ(ask(1), "");
}

}  // namespace
}  // namespace test
