#include <gmock/gmock.h>

#include <map>
#include <regex>
#include <sstream>

#include "tests/support/recording.h"
#include "tests/support/synthetic_capture.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

const std::string kFlags = "-gline-tables-only -fdebug-info-for-profiling ";
const std::string kChoices = "$SRC/tests/pgo/programs/choices.c ";
const std::string kWords = "$SRC/tests/pgo/programs/words.cpp ";

// A text profile, flattened.
struct Counts {
    explicit Counts(const std::string& text) {
        std::vector<std::string> contexts;
        for (const std::string& row : split(text, '\n')) {
            const size_t depth = row.find_first_not_of(' ');
            const std::vector<std::string> words = split(row.substr(depth), ' ');
            const auto name = [](const std::string& word) {
                return word.substr(0, word.find(':'));
            };
            const auto number = [](const std::string& word) {
                return std::stoull(word.substr(word.rfind(':') + 1));
            };
            contexts.resize(depth);
            if (depth == 0) {
                contexts.push_back(name(row));
                entries[name(row)] = number(row);
                continue;
            }
            const std::string line = contexts.back() + ":" + name(words[0]);
            if (words[1].find(':') != std::string::npos) {
                contexts.push_back(line + " " + name(words[1]));
                continue;
            }
            lines[line] = number(words[1]);
            for (size_t i = 2; i < words.size(); ++i) {
                calls[contexts.front() + " " + name(words[i])] += number(words[i]);
            }
        }
    }

    std::map<std::string, uint64_t> entries;
    // By "outer:1.2 inner:3".
    std::map<std::string, uint64_t> lines;
    // By "caller callee".
    std::map<std::string, uint64_t> calls;
};

struct Instruction {
    uint64_t address;
    std::string mnemonic;
};

// Real binaries, with samples at exactly known instructions.
class Pgo : public ::testing::Test {
protected:
    void SetUp() override {
        for (const char* program : {"clang", "ld.lld", "llvm-objdump-19", "llvm-profgen-19"}) {
            REQUIRE(has_program(program), program);
        }
    }

    // Builds `app`, which the capture has at a path that is gone.
    void build(const std::string& command = "clang --target=x86_64-linux-gnu -nostdlib " + kFlags +
                                            kChoices) {
        sandbox_.must(command + " -O2 -fuse-ld=lld -Wl,--build-id=0x4141414141414141 -o app");
        capture_.program.path = "/gone/host";
        code_.clear();
        module_ = capture_.module({.path = "/gone/app",
                                   .identity = {.build_id = "AAAAAAAA"},
                                   .segments = {{.size = 1 << 30}}});
        const std::regex label("[0-9a-f]+ <(.*)>:");
        const std::regex instruction(" +([0-9a-f]+):\\s+(\\S+).*");
        std::string function;
        for (const std::string& row :
             split(sandbox_.must("llvm-objdump-19 -d -j .text --no-show-raw-insn app"), '\n')) {
            if (std::smatch found; std::regex_match(row, found, label)) {
                function = found[1];
            } else if (std::regex_match(row, found, instruction) && found[2] != "int3" &&
                       !found[2].str().starts_with("nop")) {
                code_[function].push_back({std::stoull(found[1], nullptr, 16), found[2]});
            }
        }
    }

    uint64_t find(const std::string& function, const std::string& mnemonic = "") const {
        for (const Instruction& instruction : code_.at(function)) {
            if (instruction.mnemonic.starts_with(mnemonic)) {
                return instruction.address;
            }
        }
        throw std::runtime_error(function + " has no " + mnemonic);
    }

    uint32_t stack(const std::vector<uint64_t>& addresses) {
        uint32_t node = 0;
        for (const uint64_t address : addresses) {
            node = capture_.node(node, capture_.frame(module_, address));
        }
        return node;
    }

