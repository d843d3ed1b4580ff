#pragma once

#include <string>

#include "tests/report/report_test.h"

namespace test {

// In Chromium. A script error, a console error or a blocked request fails any of these tests.
class Page : public ReportTest {
protected:
    void SetUp() override { REQUIRE(has_program("chromium"), "chromium"); }
    virtual std::string browser() const { return "chromium"; }

    // What the Python in `steps` prints; browser.py has the methods of `page`. The page is x.html,
    // and local time is Berlin's.
    std::string browse(const std::string& steps, const std::string& command = "html") const {
        write("steps.py", steps);
        return must("ereport " + command + " -o x.html\n" +
                    "TZ=Europe/Berlin /usr/bin/python3 \"$SRC/tests/report/browser.py\" " +
                    browser() + " x.html < steps.py");
    }
};

// Firefox takes seconds to start, so these tests are few and long.
class PageInEachBrowser : public Page, public ::testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        if (browser() == "chromium") {
            Page::SetUp();
            return;
        }
        REQUIRE(has_program("firefox-esr"), "firefox-esr");
        REQUIRE(run("/usr/bin/python3 -c 'import websocket'").status == 0, "python3-websocket");
    }
    std::string browser() const override { return GetParam(); }
};

}  // namespace test
