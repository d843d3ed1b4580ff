// Enough of the standard library for 50,000 addresses with deep inline chains.
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
#include <unordered_map>

int main(int argc, char** argv) {
    std::map<std::string, int> counts;
    std::unordered_map<int, std::vector<std::string>> by_count;
    const std::regex word(argv[argc - 1]);
    for (std::string line; std::getline(std::cin, line);) {
        for (std::sregex_iterator match(line.begin(), line.end(), word), end; match != end;
             ++match) {
            ++counts[match->str()];
        }
    }
    for (const auto& [text, count] : counts) {
        by_count[count].push_back(text);
    }
    for (auto& [count, texts] : by_count) {
        std::sort(texts.begin(), texts.end(), [](auto& a, auto& b) { return a.size() < b.size(); });
        std::cout << count << ' ' << texts.front() << '\n';
    }
}