    // Each block of the function then has a count of 100 times `samples`.
    void sample_evenly(const std::string& function, uint32_t samples = 1,
                       std::vector<uint64_t> callers = {}) {
        callers.push_back(0);
        for (const Instruction& instruction : code_.at(function)) {
            callers.back() = instruction.address;
            capture_.sample(stack(callers), 0, samples);
        }
    }

    Outcome pgo(const std::string& options = "--binary app") {
        sandbox_.write("profile.ecap", capture_.bytes());
        return sandbox_.run("ereport pgo " + options);
    }

    Counts counts(const std::string& options = "--binary app") {
        const Outcome outcome = pgo(options);
        EXPECT_EQ(outcome.status, 0) << outcome;
        return Counts(outcome.out);
    }

    void expect_error(const std::string& options, const std::string& message, int status = 1) {
        const Outcome outcome = pgo(options + " -o app.prof");
        EXPECT_EQ(outcome.status, status) << outcome;
        EXPECT_THAT(outcome.err, AllOf(ContainsRegex(message), HasSubstr("hint: ")));
        EXPECT_FALSE(std::filesystem::exists(sandbox_.path("app.prof")));
    }

    // llvm-profgen is told that each instruction ran 100 times. Returns the lines.
    std::map<std::string, uint64_t> expect_lines_of_profgen() {
        std::ostringstream ranges;
        size_t count = 0;
        for (const auto& [function, instructions] : code_) {
            sample_evenly(function);
            for (const Instruction& instruction : instructions) {
                ranges << std::hex << instruction.address << '-' << instruction.address << ":100\n";
                ++count;
            }
        }
        sandbox_.write("ranges", std::to_string(count) + "\n" + ranges.str() + "0\n");
        Counts expected(sandbox_.must(
            "llvm-profgen-19 --binary app --unsymbolized-profile ranges --use-offset=0 "
            "--format text --output expected >&2; cat expected"));
        const std::map<std::string, uint64_t> found = counts().lines;
        // It also lists padding, which has no count, and line 0, whose offset wraps.
        std::erase_if(expected.lines, [&, wraps = std::regex(":6[0-9]{4}")](const auto& line) {
            return !found.contains(line.first) &&
                   (line.second == 0 || std::regex_search(line.first, wraps));
        });
        EXPECT_THAT(found, ::testing::ContainerEq(expected.lines));
        return found;
    }

    Sandbox sandbox_;
    SyntheticCapture capture_;
    uint32_t module_ = 0;
    std::map<std::string, std::vector<Instruction>> code_;
};

TEST_F(Pgo, HasTheLinesAndDuplicationFactorsOfProfgen) {
    build();
    const auto lines = expect_lines_of_profgen();
    EXPECT_THAT(lines,
                Contains(Key(ContainsRegex(R"(^choose_twice:1\.[0-9]+ choose:1\.[0-9]+$)"))));
    EXPECT_THAT(lines, Contains(Pair("add_all:2", Gt(100))));
}

TEST_F(Pgo, HasTheLinesOfProfgenForArm64) {
    build("clang --target=aarch64-linux-gnu -nostdlib " + kFlags + kChoices);
    EXPECT_THAT(expect_lines_of_profgen(), Contains(Pair("add_all:2", Gt(100))));
}

TEST_F(Pgo, HasTheMangledNamesAndContextsOfProfgen) {
    build("clang++ -g -fdebug-info-for-profiling -funique-internal-linkage-names " + kWords);
    const auto lines = expect_lines_of_profgen();
    EXPECT_THAT(lines,
                Contains(Key(ContainsRegex("^_ZN12_GLOBAL__N_17CounterC2.*__uniq.* _Z.* _Z"))));
    // From 32 on, a discriminator is packed in another way.
    EXPECT_THAT(lines, Contains(Key(ContainsRegex(R"(^main:3\.[4-9][0-9]$)"))));
}

