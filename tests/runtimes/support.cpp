#include "tests/runtimes/support.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>

#include "record/stack/runtime/python/python_versions.h"
#include "record/stack/runtime/ruby/ruby_versions.h"

namespace test {
namespace {

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) {
        lines.push_back(line);
    }
    return lines;
}

std::string without_classes(std::string backtrace) {
    RE2::GlobalReplace(&backtrace, R"((^|;| in )[A-Z][\w:]*[#.])", R"(\1)");
    return backtrace;
}

bool lacks_classes(const std::string& printed) {
    return printed.find(".rb|") != std::string::npos &&
           printed.find("Object#") == std::string::npos;
}

std::string leaf_of(const std::string& backtrace) {
    return backtrace.substr(backtrace.rfind(';') + 1);
}

}  // namespace

std::vector<Installation> find_installations(const std::string& language) {
    const bool is_python = language == "python";
    const std::string name = is_python ? "python3" : "ruby";
    const char* chosen = std::getenv("ERECORD_TEST_INTERPRETERS");
    const char* home = std::getenv("HOME");
    const std::string managed =
        std::string(home ? home : "") + (is_python ? "/.pyenv/versions" : "/.rbenv/versions");
    std::vector<Installation> found;
    std::error_code error;
    for (const auto& entry :
         std::filesystem::directory_iterator(chosen ? chosen : managed, error)) {
        std::string label = entry.path().filename();
        const std::filesystem::path program = entry.path() / "bin" / name;
        uint32_t major = 0;
        uint32_t minor = 0;
        std::string threading;
        if (RE2::FullMatch(label, "(?:" + language + R"(-)?(\d+)\.(\d+)[\d.]*(t?)(?:-musl)?)",
                           &major, &minor, &threading) &&
            (is_python ? major == 3 && erecord::find_python_version(minor, !threading.empty())
                       : erecord::find_ruby_version(major, minor) != nullptr) &&
            std::filesystem::exists(program, error)) {
            RE2::GlobalReplace(&label, R"(\W)", "_");
            found.push_back({label, program});
        }
    }
    std::ranges::sort(found, {}, &Installation::label);
    found.push_back({"debian", "/usr/bin/" + name});
    return found;
}

Backtraces RuntimeTest::backtraces(const std::string& condition, const std::string& view) const {
    const std::string rows = must(R"(ereport sqlite -o profile.db && sqlite3 profile.db "
        SELECT sum(count), (
            SELECT group_concat(function || '|' || ifnull(file, '') || '|' || ifnull(line, 0), ';')
            FROM (SELECT * FROM stack_frames f
                  WHERE f.stack_id = s.stack_id AND kind = 'interpreted'
                  ORDER BY depth DESC))
        FROM )" + view + " s WHERE " +
                                  condition + " GROUP BY stack_id\"");
    Backtraces backtraces;
    for (const std::string& row : lines_of(rows)) {
        backtraces[row.substr(row.find('|') + 1)] += std::stoull(row);
    }
    return backtraces;
}

