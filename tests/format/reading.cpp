#include "tests/format/reading.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <random>

namespace test {
namespace {

std::string spell(const ecap::Segment& segment, uint32_t node, const std::string& prefix) {
    std::string stack;
    for (; node != 0; node = segment.nodes[node].parent) {
        const ecap::Segment::Frame& frame = segment.frames[segment.nodes[node].frame];
        std::string text = frame.name_count == 0 ? fmt::format("{:#x}", frame.address) : "";
        for (uint32_t level = frame.name_count; level-- > 0;) {
            text += segment.functions[segment.names[frame.first_name + level].function].name;
            text += level > 0 ? ">" : "";
        }
        stack = fmt::format(";{}{}{}", prefix, text, stack);
    }
    return stack;
}

}  // namespace

bool Reading::intact() const {
    return std::ranges::all_of(captures, &ecap::CaptureSummary::intact);
}

uint64_t Reading::lost(const std::string& reason) const {
    return sample_totals.lost.contains(reason) ? sample_totals.lost.at(reason).samples : 0;
}

Reading read(const std::string& bytes) {
    Reading reading;
    ecap::Input input = ecap::Input::from_bytes("x.ecap", bytes);
    reading.captures = ecap::read_capture(input, [&](const ecap::Segment& segment) {
        for (const ecap::Segment::Sample& sample : segment.series.front().rows) {
            reading.stacks[segment.processes[segment.threads[sample.thread].process].name +
                           spell(segment, sample.user_stack, "") +
                           spell(segment, sample.kernel_stack, "k:")] += sample.count;
        }
    });
    for (const ecap::CaptureSummary& capture : reading.captures) {
        reading.sample_totals.add(capture.sample_totals);
    }
    return reading;
}

std::string refusal_of(const std::string& bytes) {
    try {
        read(bytes);
        return {};
    } catch (const ecap::Error& error) {
        return error.what();
    }
}

std::string frame_of(const std::string& plain) {
    const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string frame(ZSTD_compressBound(plain.size()), '\0');
    frame.resize(
        ZSTD_compress2(context.get(), frame.data(), frame.size(), plain.data(), plain.size()));
    return frame;
}

SyntheticCapture random_capture(uint32_t seed, int seconds, Stacks& stacks) {
    std::mt19937_64 random(seed);
    const auto below = [&](uint32_t end) { return static_cast<uint32_t>(random() % end); };
    SyntheticCapture capture(100, random());
    for (int second = 0; second < seconds; ++second) {
        if (second > 0) {
            below(3) == 0 ? capture.next_segment() : capture.next_second();
        }
        capture.lose("ring_full", below(3));
        for (uint32_t rows = below(8); rows > 0; --rows) {
            const uint32_t pid = 1 + below(3);
            std::string stack = "main";
            for (uint32_t depth = below(5); depth > 0; --depth) {
                const uint32_t kind = below(6);
                stack += kind == 0   ? fmt::format(";{:#x}", random() | 1)
                         : kind == 1 ? fmt::format(";f{}>g{}", below(3), below(2))
                                     : fmt::format(";f{}", below(3));
            }
            stack += below(3) == 0 ? fmt::format(";k:syscall;k:sys{}", below(3)) : "";
            const uint32_t count = 1 + below(9);
            capture.as({pid, fmt::format("p{}", pid)}).add(stack, count);
            stacks[fmt::format("p{};{}", pid, stack)] += count;
        }
    }
    return capture;
}

}  // namespace test
