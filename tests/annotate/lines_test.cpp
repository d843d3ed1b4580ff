#include "tests/annotate/annotate_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

TEST_F(Annotate, EachLineHasItsShareAndInlinedCodeIsUnderItsCall) {
    prepare();
    EXPECT_THAT(words("ereport annotate work"), EndsWith(R"(work hot
total 100.0%, self 10.0%. Shares below are of its 100 samples (1.00 s).

TOTAL SELF src/hot.c has the checksum of the file that was compiled
22 __attribute__((noinline)) unsigned long work(unsigned long rounds) {
23 unsigned long sum = 1;
24 for (unsigned long i = 0; i < rounds; ++i) {
60.0% 10.0% 25 sum += mix(sum + i); // the inlined call
50.0% 50.0% ↳ x = x * x % 1000003; // the division mix, mix.h:4
26 }
27 if (sum == 42) {
28 complain();
29 sink = sum * clock();
30 }
30.0% 31 helper(3 * rounds); // the direct call
10.0% 32 pointer(rounds); // the call through a pointer
33 __atomic_fetch_add(&sink, 1, __ATOMIC_SEQ_CST);
34 return sum + clock();
35 }
)"));
    const std::string rows =
        "[.functions[0].lines[] | select(.total > 0) | [.line, .self, .total]]";
    EXPECT_EQ(json("work --no-inline", rows), "[[25,60,60],[31,0,30],[32,0,10]]\n");
    EXPECT_EQ(json("work --ignore mix", rows), "[[25,10,10],[31,0,30],[32,0,10]]\n");
}

TEST_F(Annotate, AFunctionThatIsOnlyInlinedHasItsOwnLinesAndInstructions) {
    prepare();
    const std::string text = words("ereport annotate mix --asm");
    EXPECT_THAT(text, HasSubstr("100.0% 100.0% 4 x = x * x % 1000003;"));
    EXPECT_THAT(text, AllOf(HasSubstr("Inlined into work\n"), Not(HasSubstr("helper"))));
    EXPECT_EQ(json("mix --asm",
                   ".functions[0].instructions | "
                   "[(map(.self) | add), (map(.lines[0].function) | unique)]"),
              "[50,[\"mix\"]]\n");
}

TEST_F(Annotate, InterpretedCodeHasSourceAloneAndRecursionCountsOnce) {
    write("job.py",
          "import os\n\ndef walk(n):\n\tif n:\n\t\twalk(n - 1)\n\tspin()\n\treturn\n\nwalk(2)\n");
    SyntheticCapture capture;
    capture.origin.set_start_unix_ns(std::stoull(must("date +%s%N")));
    const uint32_t module =
        capture.module({.kind = ecap::ModuleKind::kInterpreted, .path = "[script]"});
    const auto node = [&](uint32_t parent, uint32_t line) {
        return capture.node(parent, capture.frame(module, line, {{"walk", path("job.py"), line}}));
    };
    capture.sample(node(node(node(0, 5), 5), 6), 0, 3);
    capture.sample(node(0, 6));
    write("profile.ecap", capture.bytes());
    EXPECT_THAT(words("ereport annotate walk --asm 2>err"),
                HasSubstr("4 if n:\n75.0% 5 walk(n - 1)\n100.0% 100.0% 6 spin()\n7 return\n"));
    EXPECT_THAT(read("err"), HasSubstr("no instructions for code that a runtime interprets"));
}

TEST_F(Annotate, ATerminalFoldsLongRunsWithoutSamples) {
    must("seq -f '    // remark %g' 40 > remarks && sed -i '26r remarks' src/hot.c");
    prepare();
    const auto on_terminal = [&](const std::string& flags) {
        return must("script -qec 'ereport annotate work " + flags + "' /dev/null");
    };
    EXPECT_THAT(on_terminal(""),
                AllOf(HasSubstr("33 rows without samples"), HasSubstr("remark 5\r"),
                      Not(HasSubstr("remark 6\r")), HasSubstr("--full shows all")));
    EXPECT_THAT(on_terminal("--full"), HasSubstr("remark 20"));
    EXPECT_THAT(must("ereport annotate work"), HasSubstr("remark 20"));
}

class AnnotateNames : public Annotate {
protected:
    void SetUp() override {
        SyntheticCapture capture;
        const uint32_t module = capture.module(capture.program);
        const std::pair<std::string, uint32_t> functions[] = {
            {"parse", 30},
            {"Json::parse", 20},
            {"Cart<int>::total", 10},
            {"a::run", 3},
            {"Cart<int>::total(int)::{lambda(int)#1}::operator()", 2},
            {"b::run", 4},
            {"shop.(*Till).Ring", 1}};
        for (const auto& [name, samples] : functions) {
            capture.sample(capture.node(0, capture.frame(module, samples, {{name}})), 0, samples);
        }
        capture.program = {.path = "/opt/libtwin.so.1", .identity = {"twin"}};
        write("profile.ecap", capture.add("parse", 40).bytes());
    }
    std::string chosen(const std::string& arguments) const {
        return json(arguments, R"([.functions[] | .name, .total])");
    }
};

TEST_F(AnnotateNames, TheExactNameComesFirstAndEachModuleHasItsOwnListing) {
    EXPECT_EQ(chosen("parse"), "[\"parse\",40,\"parse\",30]\n");
    EXPECT_EQ(chosen("parse --module libtwin"), "[\"parse\",40]\n");
    EXPECT_EQ(chosen("parse.isra.0.cold --module libtwin.so.1"), "[\"parse\",40]\n");
    EXPECT_EQ(chosen("Json::parse"), "[\"Json::parse\",20]\n");
}

TEST_F(AnnotateNames, ScopesAndTemplateArgumentsMayBeLeftOut) {
    for (const char* name : {"total", "Cart::total", "'Cart<int>::total'", "' total '"}) {
        EXPECT_EQ(chosen(name), "[\"Cart<int>::total\",10]\n");
    }
    EXPECT_THAT(chosen("'operator()'"), EndsWith("::operator()\",2]\n"));
    EXPECT_EQ(chosen("Ring"), "[\"shop.(*Till).Ring\",1]\n");
}

TEST_F(AnnotateNames, AmbiguousAndUnknownNamesListCandidates) {
    const auto error = [&](const std::string& arguments, int status = 1) {
        const Outcome outcome = run("ereport annotate " + arguments);
        EXPECT_EQ(outcome.status, status) << outcome;
        EXPECT_EQ(outcome.out, "");
        return outcome.err;
    };
    EXPECT_THAT(error("run"), HasSubstr("name one of 'b::run' (3.6%), 'a::run' (2.7%)\n"));
    EXPECT_THAT(error("totle"), HasSubstr("similar are 'Cart<int>::total' (9.1%)\n"));
    EXPECT_THAT(error("nothing_like_it"), HasSubstr("the hottest are 'parse' (36.4%)"));
    EXPECT_THAT(error("parse --module libc"), HasSubstr("'parse' in libtwin.so.1"));
    EXPECT_THAT(error("profile.ecap", 2), HasSubstr("a function's name must come first"));
    EXPECT_THAT(error("parse --source-map a", 2), HasSubstr("is not OLD=NEW"));
    EXPECT_THAT(error("parse --source absent", 2), HasSubstr("is not a folder"));
}

}  // namespace
}  // namespace test