TEST_F(Pgo, SpreadsSamplesOverTheirBlock) {
    build();
    capture_.sample(stack({find("yes", "ret")}), 0, 6);
    capture_.sample(stack({find("quick", "imul")}), 0, 3 * code_.at("quick").size());
    const Counts found = counts();
    EXPECT_THAT(found.lines, AllOf(Contains(Pair("yes:1", 300)), Each(Pair(testing::_, 300))));
    EXPECT_THAT(found.entries, ElementsAre(Pair("quick", 300), Pair("yes", 300)));
}

TEST_F(Pgo, TellsLinesThatNeverRanFromCallsThatDid) {
    build();
    sample_evenly("yes", 50, {find("choose_twice", "call") + 4});
    const Counts found = counts();
    // The time in a callee is not the call's count.
    EXPECT_THAT(found.calls, ElementsAre(Pair("choose_twice yes", 1)));
    EXPECT_THAT(found.lines, Contains(Pair(HasSubstr(" choose:"), 0)));
    EXPECT_THAT(found.entries, ElementsAre(Pair("choose_twice", 1), Pair("yes", 5000)));
}

TEST_F(Pgo, TakesEntriesFromCallersWhereTheFirstBlockHasNoSample) {
    build();
    sample_evenly("forward", 7);
    sample_evenly("main", 2);
    capture_.sample(stack({find("choose_twice", "ret")}));
    const Counts found = counts();
    EXPECT_EQ(found.entries.at("choose_twice"), 200);
    EXPECT_EQ(found.calls.at("forward quick"), 700);
}

TEST_F(Pgo, CountsTheTargetsOfAnIndirectCallByEntriesAndNotByTime) {
    build();
    const uint64_t call = find("dispatch", "call") + 1;
    sample_evenly("quick", 9, {call});
    sample_evenly("quick", 20);
    sample_evenly("slow", 1, {call});
    capture_.sample(stack({call, find("slow", "imul")}), 0, 5000);
    EXPECT_THAT(counts().calls,
                ElementsAre(Pair("dispatch quick", 900), Pair("dispatch slow", 100)));
}

TEST_F(Pgo, DoesNotTakeATailCalleeForATarget) {
    build();
    const uint64_t call = find("dispatch", "call") + 1;
    sample_evenly("forward", 1, {call});
    sample_evenly("quick", 1, {call});
    EXPECT_THAT(counts().calls,
                ElementsAre(Pair("dispatch forward", 100), Pair("forward quick", 100)));
}

TEST_F(Pgo, CountsAnInterpretersLoopButNotTimeInTheKernel) {
    build();
    const auto named = [&](ecap::ModuleKind kind, const std::string& name, uint32_t flags) {
        const uint32_t module = capture_.module({.kind = kind, .path = name});
        return capture_.node(0, capture_.frame(module, 1, {{.function = name}}, flags));
    };
    capture_.sample(stack({find("no")}), named(ecap::ModuleKind::kKernel, "fault", 0), 100);
    const uint32_t script =
        named(ecap::ModuleKind::kInterpreted, "script", ecap::pb::Frames::INTERPRETER_ENTRY);
    const uint32_t loop =
        capture_.frame(module_, find("yes"), {}, ecap::pb::Frames::INTERPRETER_LOOP);
    capture_.sample(capture_.node(0, loop), 0, 4);
    *capture_.chunk().mutable_samples()->mutable_interpreter_stack_delta()->rbegin() += script;
    EXPECT_THAT(counts().entries, ElementsAre(Pair("no", 1), Pair("yes", 200)));
    EXPECT_THAT(sandbox_.must("ereport folded -s app"), HasSubstr("yes;script 4"));
}

