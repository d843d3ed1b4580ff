// Deep inline contexts, constructors, lambdas, and a line with many discriminators.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#define FOUR_TIMES(step) step step step step

namespace {

struct Counter {
    explicit Counter(const std::vector<std::string>& words);
    std::map<std::string, int> counts;
};

__attribute__((noinline)) Counter::Counter(const std::vector<std::string>& words) {
    std::for_each(words.begin(), words.end(), [&](const std::string& word) { ++counts[word]; });
}

}  // namespace

int main(int count, char** arguments) {
    std::vector<std::string> words(arguments, arguments + count);
    std::sort(words.begin(), words.end());
    FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(if (std::getchar() == 'x') std::puts("x");)))
    return static_cast<int>(Counter(words).counts.size());
}
