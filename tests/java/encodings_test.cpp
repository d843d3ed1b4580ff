#include "record/stack/runtime/jvm/encodings.h"

#include <gtest/gtest.h>

namespace erecord::jvm {
namespace {

using namespace std::string_view_literals;

uint32_t unpack(std::string_view bytes, uint32_t version) {
    ecap::ByteReader in(bytes);
    const uint32_t number = read_packed(in, version);
    EXPECT_TRUE(in.ok() && in.at_end());
    return number;
}

TEST(JavaEncodings, PackedNumbersLeaveOutZeroFrom20On) {
    EXPECT_EQ(unpack("\xbf", 17), 191);
    EXPECT_EQ(unpack("\xc0\x00"sv, 17), 192);
    EXPECT_EQ(unpack("\xc0\x01", 21), 191);
    EXPECT_EQ(unpack("\xff\xfc\xfc\xfc\xfc", 17), UINT32_MAX);
}

TEST(JavaEncodings, LinesMayGoBackAndShareABytecode) {
    // Line 100 at 0; 101 and 103 at 4; and back to 99 at 2.
    const CodeLines lines = read_lines("\xff\x00\xc8\x00\x21\x02\xff\x03\x07\x00"sv, 17);
    const uint32_t expected[] = {100, 100, 99, 99, 101, 103};
    for (uint32_t index = 0; index < std::size(expected); ++index) {
        EXPECT_EQ(lines.find(index), expected[index]) << index;
    }
}

TEST(JavaEncodings, DescriptorsReadAsInTheSource) {
    EXPECT_EQ(parameters_of("()V"), "()");
    EXPECT_EQ(parameters_of("([[JLjava/util/Map$Entry;Z)I"),
              "(long[][], java.util.Map$Entry, boolean)");
    EXPECT_EQ(parameters_of("(Lcut/short"), "(cut.short)");
}

}  // namespace
}  // namespace erecord::jvm