TEST_F(Pgo, KeepsCountsWithin32Bits) {
    build();
    sample_evenly("yes", 2'000'000'000);
    sample_evenly("no", 500'000'000);
    EXPECT_THAT(counts().entries, ElementsAre(Pair("no", 1 << 26), Pair("yes", 1 << 28)));
}

TEST_F(Pgo, FiltersAndMergesAsOtherReportsDo) {
    build();
    sample_evenly("yes");
    capture_.as({.pid = 200, .comm = "other"});
    sample_evenly("no");
    EXPECT_THAT(counts("--binary app --comm other").entries, ElementsAre(Pair("no", 100)));
    EXPECT_THAT(counts("--binary app --focus yes").entries, ElementsAre(Pair("yes", 100)));
    expect_error("--binary app --comm nobody", "no sample of cpu ended in the code of app");
    expect_error("--binary app -e waits", "holds no");

    // The same time in `quick` as in `yes`, per instruction, at four times the rate.
    SyntheticCapture first = std::exchange(capture_, SyntheticCapture(400));
    sandbox_.write("first.ecap", first.bytes());
    build();
    sample_evenly("quick", 4);
    const Counts merged = counts("--binary app first.ecap profile.ecap");
    EXPECT_EQ(merged.entries.at("quick"), merged.entries.at("yes"));
}

TEST_F(Pgo, ReadsSeparateDebugFiles) {
    build();
    sample_evenly("choose_twice");
    const Outcome whole = pgo();
    EXPECT_THAT(whole.err, AllOf(HasSubstr("rests on only"), Not(HasSubstr("discriminators"))));
    sandbox_.must("mkdir debug; llvm-objcopy-19 --only-keep-debug app debug/x; llvm-strip-19 app");
    expect_error("--binary app", "app has no debug information");
    expect_error("--binary debug/x", "is a debug file, which has no code");
    EXPECT_THAT(whole.out, HasSubstr("choose:"));
    EXPECT_EQ(pgo("--binary app -s debug").out, whole.out);
}

TEST_F(Pgo, ReadsSplitDwarf) {
    sandbox_.must("clang -O2 -g -gsplit-dwarf -fdebug-info-for-profiling -c " + kChoices);
    build("clang choices.o");
    sample_evenly("choose_twice");
    EXPECT_THAT(counts().lines, Contains(Key(ContainsRegex(R"(:1\.[0-9]+ choose:1\.)"))));
    sandbox_.must("rm choices.dwo");
    expect_error("--binary app", "choices.dwo, which is absent");
}

TEST_F(Pgo, RefusesAnotherBinary) {
    build();
    sample_evenly("yes");
    sandbox_.must("mkdir new; clang -g " + kChoices +
                  "-o new/app; cp new/app tool; head -c 2000 app >cut");
    expect_error("--binary new/app",
                 "new/app is not the build that was recorded.*4141414141414141");
    expect_error("--binary tool", "tool \\(build-id [0-9a-f]+\\) is not in the capture");
    expect_error("--binary cut", "cut is damaged");
    expect_error("--binary absent", "cannot read absent");
    expect_error("--binary profile.ecap", "is not a linked little-endian ELF file");
    expect_error("", "--binary is required", 2);
    expect_error("--binary app --no-native", "native code", 2);
}

TEST_F(Pgo, NamesTheFlagThatABuildLacks) {
    build("clang -g " + kChoices);
    sample_evenly("choose_twice");
    const Outcome outcome = pgo();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err,
                AllOf(HasSubstr("has no discriminators"), HasSubstr("-fdebug-info-for-profiling")));
}

TEST_F(Pgo, RefusesLineTablesWithoutTheStartsOfFunctions) {
    build("clang -gline-tables-only " + kChoices);
    sample_evenly("choose_twice");
    expect_error("--binary app", "where its sampled functions start.*-fdebug-info-for-profiling");
}

TEST_F(Pgo, RefusesOtherKindsOfDiscriminators) {
    build("clang -g -fpseudo-probe-for-profiling " + kChoices);
    sample_evenly("yes");
    expect_error("--binary app", "built with -fpseudo-probe-for-profiling");
    build("clang -mllvm -enable-fs-discriminator " + kFlags + kChoices);
    expect_error("--binary app", "built with -enable-fs-discriminator");
}

