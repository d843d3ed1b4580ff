#include "format/base/time_units.h"
#include "tests/report/page_test.h"

namespace test {
namespace {

using ecap::kMillisecond;
using ecap::kSecond;

// 2027-01-15T08:00:00Z.
constexpr uint64_t kStart = 1'800'000'000 * kSecond;

// Half a CPU is busy throughout.
SyntheticCapture steady(uint64_t id, uint64_t start_unix_ns, uint32_t length_ms) {
    SyntheticCapture capture(100, id);
    capture.origin.set_start_unix_ns(start_unix_ns);
    for (; length_ms > 1000; length_ms -= 1000) {
        capture.add("main", 50).next_second();
    }
    capture.add("main", length_ms / 20);
    capture.chunk().set_end_ns(capture.chunk().start_ns() + length_ms * kMillisecond);
    return capture;
}

// Prints the bar at each time: its height in percent of the tallest, or that it is hatched.
const std::string kBars = R"py(
def bars(length, *seconds):
    for second in seconds:
        column = page.ask("#timeline", f"""[...e.getContext('2d')
            .getImageData({second / length} * e.width, 0, 1, e.height).data]""")
        painted = sum(blue - red > 40 for red, blue in zip(column[::4], column[2::4]))
        print(round(100 * painted / (len(column) / 4 - 4)) if column[3] else "gap", end=" ")
    page.show("#rate")
)py";

TEST_P(PageInEachBrowser, APartialSecondIsNoDipAndTheAxisHasClockTimes) {
    save(steady(1, kStart, 2200), "a.ecap");
    // Its chunks straddle the bins: the first counts in the next bin, and the last two in one.
    save(steady(2, kStart + 5700 * kMillisecond, 2200), "b.ecap");
    EXPECT_EQ(browse(kBars + R"py(
bars(7.9, 0.5, 2.1, 2.6, 4.5, 5.3, 5.85, 6.5, 7.5)
for second in 2.1, 4.5:
    page.hover("#timeline", second / 7.9)
    page.show("#when, #rate")
for zone in "Local", "UTC", "Since":
    page.choose("#zone", zone)
    page.show("#when, #zone, #axis span", 4)
)py",
                     "html a.ecap b.ecap"),
              "100 100 gap gap gap 100 100 100 0.50 CPUs busy, peak 0.50 · 4.40 s recorded\n"
              "2027-01-15 09:00:02 to 09:00:03 | 0.50 CPUs busy · 200 ms recorded\n"
              "2027-01-15 09:00:04 to 09:00:05 | not recorded\n"
              "2027-01-15 09:00:00 to 09:00:07 | Local time (UTC+1) | 09:00:00 | 09:00:01\n"
              "2027-01-15 08:00:00 to 08:00:07 | UTC | 08:00:00 | 08:00:01\n"
              "0 s to 7.9 s | Since the start | 0 s | 1 s\n");
}

TEST_F(Page, RecordingsSideBySideAddUpHoweverTheirSecondsFall) {
    save(steady(1, kStart, 4000), "a.ecap");
    SyntheticCapture other = steady(2, kStart + 700 * kMillisecond, 2300);
    other.origin.set_host_name("spare");
    save(other, "b.ecap");
    EXPECT_EQ(browse(kBars + R"py(
bars(4, 1.5, 2.5, 3.5)
page.choose("[name=host]", "spare")
bars(4, 0.3, 0.85, 1.5, 2.5, 3.5)
)py",
                     "html a.ecap b.ecap"),
              "100 100 50 0.79 CPUs busy, peak 1.00\n"
              "gap 100 100 100 gap 0.50 CPUs busy, peak 0.50 · 2.30 s recorded\n");
}

TEST_F(Page, TheAxisFollowsDaylightSavingAndInventsNoDate) {
    // Two hours before Berlin's clocks go from 02:00 to 03:00.
    constexpr uint64_t kSpring = 1'806'188'400 * kSecond;
    save(steady(1, kSpring, 1000), "a.ecap");
    save(steady(2, kSpring + 14'399 * kSecond, 1000), "b.ecap");
    save(steady(3, 0, 2000), "undated.ecap");
    must("ereport html undated.ecap -o undated.html");
    EXPECT_EQ(browse(R"py(
page.show("#when, #zone")
print(*page.texts("#axis span"))
page.open("undated.html")
page.show("#when, #zone, #axis span")
print("1970" in page.ask("body", "e.innerText"))
)py",
                     "html a.ecap b.ecap"),
              "2027-03-28 00:00:00 UTC+1 to 05:00:00 UTC+2 | Local time (UTC+1, then UTC+2)\n"
              "2027-03-28 00:30 01:00 01:30 03:00 03:30 04:00 04:30\n"
              "0 s to 2 s | 0 s | 1 s\n"
              "False\n");
}

}  // namespace
}  // namespace test
