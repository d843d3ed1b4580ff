#include "tests/report/page_test.h"

namespace test {
namespace {

const std::string kMisfit = "Part of the link does not fit this page, and was left out: ";

// One capture of a fleet.
SyntheticCapture member(uint64_t id, const std::string& host, const std::string& env) {
    SyntheticCapture capture(100, id);
    capture.origin.set_host_name(host);
    capture.label("env", env).label("team", "shop");
    return capture;
}

TEST_P(PageInEachBrowser, TheWholeViewIsInTheUrlAndInHistory) {
    save(shop());
    EXPECT_EQ(browse(R"py(
def view():
    return [page.ask("#search", "e.value"), page.ask("#invert", "e.getAttribute('aria-pressed')"),
            page.ask("html", "e.dataset.theme"), page.frame_at(0.99, 1),
            *page.texts("select, #matched, #when, #selection, [aria-sort], #functions td.name, #chosen")]
views = [view()]
for step in [lambda: page.press("/", *"pars|repl"),
             lambda: page.click("#invert"),
             lambda: page.click_frame(0.1, 1),
             lambda: page.drag("#timeline", 0.1, 0.5),
             lambda: page.choose("[name=thread]", "server"),
             lambda: page.click("#functions th.name button"),
             lambda: page.click("#functions tbody tr:last-child"),
             lambda: page.choose("#zone", "UTC"),
             lambda: page.click("#theme")]:
    step()
    assert view() not in views, view()
    views.append(view())
print(*views[-1], sep=" | ")
link = page.fragment()
page.reload()
assert view() == views[-1], view()
for expected in reversed(views[:-1]):
    page.go(-1)
    assert view() == expected, (view(), expected)
print(repr(page.fragment()))
for expected in views[1:]:
    page.go(1)
    assert view() == expected, (view(), expected)
page.open_afresh("x.html", link)
assert view() == views[-1], view()
page.open("x.html", "#search=walk")
page.show("#matched, #selection")
)py"),
              "pars|repl | true | dark | parse | 100.0% matched (600 ms) | All processes | "
              "server (10) · 70.6% | 2027-01-15 08:00:00 to 08:00:02 | UTC | "
              "0 s to 2 s · 60 samples · 600 ms of CPU | Function | parse | reply | reply\n"
              "''\n"
              "25.0% matched (250 ms) | 100 samples · 1.00 s of CPU\n");
}

TEST_P(PageInEachBrowser, ControlsAndDataAgreeAfterLeavingAndComingBack) {
    save(member(1, "a", "prod").add("main", 10).wait("nap", 2, 3'000'000'000, 0), "a.ecap");
    save(member(2, "b", "test").add("main", 30).wait("nap", 1, 1'000'000'000, 0), "b.ecap");
    write("other.html", "<!DOCTYPE html><title>Another page</title>");
    // Browsers restore only what a user has changed, hence the keys.
    EXPECT_EQ(browse(R"py(
def state():
    page.show("#event, [name='label.env'], #selection")
for control in "#event", "[name='label.env']":
    page.ask(control, "e.focus()")
    page.press("ArrowDown")
state()
page.go(-2)
state()
page.go(1)
state()
page.go(1)
page.open("other.html")
page.go(-1)
state()
page.reload()
state()
page.go(-2)
page.reload()
state()
)py",
                     "html a.ecap b.ecap"),
              "Off CPU | env=prod · 75.0% | 2 waits · 3.00 s off the CPU\n"
              "On CPU | Any env | 40 samples · 400 ms of CPU\n"
              "Off CPU | Any env | 3 waits · 4.00 s off the CPU\n"
              "Off CPU | env=prod · 75.0% | 2 waits · 3.00 s off the CPU\n"
              "Off CPU | env=prod · 75.0% | 2 waits · 3.00 s off the CPU\n"
              "On CPU | Any env | 40 samples · 400 ms of CPU\n");
}

TEST_F(Page, AGarbledOrStaleLinkGivesASaneView) {
    save(shop());
    // Its functions and threads have other ids, and it has no `reply`.
    save(SyntheticCapture()
             .as({7, "cron"})
             .add("tick", 5)
             .as({10, "server"})
             .add("main;serve;parse", 20),
         "later.ecap");
    must("ereport html later.ecap -o later.html");
    EXPECT_EQ(browse(R"py(
def state():
    print(page.fragment()[:40].split("zoom")[0], *page.texts("#misfits, #selection, #status b"), sep=" | ")
page.choose("[name=thread]", "server")
page.click_frame(0.9, 4)
page.hover("#title", 0.5)
state()
link = page.fragment()
page.open("later.html", link)
state()
process = link.split("zoom=")[1].split(".")[0]
for fragment in ["#%E0%A4%A&&==&__proto__=1&constructor", "#time=2-1e99&event=heap&sort=__proto__&side=before",
                 "#time=1.5-999999", "#time=7-9&thread=gone+(1)&label.x=y&more=lines*x&function=-1",
                 f"#zoom={process}*999999999999.%00"]:
    page.open_afresh("x.html", fragment)
    state()
page.open("x.html", "#search=<img src=x onerror=alert(1)>&label.<img>=1")
print(page.ask("#search", "e.value"), page.evaluate("document.images.length"), *page.texts("#misfits"))
)py"),
              "#thread=server+%2810%29& | 60 samples · 600 ms of CPU | reply\n"
              "#thread=server+%2810%29& | " +
                  kMisfit +
                  "zoom, function | 20 samples · 200 ms of CPU | serve\n"
                  " | 100 samples · 1.00 s of CPU | all\n"
                  " | " +
                  kMisfit +
                  "time, event, sort, side | 100 samples · 1.00 s of CPU | all\n"
                  "#time=1-3 | 1 s to 3 s · 60 samples · 600 ms of CPU | all\n"
                  " | " +
                  kMisfit +
                  "time, thread, label.x, more, function | 100 samples · 1.00 s of CPU | all\n"
                  "# | " +
                  kMisfit +
                  "zoom | 100 samples · 1.00 s of CPU | server\n"
                  "<img src=x onerror=alert(1)> 0 " +
                  kMisfit + "label.<img>\n");
}

TEST_F(Page, TheUrlCatchesUpAfterTheBrowserRefusedIt) {
    save(shop());
    EXPECT_EQ(browse(R"py(
page.evaluate("void (history.pushState = () => { throw new DOMException('too often', 'SecurityError'); })")
page.press("/", *"walk")
print(repr(page.fragment()), *page.texts("#matched"))
page.evaluate("delete history.pushState")
page.wait_until("location.hash === '#search=walk'")
page.go(-1)
print(repr(page.ask("#search", "e.value")))
)py"),
              "'' 25.0% matched (250 ms)\n''\n");
}

TEST_F(Page, ALabelThatCapturesShareCanBePickedAlone) {
    save(member(1, "a", "prod").add("main", 10), "a.ecap");
    save(member(2, "b", "prod").add("main", 30), "b.ecap");
    save(member(3, "b", "test").add("main", 60), "c.ecap");
    EXPECT_EQ(
        browse(R"py(
print("team=shop" in page.texts("#facts li"))
page.show("[name^=label] option")
page.choose("[name='label.env']", "env=prod")
page.show("[name=process] option, #selection")
page.choose("[name=host]", "b")
page.show("#facets select, #selection")
page.choose("[name='label.env']", "env=test")
page.choose("[name=host]", "a")
page.show("#facets select, #selection")
)py",
               "html a.ecap b.ecap c.ecap"),
        "True\n"
        "Any env | env=test · 60.0% | env=prod · 40.0%\n"
        "All processes | app (all) · 100.0% | app (100) on b · 75.0% | app (100) on a · 25.0% | "
        "40 samples · 400 ms of CPU\n"
        "b · 90.0% | env=prod · 33.3% | All processes | All threads | 30 samples · 300 ms of CPU\n"
        "a · 10.0% | Any env | All processes | All threads | 10 samples · 100 ms of CPU\n");
}

TEST_F(Page, APickOutlastsEventAndTimeAndResetUndoesEverything) {
    save(shop().wait("main;nap", 2, 3'000'000'000, 0));
    EXPECT_EQ(browse(R"py(
def state():
    page.show("#event, [name=thread], #selection, #nothing, [aria-sort], [aria-pressed=true]")
page.choose("[name=thread]", "worker")
page.choose("#event", "Off")
state()
page.choose("#event", "On")
state()
page.click("#timeline", 0.5)
page.show("[name=process] option, [name=thread] option")
page.click("#invert")
page.click("#functions th.name button")
page.choose("#event", "Off")
page.click("#reset")
state()
print(repr(page.fragment()), page.frame_at(0.1, 1))
)py"),
              "Off CPU | worker (11) · 0.0% | 0 waits · 0 ms off the CPU | "
              "Nothing was recorded for these choices. | Total\n"
              "On CPU | worker (11) · 25.0% | 25 samples · 250 ms of CPU | Self\n"
              "All processes | server (10) · 100.0% | client (20) · 0.0% | "
              "All threads | worker (11) · 55.6% | server (10) · 44.4% | client (20) · 0.0%\n"
              "On CPU | All threads | 100 samples · 1.00 s of CPU | Self\n"
              "'' server\n");
}

}  // namespace
}  // namespace test
