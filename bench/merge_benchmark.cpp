#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "report/profile/load.h"
#include "tests/support/synthetic_capture.h"

namespace {

// Ten seconds, each of which samples the same distinct stacks, 20 frames deep.
std::string capture_of(int64_t stacks) {
    test::SyntheticCapture capture;
    const uint32_t module = capture.module(capture.program);
    std::vector<uint32_t> leaves;
    for (int64_t stack = 0; stack < stacks; ++stack) {
        uint32_t node = 0;
        for (int64_t depth = 19; depth >= 0; --depth) {
            const uint64_t address = depth * 4 + (stack >> depth & 1);
            node =
                capture.node(node, capture.frame(module, address, {{fmt::format("f{}", address)}}));
        }
        leaves.push_back(node);
    }
    for (int second = 0; second < 10; ++second) {
        for (const uint32_t leaf : leaves) {
            capture.sample(leaf);
        }
        capture.next_second();
    }
    return capture.bytes();
}

void merge_captures(benchmark::State& state) {
    // Each is a recording of its own, or its samples would not count.
    std::vector<std::string> captures(state.range(0));
    std::ranges::generate(captures, [&] { return capture_of(state.range(1)); });
    const ereport::LoadOptions options;
    int64_t samples = 0;
    while (state.KeepRunning()) {
        ereport::ProfileLoader loader(options);
        for (const std::string& bytes : captures) {
            loader.add(ecap::Input::from_bytes("capture", bytes));
        }
        samples += std::move(loader).finish().total.count;
    }
    state.SetItemsProcessed(samples);
}

BENCHMARK(merge_captures)
    ->ArgNames({"captures", "stacks"})
    ->Args({1, 1000})
    ->Args({1, 10000})
    ->Args({10, 1000})
    ->Args({100, 1000})
    ->Unit(benchmark::kMillisecond);

}  // namespace
