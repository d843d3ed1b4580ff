#include "tests/report/page_test.h"

namespace test {
namespace {

TEST_P(PageInEachBrowser, TheLeafOfADeepStackIsAKeyAway) {
    std::string stack = "main";
    for (int depth = 0; depth < 1500; ++depth) {
        stack += ";recurse";
    }
    save(
        SyntheticCapture().add("main;wide", 6000).add(stack + ";leaf", 4000).add("main;tiny;leaf"));
    EXPECT_EQ(browse(R"py(
def state(*more):
    first, last = page.ask("#flame-scroller", "[e.scrollTop / 18, (e.scrollTop + e.clientHeight) / 18]")
    print(*page.texts("#status b"), "top" if first == 0 else "leaf" if last >= 1504 else "between", *more)
page.ask("#flame-scroller", "e.focus()")
for keys in ["End"], ["ArrowUp"], ["PageUp", "PageUp"], ["Home"], ["PageDown", "PageDown"], ["Home"]:
    page.press(*keys)
    state()
page.press("/", *"leaf")
for shift in False, False, True:
    page.press("Enter", shift=shift)
    state(*page.texts("#matched"))
print(len(page.fragment()) < 100)
page.reload()
state()
page.click("#reset")
state()
page.ask("#flame-scroller", "e.scrollTop = 9000")
page.ask("#flame-scroller", "e.focus()")
page.press("ArrowDown")
state()
page.click("#reset")
state()
page.press("i", "/", *"main", "Enter", "Enter")
state(*page.texts("#matched"))
)py"),
              "leaf leaf\nrecurse leaf\nrecurse between\nall top\nrecurse between\nall top\n"
              "leaf leaf 40.0% matched (40.0 s) · 1 of 2\n"
              "leaf top 40.0% matched (40.0 s) · 2 of 2\n"
              "leaf leaf 40.0% matched (40.0 s) · 1 of 2\n"
              "True\nleaf leaf\nall top\nrecurse between\nall top\n"
              "main leaf 100.0% matched (100.0 s) · 2 of 3\n");
}

TEST_F(Page, TheFocusIsNeverLost) {
    save(shop());
    EXPECT_EQ(browse(R"py(
def focus():
    print(*page.texts("#chosen"), page.evaluate(
        "(e => e.id || e.closest('table').id + ':' + e.querySelector('.name').title)(document.activeElement)"))
page.ask("#callees tbody tr", "e.focus()")
page.press("Enter")
focus()
page.press("Enter")
focus()
page.press("End", "Enter")
focus()
page.go(-1)
focus()
page.ask("#functions tbody tr", "e.focus()")
page.press("End", "Enter")
focus()
page.press("Home", "ArrowDown", "i")
focus()
page.ask("#timeline", "e.focus()")
page.press("End")
page.press("ArrowLeft", shift=True)
page.show("#selection")
for button in "#all-time", "#reset":
    page.ask(button, "e.focus()")
    page.press("Enter")
    focus()
)py"),
              "peek callers:parse\nparse callers:serve\nmain callees:serve\nparse callees:peek\n"
              "reply functions:reply\nreply functions:walk\n"
              "1 s to 3 s · 60 samples · 600 ms of CPU\n"
              "reply timeline\nparse reset\n");
}

}  // namespace
}  // namespace test
