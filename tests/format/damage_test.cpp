#include <gmock/gmock.h>

#include "format/capture/framing.h"
#include "tests/format/reading.h"

namespace test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class Damage : public ::testing::Test {
protected:
    Damage() {
        for (const ecap::pb::Chunk& chunk : chunks_) {
            bytes_ += encode(chunk);
            ends_.push_back(bytes_.size());
        }
    }

    // No stack that was not written, none too often, and every sample accounted for.
    void expect_honest(const Reading& reading) const {
        for (const auto& [stack, count] : reading.stacks) {
            ASSERT_TRUE(written_.contains(stack)) << stack;
            ASSERT_LE(count, written_.at(stack)) << stack;
        }
        ASSERT_EQ(reading.sample_totals.taken,
                  reading.sample_totals.samples + reading.sample_totals.total_lost());
    }

    size_t chunk_at(size_t offset) const {
        return std::ranges::upper_bound(ends_, offset) - ends_.begin();
    }

    Stacks written_;
    const Chunks chunks_ = random_capture(3, 10, written_).chunks();
    std::string bytes_ = ecap::file_header();
    std::vector<size_t> ends_;
};

TEST_F(Damage, ACutAtAnyByteKeepsEveryChunkBeforeIt) {
    for (size_t size = 1; size < ecap::kFileHeaderBytes; ++size) {
        ASSERT_THAT(refusal_of(bytes_.substr(0, size)), HasSubstr("cut off inside its header"));
    }
    for (size_t size = ecap::kFileHeaderBytes; size < bytes_.size(); ++size) {
        SCOPED_TRACE(size);
        const Reading reading = read(bytes_.substr(0, size));
        const size_t whole = chunk_at(size);
        ASSERT_NO_FATAL_FAILURE(expect_honest(reading));
        ASSERT_FALSE(reading.intact());
        ASSERT_EQ(reading.sample_totals.samples,
                  whole == 0 ? 0 : chunks_[whole - 1].books().written());
        if (size != (whole == 0 ? ecap::kFileHeaderBytes : ends_[whole - 1])) {
            ASSERT_THAT(reading.captures[0].damage, Contains(HasSubstr("ends inside the chunk")));
        }
    }
}

TEST_F(Damage, AFlipAtAnyByteCostsNoMoreThanItsChunk) {
    for (size_t offset = ecap::kFileHeaderBytes; offset < bytes_.size(); ++offset) {
        Chunks others = chunks_;
        others.erase(others.begin() + chunk_at(offset));
        const Stacks without_chunk = read(encode(others)).stacks;
        for (const int mask : {1 << offset % 8, 0xff}) {
            SCOPED_TRACE(::testing::Message() << "byte " << offset << " ^ " << mask);
            std::string flipped = bytes_;
            flipped[offset] ^= mask;
            const Reading reading = read(flipped);
            ASSERT_NO_FATAL_FAILURE(expect_honest(reading));
            // A zstd frame has a few bits that mean nothing.
            ASSERT_EQ(reading.stacks, reading.intact() ? written_ : without_chunk);
            // Without its first segment, a file looks like a later one of a rotation.
            if (reading.captures[0].first_sequence > 0) {
                ASSERT_THAT(reading.captures[0].damage, Contains(HasSubstr("cannot be counted")));
            } else if (chunk_at(offset) + 1 < chunks_.size()) {
                ASSERT_EQ(reading.sample_totals.taken, chunks_.back().books().taken());
            }
        }
    }
}

TEST_F(Damage, AFlipInTheHeaderCostsNoSample) {
    for (size_t offset = 0; offset < ecap::kFileMagic.size(); ++offset) {
        std::string flipped = bytes_;
        flipped[offset] ^= 1;
        const Reading reading = read(flipped);
        EXPECT_EQ(reading.stacks, written_) << offset;
        EXPECT_FALSE(reading.intact()) << offset;
    }
}

