#include "format/base/limits.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "tests/support/recording.h"

namespace test {
namespace {

namespace limits = ecap::limits;
using ::testing::AllOf;
using ::testing::HasSubstr;

class Limits : public RecorderTest {
protected:
    std::string command_lines() const {
        return must(
            "zstd -dc profile.ecap | protoc -I $SRC --decode ecap.pb.Capture format/capture.proto "
            "| sed -n 's/^ *arguments: //p'");
    }
};

const std::string kText = "text() { head -c $1 /dev/zero | tr '\\0' ${2:-x}; }\n";

TEST_F(Limits, LabelsUpToThemAreKeptAndOneMoreIsRefusedAtTheStart) {
    const std::pair<std::string, size_t> labels[] = {
        {"$(seq -f '--label k%g=v' {})", limits::kListEntries},
        {"--label $(text {})=v", limits::kNameBytes},
        {"--label k=$(text {})", limits::kNameBytes},
        {"$(for k in $(seq 11 {}); do echo --label $k=$(text 65534); done)",
         10 + limits::kLabelBytes / limits::kNameBytes}};
    for (const auto& [words, most] : labels) {
        const auto script = [&, &words = words](size_t size) {
            return kText + "rm -f ran; ulimit -s unlimited; erecord " +
                   fmt::format(fmt::runtime(words), size) + " -- touch ran";
        };
        must(script(most) + "; ereport check");
        const Outcome outcome = run(script(most + 1));
        EXPECT_EQ(outcome.status, 125) << words;
        EXPECT_THAT(outcome.err, AllOf(HasSubstr("--label"), HasSubstr("limit")));
        EXPECT_FALSE(exists(sandbox_.path("ran")));
    }
}

TEST_F(Limits, ACommandLineIsWholeUpToThemAndThenCutWithAMark) {
    must(kText + "erecord -F 999 --args -- stacks spin 50 0 $(text 60000) last");
    EXPECT_THAT(command_lines(), HasSubstr(std::string(60000, 'x') + "\"\n\"last\"\n"));
    must(kText + "erecord -F 999 --args -- stacks spin 50 0 $(text 70000) last");
    EXPECT_THAT(command_lines(), HasSubstr(std::string(65000, 'x') + "[cut]\"\n"));
}

TEST_F(Limits, ForksOfALongCommandLineLoseNoSampleAndDoNotRepeatIt) {
    const Recording recording =
        record("erecord -F 999 --args -- crowd forks 500 $(seq -f src/file_%05g.c 3000)");
    EXPECT_EQ(recording.lost(), 0);
    EXPECT_GE(recording.count("run_forks;spin"), 300);
    const std::string arguments = command_lines();
    EXPECT_THAT(arguments, AllOf(HasSubstr("src/file_03000.c"), HasSubstr("[cut]")));
    EXPECT_LT(arguments.size(), 500 * 2048);
}

TEST_F(Limits, ARecordingThatPacksTooWellStillReads) {
    // Each of its brief segments repeats the labels, which shrink to next to nothing.
    must(kText + R"(
        erecord $(for k in {1..24}; do echo --label $k=$(text 65000); done) --flight 500ms \
            -o part -- sleep 0.6
        for i in {1..30}; do cat part-*.ecap; done >all.ecap
        test $(zstd -dc all.ecap | wc -c) -gt $((100 << 20))
        ereport check all.ecap; gzip all.ecap; ereport check all.ecap.gz)");
}

// Makes up a recording: options, and names, paths and arguments of any size.
class Dice {
public:
    explicit Dice(unsigned seed) : random_(seed) {}

    std::string script() {
        // The path comes about one folder at a time, since no call takes it whole.
        const size_t depth = size(400);
        return fmt::format(
            "{}top=$PWD; ulimit -s unlimited; rm -rf out deep; mkdir out deep; cd deep\n"
            "folder=$(text 250 {}); for i in $(seq {}); do mkdir $folder; cd -P $folder; done\n"
            "name=\"$(text {} {})\"; cp $WORKLOADS/crowd \"./$name\"; unset PWD OLDPWD\n"
            "erecord {} -o $top/out/a.ecap -- \"./$name\" forks {} $(seq {}) \"$(text {} {})\"\n"
            "status=$?; cd $top; rm -rf deep; exit $status",
            kText, letter(), depth, 1 + size(250), letter(), options(), 20 + size(100),
            size(30'000), size(130'000), letter());
    }

private:
    size_t below(size_t count) { return random_() % count; }
    // As likely to be tiny or at the very end as anything else.
    size_t size(size_t most) {
        const size_t sizes[] = {below(4), below(most / 16 + 1), below(most), most};
        return sizes[below(std::size(sizes))];
    }
    std::string pick(std::initializer_list<const char*> choices) {
        return choices.begin()[below(choices.size())];
    }
    std::string letter() { return pick({"x", "x", R"('\377')", R"('\033')", "%"}); }

    std::string options() {
        std::string words = pick({"-F 1", "-F 999", "-F 999", "-F 20000"});
        for (const char* flag : {" --args", " --args", " --timeline", " --embed-symbols"}) {
            words += below(2) ? flag : "";
        }
        words += pick({"", " --off-cpu", " --backend perf", " --unwind kernel"});
        words += pick({"", "", " --max-depth 1", " --max-depth 16384"});
        words += pick({"", "", " --rotate 100ms", " --flight 100ms", " --flight 1000000h",
                       " --max-size 1", " --rotate 1h --max-size 1", " --duration 1000000h"});
        words +=
            fmt::format(" $(seq -f '--label k%g=v' {})", below(4) ? size(4096) : 4097 * below(2));
        return words + fmt::format(" --label \"k=$(text {} {})\"", size(66'000), letter());
    }

    std::mt19937 random_;
};

TEST_F(Limits, WhateverErecordWritesEreportAccepts) {
    const char* asked = std::getenv("ERECORD_TEST_SEEDS");
    const int seeds = asked ? std::stoi(asked) : 24;
    int written = 0;
    for (int seed = 1; seed <= seeds; ++seed) {
        const std::string script = Dice(seed).script();
        SCOPED_TRACE(script);
        const Outcome outcome = run(script);
        if (outcome.status == 125) {
            EXPECT_THAT(outcome.err, HasSubstr("--label: "));
            EXPECT_EQ(must("ls -A out"), "");
        } else {
            ASSERT_EQ(outcome.status, 0) << outcome;
            must("ereport check out/*; ereport info --json out/*");
            ++written;
        }
    }
    EXPECT_GE(written, seeds / 3);
}

}  // namespace
}  // namespace test
