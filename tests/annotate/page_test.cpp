#include "tests/annotate/annotate_test.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;
using ::testing::Not;

class AnnotatePage : public Annotate {
protected:
    // What the Python in `steps` prints; tests/report/browser.py has the methods of `page`.
    std::string browse(const std::string& flags, const std::string& steps) const {
        write("steps.py", steps);
        return must(
            "ereport html -o x.html " + flags +
            "\n/usr/bin/python3 \"$SRC/tests/report/browser.py\" chromium x.html < steps.py");
    }
};

TEST_F(AnnotatePage, HoldsSourceAndInstructionsOnlyOnRequest) {
    prepare();
    const auto source = HasSubstr("the direct call");
    const auto instructions = HasSubstr("clock@plt");
    EXPECT_THAT(must("ereport html"), AllOf(Not(source), Not(instructions)));
    EXPECT_THAT(must("ereport html --asm"), AllOf(Not(source), instructions));
    EXPECT_THAT(must("ereport html --with-source"), AllOf(source, Not(instructions)));
}

TEST_F(AnnotatePage, ShowsAFunctionsCodeInItsDetails) {
    REQUIRE(has_program("chromium"), "chromium");
    prepare();
    must("sed -i 's|the division|</script><b>|' src/mix.h");
    EXPECT_THAT(
        browse("--with-source --asm", R"py(
def sampled(table):
    print(*(row for row in page.texts(f"#{table} tbody tr") if "%" in row.split()[0]), sep="\n")
page.show("#source td.flag")
page.click("#callers tbody tr")
page.show("#lines td:first-child")
sampled("source")
sampled("instructions")
folded = len(page.texts("#instructions tr"))
page.click("#more-instructions")
print(len(page.texts("#instructions tr")) > folded, page.texts("#more-instructions"))
)py"),
        MatchesRegex("This file is not the file that was compiled[^\n]*\n"
                     "60.0% \\| 30.0% \\| 10.0%\n"
                     "60.0% 10.0% 25 sum [^\n]*\n"
                     "50.0% 50.0% ↳ x = [^\n]*// </script><b> mix, mix.h:4 \\(may be wrong\\)\n"
                     "30.0% 31 helper[^\n]*\n"
                     "10.0% 32 pointer[^\n]*\n"
                     "([15]0.0% [15]0.0% [^\n]*\n){2}"
                     "30.0% [^\n]*<helper>\n"
                     "10.0% [^\n]*sampled: helper\n"
                     "True \\[\\]\n"));
}

TEST_F(AnnotatePage, SharesFollowThePagesChoices) {
    REQUIRE(has_program("chromium"), "chromium");
    write("two.c", "first();\nsecond();\n");
    SyntheticCapture capture;
    const uint32_t module = capture.module(capture.program);
    for (const uint32_t line : {1, 2}) {
        capture.as({.tid = 100 + line, .thread = line == 1 ? "ann" : "bob"});
        capture.sample(capture.node(0, capture.frame(module, line, {{"run", "two.c", line}})), 0,
                       line * line);
    }
    write("profile.ecap", capture.bytes());
    EXPECT_EQ(browse("--source .", R"py(
page.show("#source tr:has(.line)")
page.open("x.html", "#thread=ann+(101)")
page.show("#source tr:has(.line)")
)py"),
              "20.0% 20.0% 1 first(); | 80.0% 80.0% 2 second();\n"
              "100.0% 100.0% 1 first(); | 2 second();\n");
}

}  // namespace
}  // namespace test
