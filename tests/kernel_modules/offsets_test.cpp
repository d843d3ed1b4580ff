#include <fmt/format.h>

#include "tests/kernel_modules/module_fixture.h"

namespace test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Frames without names, as a perf.data from another machine has them.
class ModuleOffsets : public ModuleTest {};

TEST_F(ModuleOffsets, AreNamedWithinTheTextSectionOnly) {
    build();
    const auto named = places_in({"queue_push"});
    const uint64_t start = value_of("queue_push");
    std::vector<Place> places = named;
    for (Place& place : places) {
        place = {"", start + place.offset};
    }
    const uint64_t end =
        std::stoull(sandbox_.must("size -A disk.ko | awk '$1 == \".text\" { print $2 }'"));
    std::vector<std::string> expected = linked_stacks(named);
    for (uint64_t offset = end; offset < end + 64; offset += 8) {
        places.push_back({"", offset});
        expected.push_back(fmt::format("[disk]+{:#x}", offset));
    }
    capture(places);
    EXPECT_EQ(stacks("-s disk.ko"), expected);
}

TEST_F(ModuleOffsets, AreNamedByAFileWithoutDwarf) {
    build("gcc");
    capture({{"", value_of("queue_push") + 1}});
    EXPECT_THAT(stacks("-s disk.ko"), ElementsAre("queue_push"));
}

TEST_F(ModuleOffsets, AreNotNamedWhereOtherCodeIsLoadedFirst) {
    build();
    sandbox_.must(
        "objcopy --rename-section .text=.text.first --rename-section .text.unlikely=.text disk.ko");
    capture({{"", 1}});
    EXPECT_THAT(stacks("-s disk.ko"), ElementsAre("[disk]+0x1"));
}

TEST_F(ModuleOffsets, AreWhatSymbolizeTakes) {
    build();
    EXPECT_THAT(
        sandbox_.must(fmt::format("ereport symbolize -e disk.ko {:#x}", value_of("queue_push"))),
        ::testing::AllOf(HasSubstr("queue_push"), HasSubstr("queue.c:7")));
}

}  // namespace
}  // namespace test
