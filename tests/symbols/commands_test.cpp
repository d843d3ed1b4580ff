#include <fmt/format.h>

#include "tests/symbols/made_capture.h"

namespace test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

using Store = WithCapture;

TEST_F(Store, ServesEveryLaterReport) {
    prepare();
    const Outcome lacking = run("ereport symbols missing --strict");
    EXPECT_EQ(lacking.status, 3);
    EXPECT_THAT(lacking.out, ContainsRegex("5 +5 +missing +" + id_ + " +/.*/app"));
    EXPECT_THAT(lacking.err, HasSubstr("ereport symbols add"));

    EXPECT_EQ(must("ereport symbols add build"), "added " + id_ + " build/app\n");
    EXPECT_EQ(must("ereport symbols add build"), "known " + id_ + " build/app\n");
    EXPECT_EQ(must("rm -r build && ereport folded"), kFolded);
    EXPECT_EQ(must("ereport symbols missing --strict"), "");
    EXPECT_THAT(must("ereport symbols list"), ContainsRegex(id_ + " +dwarf .*/build/app"));
}

TEST_F(Store, WritesItsTablesAsJson) {
    prepare();
    const auto pick = [&](const std::string& action, const std::string& values) {
        return must(
            fmt::format("ereport symbols {} --json | python3 -c 'import json, sys\n"
                        "[rows] = json.load(sys.stdin).values()\n"
                        "for row in rows: print(*map(row.get, sys.argv[1:]))' {}",
                        action, values));
    };
    EXPECT_EQ(pick("list", "id"), "");
    EXPECT_THAT(pick("missing", "id build_id samples samples_on_stack symbols path fix"),
                HasSubstr(fmt::format("{0} {0} 5 5 missing {1} ereport symbols add", id_,
                                      sandbox_.path("app").string())));
    const std::string bytes = must("ereport symbols add build >&2; stat --printf %s build/app");
    for (const char* action : {"list", "prune --all --dry-run"}) {
        EXPECT_EQ(
            pick(action, "id symbols bytes days_unused added_from"),
            fmt::format("{} dwarf {} 0 {}\n", id_, bytes, sandbox_.path("build/app").string()));
    }
    EXPECT_EQ(pick("missing", "id"), "");
}

TEST_F(Store, NeverTradesDwarfForAStrippedCopy) {
    prepare();
    must(
        "ereport symbols add build && strip build/app && ereport symbols add build && rm -r build");
    EXPECT_EQ(must("ereport folded"), kFolded);
}

TEST_F(Store, TakesLinkedFilesAlong) {
    prepare("-Wl,--build-id=none");
    must(R"(cd build && cp app twin && dwz -m shared.debug app twin
            objcopy --only-keep-debug app app.debug
            objcopy --strip-all --add-gnu-debuglink=app.debug app)");
    const Outcome alone = run("ereport symbols add build/app.debug");
    EXPECT_EQ(alone.status, 1);
    EXPECT_THAT(alone.err, HasSubstr("together with the stripped binary"));
    EXPECT_EQ(must("ereport symbols add build/app >&2 && rm -r build && ereport folded"), kFolded);
}

TEST_F(Store, PrunesWhatWasUnusedLongest) {
    prepare();
    must(R"(gcc -g -DEXIT_BASE=3 $P/chain.c -o build/other && ereport symbols add build
            touch -d '100 days ago' .data/ereport/symbols/* && ereport folded)");
    const auto count = [&](const std::string& options) {
        return must("ereport symbols prune " + options +
                    " >&2 && ls .data/ereport/symbols | wc -l");
    };
    EXPECT_EQ(count("--all --dry-run"), "2\n");
    EXPECT_EQ(count("--unused-days 101"), "2\n");
    EXPECT_EQ(count("--max-size 1G"), "2\n");
    EXPECT_EQ(count(""), "1\n");
    EXPECT_EQ(must("ereport folded"), kFolded);
    EXPECT_EQ(count("--max-size 1k"), "0\n");
}

TEST_F(Store, ExplainsWrongUse) {
    for (const std::string arguments :
         {"", "lsit", "add", "prune --unused-days x", "prune --max-size x"}) {
        const Outcome outcome = run("ereport symbols " + arguments);
        EXPECT_EQ(outcome.status, 2) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("hint: "));
    }
    EXPECT_EQ(run("ereport symbols add absent").status, 1);
    EXPECT_EQ(run("mkdir empty && ereport symbols add empty").status, 1);
    EXPECT_THAT(must("ereport symbols --help"), HasSubstr("ereport symbols add"));
}

using Symbolize = WithCapture;

TEST_F(Symbolize, PrintsOneJsonLinePerAddress) {
    prepare("-ffile-prefix-map=$P='a\"b'");
    EXPECT_EQ(must("ereport symbolize -e build/app --json --no-inline " + address_ + " 0"),
              R"({"address": ")" + address_ +
                  R"(", "frames": [{"function": "physical", "mangled": "physical", "file": ")" +
                  sandbox_.path(R"(a\"b/chain.c)").string() + R"(", "line": 11}]}
{"address": "0x0", "frames": []}
)");
}

TEST_F(Symbolize, ReadsAddressesAsPeopleSaveThem) {
    prepare();
    const std::string once = must("ereport symbolize -e build/app " + address_);
    EXPECT_THAT(once,
                ContainsRegex("^" + address_ + " inner at .*inner.h:6\n  inlined into middle"));
    sandbox_.write("list", fmt::format("\xef\xbb\xbf{0}\r\n\r\n  0X00{1}\t\n{1}", address_,
                                       address_.substr(2)));
    EXPECT_EQ(must("ereport symbolize -e build/app <list"), once + once + once);
}

TEST_F(Symbolize, AnswersBeforeItsInputEnds) {
    prepare();
    EXPECT_THAT(must("coproc ereport symbolize -e build/app\necho " + address_ +
                     " >&${COPROC[1]}\nread -t 60 -r line <&${COPROC[0]}\necho \"$line\""),
                HasSubstr("inner.h:6"));
}

TEST_F(Symbolize, FindsTheDebugFileOfAStrippedBinary) {
    prepare();
    const Outcome alone = run("strip build/app -o bare && ereport symbolize -e bare " + address_);
    EXPECT_THAT(alone.out, HasSubstr(" bare+0x"));
    EXPECT_THAT(alone.err, HasSubstr("no debug file was found"));
    EXPECT_THAT(must("ereport symbolize -e bare -s build " + address_), HasSubstr("inner.h:6"));
}

TEST_F(Symbolize, ExplainsBadInput) {
    prepare();
    EXPECT_EQ(run("ereport symbolize 0x1").status, 2);
    EXPECT_EQ(run("ereport symbolize -e build/app main").status, 2);
    EXPECT_THAT(run("ereport symbolize -e absent 1").err, HasSubstr("No such file"));
    EXPECT_THAT(run("ereport symbolize -e profile.ecap 1").err, HasSubstr("is not a linked"));
    const Outcome outcome = run("printf '0\\nmain\\n' | ereport symbolize -e build/app");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "0x0 app+0x0\n");
    EXPECT_THAT(outcome.err, HasSubstr("'main' is not an address"));
}

}  // namespace
}  // namespace test
