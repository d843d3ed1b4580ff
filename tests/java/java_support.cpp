#include "tests/java/java_support.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "tests/support/fetched_runtimes.h"

namespace test {
namespace {

using Frames = std::vector<std::string>;

constexpr std::string_view kDebian = "debian";
constexpr const char* kDebianJdk = "/usr/lib/jvm/default-java";

Frames::const_iterator find_method(const Frames& frames, const std::string& method) {
    return std::ranges::find_if(frames,
                                [&](const auto& frame) { return frame.starts_with(method + "|"); });
}

// The programs' own frames, which a library's may lie between. The last may be at any line.
std::string own_path(Frames frames) {
    std::erase_if(frames, [](const auto& frame) {
        return !RE2::PartialMatch(frame, "^[A-Z]") || frame.find("$$Lambda") != std::string::npos;
    });
    std::string path = fmt::format("{}", fmt::join(frames, ";"));
    return path.substr(0, path.find('|', path.rfind(';') + 1) + 1);
}

// Complete stacks as "count;kind frame;kind frame...", from the root.
constexpr std::string_view kStacks =
    R"(ereport sqlite -o profile.db && sqlite3 -separator ';' profile.db "
    SELECT sum(count), (
        SELECT group_concat(kind || ' ' || function || '|' || ifnull(file, '') || '|' || ifnull(line, 0), ';')
        FROM (SELECT * FROM stack_frames f WHERE f.stack_id = s.stack_id AND module = 'jvm' ORDER BY depth DESC))
    FROM samples s WHERE ending = 'complete' GROUP BY stack_id")";

}  // namespace

std::vector<std::string> jdk_names() {
    std::vector<std::string> names = chosen_runtimes("openjdk-");
    names.emplace_back(kDebian);
    return names;
}

int version_of_jdk(const std::string& name) {
    std::error_code error;
    const std::string folder =
        name == kDebian ? std::filesystem::canonical(kDebianJdk, error).filename().string() : name;
    int version = 0;
    RE2::PartialMatch(folder, R"((\d+))", &version);
    return version;
}

void JavaTest::SetUp() {
    RecorderTest::SetUp();
    REQUIRE(std::filesystem::exists(home() + "/bin/java"), "a JDK in " + home());
}

std::string JavaTest::home() const {
    return GetParam() == kDebian ? kDebianJdk : folder_of_runtime(GetParam());
}

// What is inlined is exact only at a safepoint, so the two methods that tests look for are not.
std::string JavaTest::java() const {
    return home() +
           "/bin/java -cp $BUILD/java -XX:+PerfDisableSharedMem -XX:+DisableAttachMechanism "
           "-Xmx128m "
           "-XX:MaxJavaStackTraceDepth=4000 -XX:CompileCommand=quiet "
           "-XX:CompileCommand=dontinline,Probe::spin -XX:CompileCommand=dontinline,Probe::note ";
}

std::string JavaTest::library() const {
    return split(must("find " + home() + "/ -path '*/server/libjvm.so'"), '\n').at(0);
}

Recording JavaTest::expect_own_backtraces(const std::string& arguments, const std::string& options,
                                          double whole) const {
    SCOPED_TRACE(arguments);
    const Recording recording = record(
        "rm -f profile.db; erecord -F 1999 " + options + " -- " + java() + arguments + " >printed",
        "");
    std::set<Frames> printed;
    std::vector<std::string> paths;
    for (const std::string& line : split(sandbox_.read("printed"), '\n')) {
        Frames frames = split(line, ';');
        printed.insert(frames);
        frames.emplace_back("Probe.note|");
        paths.push_back(own_path(frames));
    }
    EXPECT_FALSE(printed.empty());
    std::set<Frames> unseen = printed;
    for (const std::string& row : split(must(std::string(kStacks)), '\n')) {
        Frames frames = split(row.substr(row.find(';') + 1), ';');
        while (!frames.empty() && (frames.back().starts_with("inlined ") ||
                                   frames.back().find("[unknown") != std::string::npos)) {
            frames.pop_back();
        }
        for (std::string& frame : frames) {
            frame.erase(0, frame.find(' ') + 1);
        }
        if (std::ranges::any_of(frames,
                                [](const auto& frame) { return frame.starts_with("[unknown"); })) {
            continue;
        }
        if (const auto spin = find_method(frames, "Probe.spin"); spin != frames.end()) {
            frames.erase(spin, frames.end());
            EXPECT_TRUE(printed.contains(frames)) << "never printed: " << row;
            unseen.erase(frames);
        } else if (find_method(frames, "Probe.repeat") != frames.end()) {
            const auto note = find_method(frames, "Probe.note");
            const std::string path = own_path({frames.cbegin(), note + (note != frames.end())});
            EXPECT_TRUE(std::ranges::any_of(
                paths, [&](const auto& known) { return known.starts_with(path); }))
                << "on the way to none that was printed: " << row;
        }
    }
    for (const Frames& frames : unseen) {
        ADD_FAILURE() << "never sampled: " << fmt::format("{}", fmt::join(frames, ";"));
    }
    EXPECT_LE(recording.count(R"(\[(incomplete|truncated|unknown Java))"),
              (1 - whole) * recording.samples())
        << recording.show(R"(\[(incomplete|truncated|unknown Java))");
    return recording;
}

}  // namespace test
