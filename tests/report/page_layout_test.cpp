#include <fmt/format.h>

#include "tests/report/page_test.h"

namespace test {
namespace {

// SyntheticCapture::add would take a `>` for inlining.
void add_function(SyntheticCapture& capture, const std::string& name, uint32_t count) {
    const uint32_t frame = capture.frame(capture.module(capture.program), count, {{name}});
    capture.sample(capture.node(0, frame), 0, count);
}

SyntheticCapture with_template_methods() {
    const std::string type =
        "acme::storage::replication::internal::Log<std::map<std::basic_string<char, "
        "std::char_traits<char> >, std::vector<acme::storage::replication::Entry> >, "
        "acme::storage::replication::internal::DefaultPolicy>::";
    SyntheticCapture capture;
    add_function(capture, type + "append", 103);
    add_function(capture, type + "truncate", 102);
    add_function(capture, type + "operator<<", 101);
    return capture;
}

TEST_P(PageInEachBrowser, WorksAtAnyWidth) {
    SyntheticCapture capture = with_template_methods();
    for (int id = 0; id < 60; ++id) {
        capture.add(fmt::format("main;work_{};leaf", id), 2).add(fmt::format("main;work_{}", id));
    }
    save(capture.next_second().next_second());
    EXPECT_EQ(browse(R"py(
for width in 320, 390, 920, 1100, 1400:
    page.resize(width, 700)
    page.click("#reset")
    assert page.box("#functions td.name")["width"] >= 150, width
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), width
    assert page.evaluate("[...document.querySelectorAll('td')].every(e => e.scrollWidth <= e.clientWidth)")
    print(*(name.split("::")[-1] for name in page.texts("#functions td.name")[1:4]), end=" ")
    page.click("#keys summary")
    assert page.is_in_sight("#keys dl"), width
    page.press("Escape")
    assert not page.texts("#keys dl"), width
    for row in "#functions tbody tr:nth-child(5)", "#functions tbody tr:nth-child(50)":
        page.click(row)
        assert all(map(page.is_in_sight, [row, "#chosen", "#callers tbody tr"])), (width, row)
    page.show("#chosen")
page.resize(390, 700)
page.click("#close")
print(page.texts("#chosen"), page.evaluate("document.activeElement.sectionRowIndex"))
page.press("Enter")
page.ask("#callees tbody tr", "e.focus()")
page.press("Escape")
print(page.texts("#chosen"), page.evaluate("document.activeElement.sectionRowIndex"))
page.evaluate("scrollTo(0, 0)")
page.swipe("#timeline", 4, -90)
print(repr(page.fragment()))
# The first swipe may still be scrolling.
page.open_afresh("x.html", "")
page.swipe("#timeline", 150, 6)
page.wait_until("location.hash !== ''")
print(page.fragment())
)py"),
              "append truncate operator<< work_45\n"
              "append truncate operator<< work_45\n"
              "append truncate operator<< work_45\n"
              "append truncate operator<< work_45\n"
              "append truncate operator<< work_45\n"
              "[] 49\n[] 49\n''\n#time=1-3\n");
}

TEST_F(Page, LongNamesLoseTheirArgumentsFirstAndKeepTheirEnds) {
    save(with_template_methods());
    EXPECT_EQ(browse(R"py(
page.evaluate("""{
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    window.drawn = [];
    CanvasRenderingContext2D.prototype.fillText = function(text, ...place) {
        drawn.push(text);
        fillText.call(this, text, ...place);
    };
}""")
page.resize(1400)
print(*page.evaluate("drawn.slice(-3)"), sep="\n")
page.resize(390)
print(*(label[0] + label[label.rindex("::"):] for label in page.evaluate("drawn.slice(-3)")))
page.click("#functions tbody tr")
print(page.texts("#chosen") == [page.ask("#functions td.name", "e.title")], len(page.texts("#chosen")[0]))
# With a ruler on which each letter is 2 wide.
for letters, name in [(30, "Map<Pair<Key, Value>, Less>::find"), (29, "(anonymous namespace)::f(int, long)"),
                      (24, "<Vec<Token> as Drop>::drop"), (22, "Ptr<Something>::operator->"),
                      (21, "a::operator< <long long>"), (21, "net/http.(*conn).serve"), (9, "handleClientWrites"),
                      (13, "libsqlite3.so.0+0xfc9b0"), (12, "broken<<name::of>it"), (0, "gone"),
                      (5, "dictFind"), (12, "std::regex_search<char>")]:
    print(page.evaluate(f"fitName({{measureText: text => ({{width: 2 * text.length}})}}, '{name}', {2 * letters})"))
)py"),
              "acme::storage::replication::internal::Log<…>::append\n"
              "acme::storage::replication::internal::Log<…>::truncate\n"
              "acme::storage::replication::internal::Log<…>::operator<<\n"
              "…::append …::truncate …::operator<<\n"
              "True 211\n"
              "Map<Pair<…>, Less>::find\n(anonymous namespace)::f(…)\n<Vec<…> as Drop>::drop\n"
              "Ptr<…>::operator->\noperator< <long long>\n…t/http.(*conn).serve\nhand…ites\n"
              "libsql…xfc9b0\n…name::of>it\n…\ndict…\nregex_search\n");
}

TEST_F(Page, EveryCallerCalleeLineProcessAndThreadIsWithinReach) {
    SyntheticCapture capture;
    for (uint32_t id = 1; id <= 1100; ++id) {
        capture.as({id, fmt::format("job{}", id)});
        capture.add(fmt::format("from_{0};hub@{1};to_{0}", id % 110, id % 20 + 1),
                    id == 1100 ? 1 : 2);
    }
    save(capture);
    EXPECT_EQ(browse(R"py(
page.press("/", *"hub")
page.show("#details .more")
for table in "callers", "callers", "callees", "callees", "lines":
    page.click(f"#more-{table}")
page.reload()
print(*(len(page.texts(f"#{table} tbody tr")) for table in ("callers", "callees", "lines")), page.texts(".more")[2:])
page.press("Escape")
page.show("#more-functions")
page.click("#more-functions")
print(len(page.texts("#functions tbody tr")), page.evaluate("document.activeElement.sectionRowIndex"))
for facet in "[name=thread]", "[name=process]":
    page.show(facet + " option:last-child")
    page.choose(facet, "List more")
    print(len(page.texts(facet + " option")), *page.texts(facet))
page.choose("[name=process]", "job1100 ")
page.show("#selection")
)py"),
              "Show more (110 callers in all) | Show more (110 callees in all) | Show more (20 "
              "lines in all)\n"
              "110 110 20 []\n"
              "Show more (221 functions in all)\n"
              "221 100\n"
              "List more (100 left)\n1101 All threads\n"
              "List more (100 left)\n1101 All processes\n"
              "1 sample · 10 ms of CPU\n");
}

TEST_F(Page, MinorModulesDoNotPushTheGraphDown) {
    SyntheticCapture capture;
    save(capture.add("main", 1000), "plain.ecap");
    const auto add_unnamed = [&](const std::string& name, uint32_t count) {
        capture.program = {.path = "/nonexistent/" + name, .identity = {name}};
        capture.add("0x10", count);
    };
    add_unnamed("libtiny.so", 1);
    add_unnamed("libwee.so", 1);
    save(capture);
    for (const char* name : {"liba.so", "libb.so", "libc.so"}) {
        add_unnamed(name, 100);
    }
    save(capture, "major.ecap");
    must(
        "ereport html plain.ecap -o plain.html; ereport html major.ecap -o major.html\n"
        "ereport diff profile.ecap profile.ecap -o diff.html");
    EXPECT_EQ(browse(R"py(
top = page.box("#flame")["top"]
page.click("#notes summary")
page.show("#notes summary, .notices li")
for other in "plain.html", "diff.html", "major.html":
    page.open(other)
    print(len(page.texts("#notices li")), page.texts("#notes summary"))
page.resize(390)
print(page.box("#notices")["height"] < 60)
page.click("#notices li")
print(len(page.texts("#note-list li")), page.is_in_sight("#note-list"))
page.resize(1280)
page.open("plain.html")
print(page.box("#flame")["top"] - top)
)py"),
              "1 note | no symbols for libtiny.so, libwee.so, each in under 1% of the stacks "
              "`ereport info` has the fix for each\n"
              "0 []\n0 ['2 notes']\n2 ['4 warnings']\nTrue\n4 True\n0.0\n");
}

}  // namespace
}  // namespace test
