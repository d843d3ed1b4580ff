#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "tests/perl/perl_support.h"

namespace test {
namespace {

class PerlStacks : public PerlTest {
protected:
    void expect_what_caller_says(const std::string& backend) const;
};
FOR_PERLS(PerlStacks);

// `caller` does not know them. They have a package and no file.
std::string without_xsubs(const std::string& backtrace) {
    std::string kept;
    for (const ShownFrame& frame : frames_of(backtrace)) {
        if (!frame.file.empty() || frame.name.find("::") == std::string::npos) {
            kept += fmt::format(";{}|{}|{}", frame.name, frame.file, frame.line);
        }
    }
    return kept.empty() ? kept : kept.substr(1);
}

std::string without_package(const std::string& name) {
    return name.substr(name.rfind(':') + 1);
}

void PerlStacks::expect_what_caller_says(const std::string& backend) const {
    const Recording recording =
        record("erecord -F 999 --backend " + backend + " -- " + perl("backtraces.pl >printed"));
    const std::vector<std::string> lines = split(sandbox_.read("printed"), '\n');
    const std::set<std::string> printed(lines.begin(), lines.end());
    ASSERT_GE(printed.size(), 45);
    EXPECT_TRUE(std::ranges::any_of(
        printed, [](const std::string& line) { return std::ranges::count(line, ';') > 1500; }));
    const std::string leaf = lines[0].substr(lines[0].rfind(';'));
    std::set<std::string> unseen = printed;
    uint64_t equal = 0;
    for (const auto& [sampled, count] : backtraces()) {
        if (sampled.ends_with(leaf)) {
            const std::string backtrace = without_xsubs(sampled);
            unseen.erase(backtrace);
            equal += printed.contains(backtrace) ? count : 0;
            EXPECT_TRUE(printed.contains(backtrace))
                << count << " samples have a stack that was never printed: " << sampled;
        }
    }
    for (const std::string& backtrace : unseen) {
        ADD_FAILURE() << "never sampled: " << backtrace;
    }
    std::cout << equal << " samples equal one of " << printed.size() << " backtraces\n";
    EXPECT_TRUE(recording.all(";main::spin" + kEnd, "^[^;]+;[^[]", 200));
}

TEST_P(PerlStacks, EqualWhatCallerSays) {
    expect_what_caller_says("bpf");
}

TEST_P(PerlStacks, EqualWhatCallerSaysWithoutBpf) {
    expect_what_caller_says("perf");
}

// Samples meet contexts that are half pushed or half popped, and statements that lag behind them.
TEST_P(PerlStacks, AreOnlyOnesThatCanExist) {
    const Recording recording = record("erecord -F 9999 -- " + perl("drift.pl 150000 >calls"));
    const std::vector<std::string> lines = split(sandbox_.read("calls"), '\n');
    const std::set<std::string> calls(lines.begin(), lines.end());
    double checked = 0;
    double without_line = 0;
    for (const auto& [backtrace, count] : backtraces()) {
        if (!backtrace.starts_with("<main>|<main>|7")) {
            continue;
        }
        const std::vector<ShownFrame> frames = frames_of(backtrace);
        checked += count;
        without_line +=
            frames.back().line == 0 && frames.back().name.starts_with("main") ? count : 0;
        for (size_t depth = 1; depth < frames.size(); ++depth) {
            const ShownFrame& frame = frames[depth];
            const std::string name = without_package(frame.name);
            const std::string caller = without_package(frames[depth - 1].name);
            EXPECT_TRUE(calls.contains(fmt::format("{} {}", caller, name)))
                << count << " " << backtrace;
            EXPECT_TRUE(frame.line == 0 || frame.file == (name == "(eval)" ? caller : name))
                << count << " " << backtrace;
        }
    }
    const double whole = recording.number("/stacks/complete");
    std::cout << checked << " of " << recording.samples() << " samples checked, " << whole
              << " whole, " << without_line << " without a line\n";
    EXPECT_GE(checked, 0.8 * recording.samples());
    EXPECT_LE(without_line, 0.03 * checked);
    EXPECT_GE(whole, 0.98 * recording.samples()) << recording.show("incomplete");
}

TEST_P(PerlStacks, AreWovenUnderTheirOwnLoopsAndNameXsubs) {
    const Recording recording = record("erecord -F 3999 -- " + perl("callbacks.pl"));
    const std::string loop = ";Perl_runops_(standard|debug);";
    const std::string native = "(;[^;:]+)+";
    const std::string root = ";perl_run(;S_run_body)?" + loop + "<main>;";
    EXPECT_TRUE(recording.all(";main::searches;.*;main::spin",
                              root + "main::searches;List::Util::first" + native + loop +
                                  R"(main::__ANON__;\(eval\);main::spin)",
                              50));
    EXPECT_TRUE(recording.all(";main::sorts;.*;main::spin",
                              root + "main::sorts" + native + loop + "([^;:]+;)*Perl_amagic_call" +
                                  loop + "Price::__ANON__;main::spin",
                              50));
    EXPECT_TRUE(
        recording.all(";List::Util::(sum|product)", root + "main::adds;List::Util::sum0", 50));
    EXPECT_TRUE(recording.all(";main::writes;.*main::spin",
                              root + "main::writes;main::REPORT;main::spin", 20));
    EXPECT_TRUE(recording.all(";UNIVERSAL::", root + "main::asks;UNIVERSAL::isa", 20));
}

TEST_P(PerlStacks, KeepTheirLeafEndBeyondTheLimit) {
    sandbox_.write("deep.pl", R"(
        sub spin { my $left = 5_000_000; $left-- while $left }
        sub dive { $_[0] ? dive($_[0] - 1) : spin() }
        select undef, undef, undef, 0.3;
        dive(100))");
    const Recording recording = record(
        "erecord -F 999 --max-depth 50 -- " + GetParam().program + " deep.pl", kOnlyInterpreted);
    EXPECT_TRUE(
        recording.all(";main::spin", R"(^[^;]+;\[truncated\];(main::dive;){49}main::spin)", 30));
}

// In 5.32, `caller` gives the frames around a `use` the file that is being compiled further in.
TEST_P(PerlStacks, NeverPlaceAnOuterUseInAnInnerFile) {
    sandbox_.write("Outer.pm", "use Inner;\n1;\n");
    sandbox_.write("Inner.pm", "\n\nBEGIN { my $left = 3_000_000; $left-- while $left }\n1;\n");
    sandbox_.write("uses.pl", "select undef, undef, undef, 0.3;\nrequire Outer;\n");
    must("erecord -F 999 -- " + GetParam().program + " -I. uses.pl");
    const auto with = [](const std::string& place) {
        return fmt::format(
            "<main>|uses.pl|2;(eval)|{0};(eval)|{0};main::BEGIN|Outer.pm|1;"
            "(eval)|Inner.pm|3;(eval)|Inner.pm|3;main::BEGIN|Inner.pm|3",
            place);
    };
    uint64_t all = 0;
    for (const auto& [backtrace, count] : backtraces()) {
        if (backtrace.ends_with(";main::BEGIN|Inner.pm|3")) {
            EXPECT_TRUE(backtrace == with("Outer.pm|1") || backtrace == with("|0"))
                << count << " " << backtrace;
            all += count;
        }
    }
    EXPECT_GT(all, 10);
}

TEST_P(PerlStacks, HaveTheLineOfTheCallOrNone) {
    must("erecord -F 999 -- " + perl("long_branches.pl"));
    double all = 0;
    double with_lines = 0;
    for (const auto& [backtrace, count] : backtraces()) {
        if (backtrace.find(";main::step_11|") == std::string::npos ||
            !frames_of(backtrace).back().name.ends_with("spin")) {
            continue;
        }
        int lines = 0;
        for (const ShownFrame& frame : frames_of(backtrace)) {
            if (frame.name.starts_with("main::step_")) {
                EXPECT_NE(frame.line, 1) << count << " " << backtrace;
                lines += frame.line == 2;
            }
        }
        all += count;
        with_lines += lines == 11 ? count : 0;
    }
    EXPECT_GT(all, 30);
    EXPECT_GE(with_lines, all - 10);
}

TEST_P(PerlStacks, MarkAnInnermostSubThatCannotBeRead) {
    const Recording recording =
        record("erecord -F 999 -- " + perl("unreadable.pl"), kOnlyInterpreted);
    EXPECT_GT(recording.count(R"(;<main>;main::outer;\[unknown Perl code\]$)"), 30)
        << recording.show();
    EXPECT_LE(recording.count(";main::outer$"), 2) << recording.show();
}

TEST_P(PerlStacks, ShowWhereAThreadWaits) {
    sandbox_.write("naps.pl", R"(
        require Time::HiRes;
        sub Shop::nap { Time::HiRes::sleep(0.2) }
        select undef, undef, undef, 0.5;
        Shop::nap() for 1 .. 3)");
    must("erecord --off-cpu -- " + GetParam().program + " naps.pl");
    EXPECT_NE(
        must("ereport folded --off-cpu --no-native").find(";<main>;Shop::nap;Time::HiRes::sleep"),
        std::string::npos);
}

}  // namespace
}  // namespace test
