#include "tests/support/recording.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

namespace test {
namespace {

using Stacks = std::map<std::string, uint64_t>;

const std::string kPrelude = "source \"$SRC/tests/support/prelude.sh\"\n";

Stacks filter(const Stacks& stacks, const std::string& pattern, bool keep_matches) {
    const RE2 expression(pattern);
    if (!expression.ok()) {
        throw std::invalid_argument("bad pattern: " + pattern);
    }
    Stacks kept = stacks;
    std::erase_if(kept, [&](const auto& stack) {
        return RE2::PartialMatch(stack.first, expression) != keep_matches;
    });
    return kept;
}

double total(const Stacks& stacks) {
    double sum = 0;
    for (const auto& [stack, count] : stacks) {
        sum += static_cast<double>(count);
    }
    return sum;
}

std::string shorten(const std::string& text) {
    constexpr size_t kEachEnd = 250;
    if (text.size() <= 2 * kEachEnd) {
        return text;
    }
    return fmt::format("{} ...({} frames in all)... {}", text.substr(0, kEachEnd),
                       std::count(text.begin(), text.end(), ';'),
                       text.substr(text.size() - kEachEnd));
}

std::string hottest(const Stacks& stacks) {
    std::multimap<uint64_t, std::string, std::greater<>> by_count;
    for (const auto& [stack, count] : stacks) {
        by_count.emplace(count, stack);
    }
    std::string text;
    int lines_left = 10;
    for (auto row = by_count.begin(); row != by_count.end() && lines_left-- > 0; ++row) {
        text += fmt::format("\n{:6} {}", row->first, shorten(row->second));
    }
    return text;
}

}  // namespace

Recording::Recording(const Sandbox& sandbox, const std::string& capture,
                     const std::string& folded_options) {
    const auto info = nlohmann::json::parse(sandbox.must("ereport info --json " + capture));
    const auto flat = info.flatten();
    for (const auto& [pointer, value] : flat.items()) {
        info_[pointer] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    std::istringstream folded(
        sandbox.must(fmt::format("ereport folded {} {}", folded_options, capture)));
    for (std::string line; std::getline(folded, line);) {
        const size_t space = line.rfind(' ');
        stacks_[line.substr(0, space)] += std::stoull(line.substr(space + 1));
    }
    check_books();
    // Other events are weighed in their own units.
    if (folded_options.find("--off-cpu") == std::string::npos &&
        folded_options.find("-e ") == std::string::npos) {
        EXPECT_EQ(total(stacks_), samples());
    }
}

void Recording::check_books() const {
    double lost_by_reason = 0;
    for (const auto& [pointer, value] : info_) {
        if (pointer.starts_with("/lost/") && pointer != "/lost/total") {
            lost_by_reason += std::stod(value);
        }
    }
    EXPECT_EQ(number("/taken"), samples() + lost());
    EXPECT_EQ(lost_by_reason, lost());
    EXPECT_FALSE(info_.contains("/lost/unaccounted"));
    EXPECT_EQ(number("/unwound/kernel") + number("/unwound/recorder"), samples());
    EXPECT_EQ(
        number("/stacks/complete") + number("/stacks/truncated") + number("/stacks/incomplete"),
        number("/events/0/samples"));
}

const std::string& Recording::text(const std::string& pointer) const {
    if (!info_.contains(pointer)) {
        throw std::out_of_range("info --json has no " + pointer);
    }
    return info_.at(pointer);
}

std::string Recording::element(const std::string& array, const std::string& key,
                               const std::string& value) const {
    for (const auto& [pointer, found] : info_) {
        if (pointer.starts_with(array + "/") && pointer.ends_with("/" + key) && found == value) {
            return pointer.substr(0, pointer.size() - key.size() - 1);
        }
    }
    throw std::out_of_range(fmt::format("info --json has no {} whose {} is {}", array, key, value));
}

Stacks Recording::stacks(const std::string& pattern) const {
    return filter(stacks_, pattern, true);
}

double Recording::count(const std::string& pattern) const {
    return total(stacks(pattern));
}

::testing::AssertionResult Recording::all(const std::string& selection, const std::string& expected,
                                          double at_least) const {
    const Stacks selected = stacks(selection);
    const Stacks wrong = filter(selected, expected, false);
    if (!wrong.empty()) {
        return ::testing::AssertionFailure()
               << total(wrong) << " of " << total(selected) << " samples do not match "
               << shorten(expected) << hottest(wrong);
    }
    if (total(selected) < at_least) {
        return ::testing::AssertionFailure()
               << "only " << total(selected) << " samples match " << selection << ", not "
               << at_least << "; " << lost() << " were lost" << show();
    }
    return ::testing::AssertionSuccess();
}

std::string Recording::show(const std::string& pattern) const {
    return hottest(stacks(pattern));
}

void RecorderTest::SetUp() {
    REQUIRE(::geteuid() == 0, "root, to record");
}

Outcome RecorderTest::run(const std::string& script) const {
    return sandbox_.run(kPrelude + script);
}

std::string RecorderTest::must(const std::string& script) const {
    return sandbox_.must(kPrelude + script);
}

Recording RecorderTest::record(const std::string& script, const std::string& folded_options) const {
    must(script);
    return Recording(sandbox_, "profile.ecap", folded_options);
}

}  // namespace test
