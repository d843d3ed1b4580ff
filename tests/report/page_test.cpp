#include "tests/report/page_test.h"

namespace test {
namespace {

INSTANTIATE_TEST_SUITE_P(, PageInEachBrowser, ::testing::Values("chromium", "firefox"),
                         [](const auto& browser) { return browser.param; });

TEST_F(Page, OpensOfflineWithOriginLossesColoursAndTable) {
    SyntheticCapture capture = shop().lose("ring_full", 4, "raise the ring");
    capture.add_interpreted("loop*", "Run*");
    capture.program = {.path = "/nonexistent/libfoo.so", .identity = {"foo"}};
    save(capture.add("0x10", 24));
    EXPECT_THAT(browse(R"py(
page.show("#title")
page.show("#notices li")
page.show("#functions tbody tr", 2)
print(*(page.colour_at(*place) for place in [(0.1, 2), (0.02, 5), (0.4, 5), (0.995, 3)]))
print(sum(event["method"] == "Network.requestWillBeSent" for event in page.browser.events))
page.browser.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
page.wait_until("document.documentElement.dataset.theme === 'dark'")
background = "getComputedStyle(document.body).backgroundColor"
print(page.evaluate(background))
page.press("t")
print(page.evaluate(background))
)py"),
                ::testing::MatchesRegex(
                    "command app on box, 3.00 s at 100 Hz\n"
                    "lost 4 of 129 samples .* ring_full raise the ring \\| "
                    "no symbols for /nonexistent/libfoo.so, which holds 24 samples.*\n"
                    "36.0% 450 ms 44.0% 550 ms parse app \\| 20.0% 250 ms 20.0% 250 ms walk app\n"
                    "orange teal blue green\n"
                    "1\n"
                    "rgb\\(19, 22, 27\\)\nrgb\\(244, 245, 247\\)\n"));
}

TEST_F(Page, ZoomAndInversionChangeTheFlameGraph) {
    save(shop());
    EXPECT_EQ(browse(R"py(
def row(depth):
    print(*(page.frame_at(across, depth) for across in (0.1, 0.5, 0.7, 0.9)))
row(1)
row(4)
page.click_frame(0.5, 4)
row(4)
page.frame_at(0.9, 5)
page.show("#status b, #status span, #chosen")
page.click_frame(0.5, 0)
row(4)
page.click("#invert")
row(1)
print(page.frame_at(0.1, 2), page.frame_at(0.4, 2))
)py"),
              "server server server client\n"
              "parse reply walk all\n"
              "reply reply reply reply\n"
              "sys_write | [kernel] · kernel · 200 ms · 20.0% of all · 100.0% of the zoomed frame "
              "| reply\n"
              "parse reply walk all\n"
              "parse walk walk sys_write\n"
              "serve main\n");
}

TEST_F(Page, SearchTimeAndThreadsNarrowTheRest) {
    save(shop());
    EXPECT_EQ(browse(R"py(
def state():
    page.show("#selection, #matched, #functions td:nth-child(5)")
page.click("#search")
page.press(*"walk|^pe")
state()
print(page.colour_at(0.7, 4), page.colour_at(0.1, 4))
page.drag("#timeline", 0.9, 0.5)
state()
page.press("Escape")
page.click("#timeline", 0.1)
state()
print(page.frame_at(0.95, 4))
page.click("#reset")
page.choose("[name=process]", "server")
page.show("[name=thread] option")
page.choose("[name=thread]", "worker")
state()
page.click("#search")
page.press("(")
page.show("#matched")
)py"),
              "35.0% matched (350 ms) | 100 samples · 1.00 s of CPU | walk | peek\n"
              "magenta grey\n"
              "41.7% matched (250 ms) | 1 s to 3 s · 60 samples · 600 ms of CPU | walk\n"
              " | 0 s to 1 s · 40 samples · 400 ms of CPU | parse | peek | main | serve\n"
              "parse\n"
              "All threads | server (10) · 70.6% | worker (11) · 29.4%\n"
              " | 25 samples · 250 ms of CPU | walk | start\n"
              "0.0% matched (0 ms)\n");
}

TEST_F(Page, TheTimelineShowsOnlyTheChosenTimeAndSpreadsAWaitOverIt) {
    SyntheticCapture capture;
    capture.origin.set_has_timeline(true);
    capture.chunk().add_warnings("Python frames need BPF");
    capture.wait("nap", 1, 800'000'000, 0).chunk().mutable_waits()->add_time_ns_delta(900'000'000);
    save(capture);
    EXPECT_EQ(browse(R"py(
page.show("#notices li, #selection")
page.drag("#timeline", 0.01, 0.49)
page.show("#selection")
)py",
                     "html --off-cpu --from 50ms --to 250ms"),
              "erecord: Python frames need BPF | 1 wait · 150 ms off the CPU\n"
              "0.05 s to 0.15 s · 1 wait · 50 ms off the CPU\n");
}

TEST_F(Page, AWholeNameIsNoExpression) {
    save(shop().add("deep", 25, ecap::pb::TRUNCATED));
    EXPECT_EQ(browse(R"py(
page.press("/", *"[truncated]")
page.show("#matched")
)py"),
              "20.0% matched (250 ms)\n");
}

TEST_F(Page, TheKeyboardReachesEverything) {
    save(shop());
    EXPECT_EQ(browse(R"py(
def tab_to(selector):
    for _ in range(40):
        if page.evaluate(f"document.activeElement.matches('{selector}')"):
            return
        page.press("Tab")
    raise RuntimeError(selector)
page.press("/", *"pars")
page.show("#matched")
page.press("Escape")
tab_to("#timeline")
page.press("ArrowRight")
page.press("ArrowRight", shift=True)
page.show("#selection")
page.press("Escape")
tab_to("#flame-scroller")
page.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter")
page.show("#status b, #chosen")
tab_to("th:nth-child(5) button")
page.press("Enter")
page.show("#functions td:nth-child(5)", 3)
tab_to("#functions tr")
page.press("ArrowDown", "Enter")
page.show("#chosen, #details tbody tr")
)py"),
              "55.0% matched (550 ms)\n"
              "0 s to 2 s · 85 samples · 850 ms of CPU\n"
              "start | start\n"
              "main | parse | peek\n"
              "parse | 40.0% 400 ms serve | 15.0% 150 ms main | 10.0% 100 ms peek | "
              "45.0% 45.0% /src/app.c:20 | 10.0% 0.0% /src/app.c:21\n");
}

TEST_F(Page, MarkupInNamesStaysText) {
    const std::string name = "</script><b>";
    SyntheticCapture capture;
    capture.origin.set_host_name("<!--<script>");
    capture.lose(name, 1, name).label(name, name).as({1, name, 2, name});
    const uint32_t module = capture.module(capture.program);
    capture.sample(capture.node(0, capture.frame(module, 1, {{name + "<i a=\"\\\">"}})));
    save(capture);
    EXPECT_EQ(browse(R"py(
page.show("#title, [name=process] option, [name=thread] option, #functions td:nth-child(5)")
print(page.frame_at(0.5, 1), page.evaluate("document.querySelectorAll('b, script').length"))
)py"),
              "command app on <!--<script>, 1.00 s at 100 Hz | All processes | </script><b> (1) · "
              "100.0% | "
              "All threads | </script><b> (2) · 100.0% | </script><b><i a=\"\\\">\n"
              "</script><b> 3\n");
}

TEST_F(Page, HostsRatesAndWaitsAreKept) {
    save(shop().wait("main;nap", 2, 3'000'000'000, 0), "a.ecap");
    SyntheticCapture other(1000, 2);
    other.origin.set_host_name("spare");
    save(other.add("main;idle", 3000), "b.ecap");
    save(SyntheticCapture(), "empty.ecap");
    must("ereport html empty.ecap -o empty.html");
    EXPECT_EQ(browse(R"py(
page.show("[name=host] option")
page.choose("[name=host]", "box")
page.show("#selection")
page.choose("#event", "Off")
page.show("#selection, #chosen")
page.open("empty.html")
page.show("#selection")
)py",
                     "html a.ecap b.ecap"),
              "All hosts | spare · 75.0% | box · 25.0%\n"
              "100 samples · 1.00 s of CPU\n"
              "2 waits · 3.00 s off the CPU | nap\n"
              "0 samples · 0 ms of CPU\n");
}

TEST_F(Page, ADiffIsColouredByWhatChanged) {
    save(SyntheticCapture()
             .add("main;slower", 1000)
             .add("main;steady", 2000)
             .add("main;gone", 150)
             .add("main;faster", 1000),
         "a.ecap");
    SyntheticCapture after(1000, 2);
    after.program = {.path = "/nonexistent/app2", .identity = {"rebuilt"}};
    save(after.add("main;slower", 15000).add("main;steady", 20900).add("main;faster", 6000),
         "b.ecap");
    EXPECT_EQ(browse(R"py(
print(*(f"{page.frame_at(x, 2)}:{page.colour_at(x, 2)}" for x in (0.2, 0.7, 0.95)))
page.show("#functions td:nth-child(1), #functions td:nth-child(5)", 8)
page.choose("#side", "Widths: before")
print(page.frame_at(0.99, 2))
)py",
                     "diff a.ecap b.ecap"),
              "steady:grey slower:red faster:blue\n"
              "+5.00 s | slower | -4.00 s | faster | -1.50 s | gone | ~ +900 ms | steady\n"
              "gone\n");
}

TEST_F(Page, ADiffOfFoldersShowsMeansAndJudgesByTheirSpread) {
    must("mkdir a b");
    for (const uint32_t run : {0, 1, 2, 3}) {
        save(SyntheticCapture().add("wild", 2000 + 2000 * run).add("calm", 1000 + run),
             "a/" + std::to_string(run));
    }
    for (const uint32_t run : {0, 1, 2}) {
        save(SyntheticCapture().add("wild", 5000 + 2000 * run).add("calm", 2001 + run),
             "b/" + std::to_string(run));
    }
    EXPECT_EQ(browse(R"py(
print(*(f"{page.frame_at(x, 1)}:{page.colour_at(x, 1)}" for x in (0.2, 0.95)))
page.show("#functions td:nth-child(1), #functions td:nth-child(5)", 4)
)py",
                     "diff a b"),
              "wild:grey calm:red\n+10.0 s | calm | ~ +20.0 s | wild\n");
}