void RuntimeTest::expect_own_backtraces(const std::string& command) const {
    const Recording recording = record("LC_ALL=C.UTF-8 erecord -F 999 " + command + " >printed");
    const bool drops_classes = lacks_classes(sandbox_.read("printed"));
    const bool has_jit = command.find("jit-call-threshold") != std::string::npos;
    const auto comparable = [=](std::string backtrace) {
        if (has_jit) {
            RE2::Replace(&backtrace, R"((spin\|[^;]*\|)\d+$)", R"(\1)");
        }
        return drops_classes ? without_classes(backtrace) : backtrace;
    };
    std::set<std::string> printed;
    std::set<std::string> leaves;
    for (const std::string& line : lines_of(sandbox_.read("printed"))) {
        printed.insert(comparable(line));
        leaves.insert(leaf_of(comparable(line)));
    }
    ASSERT_GE(printed.size(), 18);
    std::set<std::string> unseen = printed;
    // A page that the kernel is moving cannot be read, so a rare stack is cut, and marked.
    constexpr uint64_t kMostCut = 2;
    uint64_t cut = 0;
    for (const bool is_marked : {false, true}) {
        for (const auto& [sampled, count] :
             backtraces(is_marked ? "ending = 'bad_frame'" : "ending != 'bad_frame'")) {
            std::string backtrace = comparable(sampled);
            // The one C method that spins has a frame of its own, which was not there to print.
            RE2::Replace(&backtrace, R"(;(Zlib::Deflate\.)?deflate\|[^;]*$)", "");
            unseen.erase(backtrace);
            if (leaves.contains(leaf_of(backtrace)) && !printed.contains(backtrace)) {
                cut += count;
                const auto has_it_as_leaf_end = [&backtrace](const std::string& whole) {
                    return whole.ends_with(";" + backtrace);
                };
                EXPECT_TRUE(is_marked && std::ranges::any_of(printed, has_it_as_leaf_end))
                    << count << " samples have a stack that was never printed: " << sampled;
            }
        }
    }
    EXPECT_LE(cut, kMostCut);
    for (const std::string& backtrace : unseen) {
        ADD_FAILURE() << "never sampled: " << backtrace;
    }
}

void RuntimeTest::expect_own_backtrace_in_waits(const std::string& command) const {
    const std::string printed = lines_of(must("erecord --off-cpu " + command)).at(0);
    uint64_t waits = 0;
    for (const auto& [sampled, count] : backtraces("1", "waits")) {
        std::string backtrace = lacks_classes(printed) ? without_classes(sampled) : sampled;
        // A thread may also be preempted, anywhere. Python shows no frame for what is written in C.
        if (printed.find(".py|") != std::string::npos
                ? leaf_of(backtrace) == leaf_of(printed)
                : RE2::Replace(&backtrace, R"((nap\|[^;]*);(Kernel#)?sleep\|[^;]*$)", R"(\1)")) {
            EXPECT_EQ(backtrace, printed);
            waits += count;
        }
    }
    EXPECT_GT(waits, 0);
}

void RuntimeTest::expect_own_names(const Recording& recording, int count) {
    const std::string unknown = R"(\[unknown \w+ code\])";
    EXPECT_TRUE(recording.all(
        R"([;#]spin)" + kEnd,
        "(caller_\\d+|" + unknown + ");((Object#)?brief_\\d+|" + unknown + ");(Object#)?spin",
        count));
    int named = 0;
    for (int n = 100; n < 100 + count; ++n) {
        const std::string called = "caller_" + std::to_string(n) + ";(Object#)?brief_";
        const double own = recording.count(fmt::format("{}{}{}", called, n, kEnd));
        EXPECT_EQ(recording.count(called), own) << recording.show(called);
        named += n % 10 == 9 && own > 0;
    }
    EXPECT_GE(named, 0.8 * count / 10) << recording.show();
}

void InstallationTest::SetUp() {
    RuntimeTest::SetUp();
    REQUIRE(std::filesystem::exists(GetParam().program), GetParam().program);
}

std::string InstallationTest::running(const std::string& program, const std::string& options) {
    return fmt::format("-- {} {} {}{}", GetParam().program, options, kPrograms, program);
}

bool InstallationTest::has_jit(const std::string& jit) const {
    return run(fmt::format("{0} --{1} -v | grep -i '+{1}'", GetParam().program, jit)).status == 0;
}

std::string times(size_t count, const std::string& text) {
    std::string repeated;
    for (; count > 0; --count) {
        repeated += text;
    }
    return repeated;
}

double count_holding(const Recording& recording, const std::string& text) {
    uint64_t samples = 0;
    for (const auto& [stack, count] : recording.stacks()) {
        samples += stack.find(text) != std::string::npos ? count : 0;
    }
    return static_cast<double>(samples);
}

}  // namespace test
