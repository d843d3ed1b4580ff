#include "report/pgo/sample_profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <vector>

#include "format/base/text.h"

namespace ereport {
namespace {

// clang cuts a branch's weight off at 32 bits, after it has added up those of several blocks.
constexpr double kLargestCount = 1 << 28;

double largest_count(const FunctionCounts& function) {
    double largest = function.entries;
    for (const auto& [key, line] : function.lines) {
        largest = std::max(largest, line.runs);
    }
    for (const auto& [call, callee] : function.inlined) {
        largest = std::max(largest, largest_count(callee));
    }
    return largest;
}

class TextWriter {
public:
    explicit TextWriter(double scale) : scale_(scale) {}

    void add_function(std::string_view name, const FunctionCounts& function) {
        fmt::format_to(out(), "{}:{}:{}\n", name, whole(function.total), whole(function.entries));
        add_body(function, 1);
    }

    std::string take() { return std::move(text_); }

private:
    std::back_insert_iterator<std::string> out() { return std::back_inserter(text_); }

    // 0 is kept for code that was never seen to run.
    uint64_t whole(double count) const {
        return count > 0 ? std::max<uint64_t>(std::llround(count * scale_), 1) : 0;
    }

    void start_line(LineKey key, size_t depth) {
        text_.append(depth, ' ');
        fmt::format_to(out(), "{}", key.offset);
        if (key.discriminator != 0) {
            fmt::format_to(out(), ".{}", key.discriminator);
        }
        text_ += ": ";
    }

    void add_body(const FunctionCounts& function, size_t depth) {
        for (const auto& [key, line] : function.lines) {
            start_line(key, depth);
            fmt::format_to(out(), "{}", whole(line.runs));
            for (const auto& [callee, calls] : line.calls) {
                fmt::format_to(out(), " {}:{}", callee, whole(calls));
            }
            text_ += '\n';
        }
        for (const auto& [call, callee] : function.inlined) {
            start_line(call.first, depth);
            fmt::format_to(out(), "{}:{}\n", call.second, whole(callee.total));
            add_body(callee, depth + 1);
        }
    }

    double scale_;
    std::string text_;
};

}  // namespace

bool fits_sample_profile(std::string_view name) {
    // These start a count, a comment, a calling context and metadata.
    constexpr std::string_view kReservedStarts = "0123456789#[!";
    return !name.empty() && kReservedStarts.find(name.front()) == name.npos &&
           name.find_first_of(" \t\r\n") == name.npos && ecap::printable(name) == name;
}

std::string format_sample_profile(const SampleProfile& profile) {
    std::vector<const SampleProfile::value_type*> functions;
    functions.reserve(profile.size());
    double largest = kLargestCount;
    for (const auto& function : profile) {
        functions.push_back(&function);
        largest = std::max(largest, largest_count(function.second));
    }
    std::ranges::stable_sort(functions, std::greater(),
                             [](const auto* function) { return function->second.total; });
    TextWriter writer(kLargestCount / largest);
    for (const auto* function : functions) {
        writer.add_function(function->first, function->second);
    }
    return writer.take();
}

}  // namespace ereport