TEST_F(Page, ADiffOpensInTheOrderThatSortAskedFor) {
    save(SyntheticCapture()
             .add("main;outer;left", 1000)
             .add("main;outer;right", 1000)
             .add("main;own", 3000),
         "a.ecap");
    save(SyntheticCapture(100, 2)
             .add("main;outer;left", 2000)
             .add("main;outer;right", 1900)
             .add("main;own", 1500),
         "b.ecap");
    must("ereport diff a.ecap b.ecap -o self.html");
    EXPECT_EQ(
        browse(R"py(
page.show("#functions thead tr, #functions tbody tr", 3)
page.click("#functions th:nth-child(4) button")
page.show("[aria-sort], #functions td.name", 2)
page.click("#reset")
page.show("[aria-sort], #functions td.name", 2)
page.open("self.html")
page.show("#functions thead tr, #functions tbody tr", 2)
)py",
               "diff --sort total a.ecap b.ecap"),
        "Δ Total Before After Δ Self Function Module | "
        "+19.0 s 20.0 s 39.0 s ~ +0 ms outer app | -15.0 s 30.0 s 15.0 s -15.0 s own app\n"
        "Δ Self | own\n"
        "Δ Total | outer\n"
        "Δ Self Before After Δ Total Function Module | -15.0 s 30.0 s 15.0 s -15.0 s own app\n");
}

TEST_F(Page, AnOperatorIsNoExpression) {
    SyntheticCapture capture;
    uint32_t count = 9;
    for (const char* name : {"Less::operator()", "operator new", "operator new[]",
                             "Row::operator[]", "Set::operator|", "Sum::operator+", "untruncate"}) {
        capture.add(name, count--);
    }
    save(capture);
    EXPECT_EQ(browse(R"py(
from urllib.parse import quote
for text in ["operator()", "less::operator()", "operator[]", "new[]", "operator|", "operator+",
             "operator()|untr", "[truncated]", "operator n.*w$"]:
    page.open("x.html", "#search=" + quote(text))
    page.show("#functions td.name")
)py"),
              "Less::operator()\nLess::operator()\nRow::operator[]\noperator new[]\n"
              "Set::operator|\nSum::operator+\nLess::operator() | untruncate\n\noperator new\n");
}

}  // namespace
}  // namespace test