TEST_F(Damage, ACutFileDoesNotSpoilTheOneJoinedToIt) {
    for (size_t size = ends_[0]; size < ends_[2]; ++size) {
        const Reading reading = read(bytes_.substr(0, size) + bytes_);
        ASSERT_EQ(reading.captures.size(), 2) << size;
        ASSERT_TRUE(reading.captures[1].intact()) << size;
        ASSERT_EQ(reading.captures[1].sample_totals.samples, chunks_.back().books().written())
            << size;
    }
}

TEST_F(Damage, TheBooksOfLoneSegmentsAddUpWhicheverChunkIsLost) {
    for (size_t lost = 0; lost <= chunks_.size(); ++lost) {
        SCOPED_TRACE(lost);
        Chunks others = chunks_;
        if (lost < others.size()) {
            others.erase(others.begin() + static_cast<ptrdiff_t>(lost));
        }
        Reading parts;
        ecap::Input input = ecap::Input::from_bytes("x.ecap", encode(others));
        ecap::read_lone_segments(input, [&](const ecap::LoneSegment& segment) {
            parts.captures.push_back(segment.summary);
            parts.sample_totals.add(segment.summary.sample_totals);
        });
        const Reading whole = read(encode(others));
        ASSERT_GT(parts.captures.size(), 1U);
        EXPECT_EQ(parts.intact(), whole.intact());
        EXPECT_EQ(parts.sample_totals.taken, whole.sample_totals.taken);
        EXPECT_EQ(parts.sample_totals.samples, whole.sample_totals.samples);
        EXPECT_EQ(parts.sample_totals.total_lost(), whole.sample_totals.total_lost());
    }
}

TEST(LostChunk, TakesOnlyTheSamplesThatDependOnIt) {
    SyntheticCapture capture;
    capture.add("main;old", 1).next_second();
    capture.add("main;old", 2).add("main;gone", 4).as({7, "stranger"}).add("main", 8).next_second();
    capture.add("main;old", 16).as({}).add("main;old", 32).add("main;gone;deeper", 64);
    capture.add("main;fresh", 128).next_segment().add("main;gone", 256);
    Chunks chunks = capture.chunks();
    chunks.erase(chunks.begin() + 1);

    const Reading reading = read(encode(chunks));
    EXPECT_EQ(reading.stacks,
              (Stacks{{"app;main;old", 33}, {"app;main;fresh", 128}, {"app;main;gone", 256}}));
    EXPECT_EQ(reading.lost("damaged_capture"), 2 + 4 + 8 + 16 + 64);
    EXPECT_THAT(reading.captures[0].damage, Contains("chunk 1 is missing"));
}

TEST(LostChunk, TheOriginComesFromTheNextSegment) {
    Chunks chunks =
        SyntheticCapture(250).next_second().add("a", 5).next_segment().add("b").chunks();
    chunks.erase(chunks.begin());
    ecap::Input input = ecap::Input::from_bytes("x", encode(chunks));
    std::vector<uint64_t> periods;
    ecap::read_capture(
        input, [&](const ecap::Segment& segment) { periods.push_back(segment.origin.period_ns); });
    EXPECT_THAT(periods, ::testing::ElementsAre(4'000'000, 4'000'000));

    chunks.pop_back();
    const Reading reading = read(encode(chunks));
    EXPECT_EQ(reading.stacks, (Stacks{{"app;a", 5}}));
    EXPECT_THAT(reading.captures[0].damage, Contains(HasSubstr("origin is lost")));
}

TEST(LostChunk, ARotatedFileDoesNotClaimTheSamplesOfEarlierFiles) {
    SyntheticCapture capture;
    capture.add("earlier", 1000).next_segment().next_second().add("a", 5).next_second().add("a", 6);
    Chunks chunks = capture.chunks();
    chunks.erase(chunks.begin(), chunks.begin() + 2);
    const Reading reading = read(encode(chunks));
    EXPECT_EQ(reading.sample_totals.taken, 11);
    EXPECT_EQ(reading.sample_totals.samples, 11);
    EXPECT_THAT(reading.captures[0].damage, Contains(HasSubstr("cannot be counted")));
}

}  // namespace
}  // namespace test