TEST_F(Pgo, LeavesOutTheDiscriminatorsOfGcc) {
    build("gcc -g " + kChoices);
    sample_evenly("choose_twice");
    const Outcome outcome = pgo();
    EXPECT_THAT(outcome.err, HasSubstr("was built by gcc"));
    EXPECT_THAT(Counts(outcome.out).lines, AllOf(Not(IsEmpty()), Each(Key(Not(HasSubstr("."))))));
}

TEST_F(Pgo, TellsOfSamplesThatItLeavesOut) {
    sandbox_.write("more.c", "int bare(int x) { return x + 1; }");
    sandbox_.write("odd.c", "int odd(int x) __asm__(\"1 odd\"); int odd(int x) { return x + 2; }");
    sandbox_.must("clang -O2 -c more.c");
    build("clang more.o odd.c " + kFlags + kChoices);
    capture_.sample(stack({find("bare")}), 0, 20);
    capture_.sample(stack({find("1 odd")}), 0, 10);
    capture_.sample(stack({find("yes")}), 0, 70);
    const Outcome outcome = pgo();
    EXPECT_THAT(outcome.err, HasSubstr("left out 30 of the 100 samples"));
    EXPECT_THAT(Counts(outcome.out).entries, ElementsAre(Key("yes")));
}

// From a recording to a rebuilt program. The parameter ends the compiler's name.
class PgoByClang : public RecorderTest, public ::testing::WithParamInterface<std::string> {
protected:
    // The weights that clang gave the calls of yes() and no(), by "yes1" and the like.
    std::map<std::string, uint64_t> weights_of_calls() const {
        const std::string code = sandbox_.read("app.ll");
        const std::regex call(R"(call .*@(yes|no)\(i32 (?:noundef )?([12])\).*!prof (![0-9]+))");
        std::map<std::string, uint64_t> weights;
        for (const std::string& row : split(code, '\n')) {
            if (std::smatch found; std::regex_search(row, found, call)) {
                const std::string start = "\n" + found[3].str() + " = !{!\"branch_weights\", i32 ";
                weights[found[1].str() + found[2].str()] =
                    std::stoull(code.substr(code.find(start) + start.size()));
            }
        }
        return weights;
    }
};

TEST_P(PgoByClang, WeighsEachArmOfOneLineInEachOfItsContexts) {
    const std::string clang = GetParam() == "default" ? "clang" : "clang-" + GetParam();
    REQUIRE(has_program(clang), clang);
    must(clang + " -O2 " + kFlags + kChoices + "-o app");
    const std::string rebuild =
        clang + " -O2 -Werror -gline-tables-only -fprofile-sample-use=app.prof -S -emit-llvm " +
        "'-Rpass=sample-profile|pgo-icall-prom' -o app.ll " + kChoices;
    for (const auto& [argument, first, second] :
         {std::tuple("", "yes1", "no2"), std::tuple("swapped", "no1", "yes2")}) {
        must(std::string("erecord -q -F 999 -- ./app ") + argument +
             "\nereport pgo --binary app -o app.prof");
        const Outcome rebuilt = run(rebuild);
        ASSERT_EQ(rebuilt.status, 0) << rebuilt;
        EXPECT_THAT(rebuilt.err,
                    HasSubstr("'choose' inlined into 'choose_twice' to match profiling"));
        EXPECT_THAT(rebuilt.err, HasSubstr("Promote indirect call to quick"));
        // A call that never ran gets no weight.
        EXPECT_THAT(weights_of_calls(),
                    UnorderedElementsAre(Pair(first, Gt(10)), Pair(second, Gt(10))))
            << sandbox_.read("app.prof");
    }
}

FOR_EACH(PgoByClang, "default", "22");

}  // namespace
}  // namespace test
