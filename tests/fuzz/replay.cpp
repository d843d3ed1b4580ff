// Stands in for libFuzzer in the ordinary build. It runs each input as it is, and then damaged in
// ways that are the same on every run.
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace {

constexpr int kDamagedCopies = 300;

void replay(const std::filesystem::path& path) {
    std::printf("%s\n", path.filename().c_str());
    std::fflush(stdout);
    std::ifstream file(path, std::ios::binary);
    const std::vector<uint8_t> input(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(input.data(), input.size());

    std::mt19937 random(input.size());
    for (int copy = 0; copy < kDamagedCopies && !input.empty(); ++copy) {
        std::vector<uint8_t> damaged = input;
        for (int flips = 1 + copy % 8; flips > 0; --flips) {
            damaged[random() % damaged.size()] = copy % 3 == 0 ? 0xff : random();
        }
        LLVMFuzzerTestOneInput(damaged.data(),
                               copy % 10 == 0 ? random() % damaged.size() : damaged.size());
    }
}

}  // namespace

int main(int argc, char** argv) {
    int count = 0;
    for (int i = 1; i < argc; ++i) {
        for (const auto& entry : std::filesystem::directory_iterator(argv[i])) {
            replay(entry.path());
            ++count;
        }
    }
    std::printf("%d inputs\n", count);
    return count > 0 ? 0 : 1;
}
