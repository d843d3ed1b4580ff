#include "tests/node/node_support.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "tests/support/fetched_runtimes.h"

namespace test {
namespace {

using Frames = std::vector<std::string>;

const std::string kMachine = "machine";
const std::string kDebian = "nodejs_debian";

// Complete stacks as "count;frame;frame...", from the root.
constexpr std::string_view kStacks =
    R"(rm -f profile.db; ereport sqlite -o profile.db && sqlite3 -separator ';' profile.db "
    SELECT sum(count), (
        SELECT group_concat(function || '|' || ifnull(file, '') || '|' || ifnull(line, 0), ';')
        FROM (SELECT * FROM stack_frames f WHERE f.stack_id = s.stack_id AND module = 'node' AND kind != 'native' ORDER BY depth DESC))
    FROM samples s WHERE ending = 'complete' GROUP BY stack_id")";

// The optimizer expands a builtin without a trace, and V8 has its own names for WebAssembly.
Frames in_scripts(const std::string& line) {
    Frames frames = split(line, ';');
    std::erase_if(frames, [](const auto& frame) {
        return !RE2::PartialMatch(frame, R"((\|node:.*|\.js)\|)");
    });
    return frames;
}

Frames::const_iterator find_function(const Frames& frames, const std::string& name) {
    return std::ranges::find_if(frames,
                                [&](const auto& frame) { return frame.starts_with(name + "|"); });
}

std::string joined(Frames::const_iterator first, Frames::const_iterator end) {
    return fmt::format("{}", fmt::join(first, end, ";"));
}

}  // namespace

std::vector<std::string> node_names() {
    std::vector<std::string> names = chosen_runtimes("nodejs-");
    names.push_back(kMachine);
    return names;
}

std::vector<std::string> node_names_with_debian() {
    std::vector<std::string> names = node_names();
    if (std::ranges::count(names, kDebian) == 0) {
        names.push_back(kDebian);
    }
    return names;
}

void NodeTest::SetUp() {
    RecorderTest::SetUp();
    REQUIRE(run(node() + "--version").status == 0, "the program " + node());
}

std::string NodeTest::node() const {
    return GetParam() == kMachine ? "node "
                                  : (folder_of_runtime(GetParam()) / "bin/node ").string();
}

int NodeTest::version() const {
    return std::stoi(must(node() + "--version").substr(1));
}

std::vector<std::string> NodeTest::tiers() const {
    std::vector<std::string> tiers{interpreted(), baseline()};
    if (version() >= 24) {
        tiers.insert(tiers.end(), {"--no-turbofan ", "--no-maglev "});
    }
    return tiers;
}

Recording NodeTest::expect_own_backtraces(const std::string& arguments, const std::string& options,
                                          bool spins) const {
    SCOPED_TRACE(arguments);
    const Recording recording =
        record("erecord -F 1999 " + options + " -- " + node() + arguments + " >printed", "");
    for (const std::string& stack : compare_with_printed()) {
        EXPECT_FALSE(spins) << "never sampled: " << stack;
    }
    const std::string lacking = ";repeat;.*" + kLacking + "|^[^;]+;" + kLacking;
    EXPECT_LE(recording.count(lacking), 0.05 * recording.samples()) << recording.show(lacking);
    return recording;
}

std::set<std::string> NodeTest::compare_with_printed() const {
    std::set<std::string> printed;
    for (const std::string& line : split(sandbox_.read("printed"), '\n')) {
        const Frames frames = in_scripts(line);
        printed.insert(joined(frames.begin(), frames.end()));
    }
    EXPECT_FALSE(printed.empty());
    std::set<std::string> unseen = printed;
    int compared = 0;
    for (const std::string& row : split(must(std::string(kStacks)), '\n')) {
        if (row.find("[unknown") != std::string::npos) {
            continue;
        }
        const Frames frames = in_scripts(row.substr(row.find(';') + 1));
        const auto repeat = find_function(frames, "repeat");
        compared += repeat != frames.end() ? std::stoi(row) : 0;
        if (const auto spin = find_function(frames, "spin"); spin != frames.end()) {
            EXPECT_TRUE(printed.contains(joined(frames.begin(), spin))) << "never printed: " << row;
            unseen.erase(joined(frames.begin(), spin));
        } else if (frames.end() - repeat > 1 && !repeat[1].starts_with("spent|")) {
            // The last may be at any line.
            const auto end = std::min(find_function(frames, "note"), frames.end());
            std::string path = joined(frames.begin(), end);
            path.resize(path.rfind('|') + 1);
            const auto next = printed.lower_bound(path);
            EXPECT_TRUE(next != printed.end() && next->starts_with(path))
                << "on the way to none that was printed: " << row;
        }
    }
    EXPECT_GE(compared, 20);
    return unseen;
}

}  // namespace test
