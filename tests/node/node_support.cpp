#include "tests/node/node_support.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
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

// The same but for the line, which the first may lack if it may.
bool is_same_frame(std::string_view sampled, std::string_view printed, bool may_lack_line) {
    return sampled == printed || (may_lack_line && sampled.ends_with("|0") &&
                                  printed.starts_with(sampled.substr(0, sampled.size() - 1)));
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
    for (const Frames& stack : compare_with_printed()) {
        EXPECT_FALSE(spins) << "never sampled: " << fmt::format("{}", fmt::join(stack, ";"));
    }
    const std::string lacking = ";repeat;.*" + kLacking + "|^[^;]+;" + kLacking;
    EXPECT_LE(recording.count(lacking), 0.05 * recording.samples()) << recording.show(lacking);
    return recording;
}

std::set<Frames> NodeTest::compare_with_printed() const {
    std::set<Frames> printed;
    for (const std::string& line : split(sandbox_.read("printed"), '\n')) {
        printed.insert(in_scripts(line));
    }
    EXPECT_FALSE(printed.empty());
    std::set<Frames> unseen = printed;
    // Its Maglev has no line for some inlined calls.
    const bool may_lack_lines = version() == 26;
    int compared = 0;
    for (const std::string& row : split(must(std::string(kStacks)), '\n')) {
        if (row.find("[unknown") != std::string::npos) {
            continue;
        }
        Frames frames = in_scripts(row.substr(row.find(';') + 1));
        const auto repeat = find_function(frames, "repeat");
        compared += repeat != frames.end() ? std::stoi(row) : 0;
        const auto spin = find_function(frames, "spin");
        const bool spins = spin != frames.end();
        if (!spins && (frames.end() - repeat <= 1 || repeat[1].starts_with("spent|"))) {
            continue;
        }
        frames.erase(spins ? spin : find_function(frames, "note"), frames.end());
        unseen.erase(spins ? frames : Frames());
        // On the way, the last may be at any line.
        if (!spins) {
            frames.back().replace(frames.back().rfind('|'), std::string::npos, "|0");
        }
        const auto is_it = [&](const Frames& known) {
            return (spins ? known.size() == frames.size() : known.size() >= frames.size()) &&
                   std::equal(frames.begin(), frames.end(), known.begin(),
                              [&](const auto& sampled, const auto& other) {
                                  return is_same_frame(
                                      sampled, other,
                                      may_lack_lines || (!spins && &sampled == &frames.back()));
                              });
        };
        EXPECT_TRUE(std::ranges::any_of(printed, is_it)) << "never printed: " << row;
    }
    EXPECT_GE(compared, 20);
    return unseen;
}

}  // namespace test
