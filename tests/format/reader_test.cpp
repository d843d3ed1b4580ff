#include <gmock/gmock.h>

#include "format/capture/framing.h"
#include "tests/format/reading.h"

namespace test {
namespace {

using ::testing::HasSubstr;

TEST(Reader, RandomCapturesComeBackAsTheyWereWritten) {
    for (uint32_t seed = 0; seed < 200; ++seed) {
        Stacks written;
        SyntheticCapture capture = random_capture(seed, 1 + seed % 12, written);
        const Reading reading = read(capture.bytes());
        ASSERT_EQ(reading.stacks, written) << "seed " << seed;
        ASSERT_TRUE(reading.intact()) << "seed " << seed;
        ASSERT_EQ(reading.sample_totals.taken, capture.books().taken()) << "seed " << seed;
        ASSERT_EQ(reading.sample_totals.samples, capture.books().written()) << "seed " << seed;
    }
}

TEST(Reader, JoinedFilesReadAsTheirSum) {
    for (uint32_t seed = 0; seed < 20; ++seed) {
        Stacks written;
        const std::string first = random_capture(seed, 5, written).bytes();
        const std::string second = random_capture(seed + seed % 2, 5, written).bytes();
        const Reading reading = read(first + second);
        EXPECT_EQ(reading.stacks, written);
        EXPECT_EQ(reading.captures.size(), 2);
        EXPECT_TRUE(reading.intact());
    }
}

// Three samples are on their way when the first file closes.
std::pair<Chunks, Chunks> rotated_files() {
    SyntheticCapture capture;
    capture.add("a", 10).lose("ring_full", 2);
    capture.books().set_in_flight(3);
    capture.books().set_taken(15);
    capture.next_segment();
    capture.books().set_in_flight(0);
    capture.books().set_taken(12);
    Chunks chunks = capture.add("b", 20).lose("ring_full", 5).chunks();
    chunks[0].set_last(true);
    return {{chunks[0]}, {chunks[1]}};
}

TEST(Books, RotatedFilesEachHaveTheirOwnShare) {
    const auto [first, second] = rotated_files();
    const Reading early = read(encode(first));
    EXPECT_TRUE(early.intact());
    EXPECT_EQ(early.sample_totals.taken, 12);
    EXPECT_EQ(early.lost("ring_full"), 2);

    const Reading late = read(encode(second));
    EXPECT_TRUE(late.intact());
    EXPECT_EQ(late.sample_totals.taken, 25);
    EXPECT_EQ(late.sample_totals.samples, 20);
    EXPECT_EQ(late.lost("ring_full"), 5);
    EXPECT_EQ(late.captures[0].start_ns, 1'000'000'000);
}

TEST(Books, SamplesOnTheirWayAreLostWhenTheRecorderStops) {
    Chunks chunks = rotated_files().first;
    chunks[0].set_last(false);
    const Reading reading = read(encode(chunks));
    EXPECT_FALSE(reading.captures[0].clean_end);
    EXPECT_THAT(reading.captures[0].damage, ::testing::IsEmpty());
    EXPECT_EQ(reading.sample_totals.taken, 15);
    EXPECT_EQ(reading.lost("recorder_stopped"), 3);
}

TEST(Books, OnesThatDoNotBalanceAreReported) {
    SyntheticCapture capture;
    capture.add("a", 10).books().set_taken(11);
    EXPECT_THAT(
        read(capture.bytes()).captures[0].damage,
        ::testing::ElementsAre(HasSubstr("do not balance: 11 samples taken, but 10 found")));
}

TEST(LaterReleases, UnknownFieldsAndSkippableFramesAreSteppedOver) {
    Stacks written;
    // Field 100 as a number, as text, as eight bytes and as four.
    const std::string unknown("\xa0\x06\x07\xa2\x06\x03new\xa1\x06zzzzzzzz\xa5\x06zzzz");
    const auto extend = [&](auto& message) {
        EXPECT_TRUE(message.ParseFromString(message.SerializeAsString() + unknown));
    };
    std::string bytes = ecap::file_header();
    for (ecap::pb::Chunk& chunk : random_capture(7, 6, written).chunks()) {
        extend(*chunk.mutable_samples());
        extend(*chunk.mutable_books());
        for (ecap::pb::Module& module : *chunk.mutable_modules()) {
            extend(module);
            module.set_kind(static_cast<ecap::pb::Module::Kind>(7));
        }
        extend(chunk);
        ASSERT_THAT(chunk.SerializeAsString(), ::testing::EndsWith(unknown));
        bytes += encode(chunk) + std::string("\x51\x2a\x4d\x18\5\0\0\0index", 13);
    }
    const Reading reading = read(bytes);
    EXPECT_EQ(reading.stacks, written);
    EXPECT_TRUE(reading.intact());
}

TEST(LaterReleases, ANewerFormatIsNamed) {
    std::string bytes = SyntheticCapture().add("a").bytes();
    bytes[ecap::kFileMagic.size()] = 2;
    EXPECT_THAT(refusal_of(bytes), HasSubstr("format 2, which is newer"));
}

}  // namespace
}  // namespace test
