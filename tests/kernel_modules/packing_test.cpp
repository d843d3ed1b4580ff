#include "format/elf/kernel_address.h"
#include "tests/kernel_modules/module_fixture.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class ModulePacking : public ModuleTest {
protected:
    std::vector<std::string> packed_stacks(const std::string& options) const {
        sandbox_.must("rm -f packed.ecap; ereport pack -o packed.ecap " + options);
        return stacks("packed.ecap");
    }
};

// Captures that exist have these numbers.
TEST(ModuleAddresses, StayAsTheyAre) {
    EXPECT_EQ(ecap::kernel_symbol_address("loop_process_work"), 0xa55294bd4d00000);
}

TEST_F(ModulePacking, GivesWhatALinkerAndLlvmGive) {
    for (const std::string compiler :
         {"gcc -g", "gcc -gdwarf-4 -ffunction-sections", "clang -g --target=x86_64-linux-gnu",
          "clang -g --target=aarch64-linux-gnu"}) {
        SCOPED_TRACE(compiler);
        build(compiler);
        const auto places = places_in({"disk_read", "init_module", "queue_push", "queue_fail"});
        capture(places);
        const std::vector<std::string> expected = linked_stacks(places);
        EXPECT_THAT(expected,
                    Contains("queue_fail queue.c:12;checked queue.h:13;doubled queue.h:9"));
        EXPECT_EQ(packed_stacks("-s disk.ko"), expected);
    }
}

TEST_F(ModulePacking, TakesEachFormOfTheDebugFile) {
    build();
    const auto places = places_in({"queue_fail", "queue_push"});
    capture(places);
    const std::vector<std::string> expected = linked_stacks(places);
    for (const std::string make :
         {"objcopy --only-keep-debug disk.ko d/disk.ko.debug; strip -g disk.ko -o d/a.ko",
          "eu-strip --reloc-debug-sections -f d/disk.ko.debug disk.ko -o stripped",
          "objcopy --compress-debug-sections=zlib disk.ko d/disk.ko",
          "objcopy --compress-debug-sections=zlib-gnu disk.ko d/disk.ko",
          "llvm-objcopy-19 --compress-debug-sections=zstd disk.ko d/disk.ko",
          "xz <disk.ko >d/disk.ko.xz", "zstd <disk.ko >d/disk.ko.zst",
          "gzip <disk.ko >d/disk.ko.gz", "xz -k disk.ko; tar -czf d/modules.tgz disk.ko.xz"}) {
        sandbox_.must("rm -rf d; mkdir d; " + make);
        EXPECT_EQ(packed_stacks("-s d"), expected) << make;
    }
    sandbox_.must("ereport symbols add d");
    EXPECT_EQ(packed_stacks(""), expected);
}

TEST_F(ModulePacking, GivesNoLineWhereThePlaceIsInDoubt) {
    build();
    capture({{"reset", 1}, {"disk_read", 4096}, {"not_in_the_file", 0}, {"disk_read", 0}});
    EXPECT_THAT(packed_stacks("-s disk.ko"), ElementsAre("reset", "disk_read", "not_in_the_file",
                                                         StartsWith("disk_read disk.c:")));
}

TEST_F(ModulePacking, TakesNothingFromAnotherBuild) {
    build();
    capture({{"disk_read", 0}});
    build("gcc -g", 2);
    EXPECT_THAT(packed_stacks("-s disk.ko"), ElementsAre("disk_read"));
}

TEST_F(ModulePacking, KeepsThePlacesWhenItRedacts) {
    build();
    const auto places = places_in({"queue_push"});
    capture(places);
    sandbox_.must("ereport pack --redact -o redacted.ecap");
    EXPECT_EQ(packed_stacks("-s disk.ko redacted.ecap"), linked_stacks(places));
}

TEST_F(ModulePacking, WarnsOfAFileThatCannotBeRelocated) {
    build();
    capture({{"queue_push", 0}});
    for (const std::string spoil :
         {"objcopy --remove-relocations='.debug*' disk.ko bad.ko",
          // The symbol table's sh_info claims more local symbols than it has rows.
          R"sh(cp disk.ko bad.ko
             headers=$(readelf -h bad.ko | awk '/Start of section/ { print $5 }')
             index=$(readelf -SW bad.ko | sed -nE 's/.*\[ *([0-9]+)\] .symtab .*/\1/p')
             printf '\377\377' | dd of=bad.ko bs=1 seek=$((headers + 64 * index + 44)) conv=notrunc)sh",
          // The machine becomes one that does not exist.
          R"(cp disk.ko bad.ko; printf '\377\177' | dd of=bad.ko bs=1 seek=18 conv=notrunc)"}) {
        sandbox_.must(spoil);
        EXPECT_THAT(sandbox_.run("ereport pack -s bad.ko -o - >/dev/null").err,
                    AllOf(HasSubstr("bad.ko is damaged"), HasSubstr("relocat")));
        EXPECT_THAT(packed_stacks("-s bad.ko"), ElementsAre("queue_push"));
        EXPECT_THAT(packed_stacks("-s bad.ko -s disk.ko"),
                    ElementsAre(StartsWith("queue_push queue.c:")));
    }
}

TEST_F(ModulePacking, AsksDebuginfod) {
    build();
    capture({{"queue_push", 0}});
    sandbox_.must(R"sh(source $SRC/tests/support/prelude.sh
        install -D disk.ko served/buildid/$(build_id disk.ko)/debuginfo
        DEBUGINFOD_CACHE_PATH=$PWD/downloads DEBUGINFOD_URLS=file://$PWD/served \
            ereport pack -o packed.ecap)sh");
    EXPECT_THAT(stacks("packed.ecap"), ElementsAre(StartsWith("queue_push queue.c:")));
}

}  // namespace
}  // namespace test
