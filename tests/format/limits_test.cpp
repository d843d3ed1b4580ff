#include "format/base/limits.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <bit>

#include "format/base/units.h"
#include "tests/support/shell.h"

namespace test {
namespace {

namespace limits = ecap::limits;

std::string size(uint64_t bytes) {
    return bytes >> 20 ? fmt::format("{} MiB", bytes >> 20) : fmt::format("{} KiB", bytes >> 10);
}

std::string power(uint64_t number) {
    return std::has_single_bit(number) ? fmt::format("2^{}", std::countr_zero(number)) : "?";
}

TEST(Limits, AreTheOnesThatTheManualPrints) {
    using ecap::format_count;
    const std::pair<std::string, std::string> rows[] = {
        {"A chunk, packed or unpacked", size(limits::kChunkBytes)},
        {"A chunk's rows in memory", size(limits::kParsedChunkBytes)},
        {"A name, path or other text", size(limits::kNameBytes)},
        {"All labels together", size(limits::kLabelBytes)},
        {"A vDSO image", size(limits::kImageBytes)},
        {"Stack depth; inline depth",
         format_count(limits::kStackDepth) + "; " + format_count(limits::kInlineDepth)},
        {"Rows in a segment",
         fmt::format("{} nodes, {} frames, {} of each other table", power(limits::kNodes),
                     power(limits::kFrames), power(limits::kOtherRows))},
        {"Labels, loss reasons, maps, warnings, a module's load segments",
         format_count(limits::kListEntries)},
        {"Times and totals", power(limits::kQuantity)},
        {"All that a file unpacks to",
         fmt::format("{} + {} *N*", size(limits::kUnpackedBase), limits::kUnpackedPerByte)},
    };
    const std::string manual = Sandbox().must("cat $SRC/docs/capture-format.md");
    for (const auto& [what, limit] : rows) {
        const std::string row = fmt::format("| {} | {}", what, limit);
        EXPECT_NE(manual.find(row), std::string::npos) << row;
    }
}

TEST(Limits, ACutTextFitsThemWithItsMark) {
    EXPECT_EQ(limits::cut("0123456789", 10), "0123456789");
    EXPECT_EQ(limits::cut("0123456789", 9), "0123[cut]");
    EXPECT_EQ(limits::cut(std::string(1 << 20, 'x')).size(), limits::kNameBytes);
}

}  // namespace
}  // namespace test
