#include <fmt/format.h>
#include <re2/re2.h>

#include <iostream>
#include <set>

#include "tests/php/php_support.h"

namespace test {
namespace {

class PhpReuse : public PhpSetupTest {
protected:
    static constexpr int kPages = 300;
    static constexpr int kHertz = 1999;

    // All are of one size, so each is compiled into the memory that the one before has left. "{0}"
    // in `code` is the page's number.
    void write_pages(const std::string& code) const {
        for (int page = 0; page < kPages; ++page) {
            const std::string number = fmt::format("{:03}", page);
            sandbox_.write("page" + number + ".php",
                           fmt::format(R"(<?php $start = hrtime(true); {}
                               file_put_contents('{}', '{} ' . (hrtime(true) - $start) . "\n", FILE_APPEND);
                               echo 'served';)",
                                       fmt::format(fmt::runtime(code), number),
                                       sandbox_.path("served").string(), number));
        }
    }

    // No stack mixes two pages, and no page has many more samples than it had time for.
    void expect_own_names() const {
        std::map<std::string, uint64_t> by_page;
        uint64_t all = 0;
        uint64_t unknown = 0;
        for (const auto& [backtrace, count] : backtraces()) {
            const std::set<std::string> pages = pages_in(backtrace);
            ASSERT_LE(pages.size(), 1) << backtrace;
            by_page[pages.empty() ? "" : *pages.begin()] += count;
            all += count;
            unknown += backtrace.find("[unknown") != std::string::npos ? count : 0;
        }
        by_page.erase("");
        std::cout << by_page.size() << " pages in " << all << " samples, " << unknown
                  << " unknown\n";
        EXPECT_GE(by_page.size(), 0.8 * kPages);
        EXPECT_LE(unknown, all / 100);
        for (const std::string& row : split(sandbox_.read("served"), '\n')) {
            const std::vector<std::string> page_and_ns = split(row, ' ');
            EXPECT_LE(by_page[page_and_ns.at(0)], std::stod(page_and_ns.at(1)) / 1e9 * kHertz + 20)
                << row;
        }
    }

private:
    static std::set<std::string> pages_in(re2::StringPiece backtrace) {
        static const RE2 kNumbered(R"((?:/page|Cart|::total|show)(\d{3}))");
        std::set<std::string> pages;
        for (std::string page; RE2::FindAndConsume(&backtrace, kNumbered, &page);) {
            pages.insert(page);
        }
        return pages;
    }
};
FOR_PHP_SETUPS(PhpReuse, PhpSetup::kPlain);

TEST_P(PhpReuse, AScriptThatIsCompiledForEachRequestNeverGetsAnothersName) {
    const bool is_debian = GetParam().installation == "debian";
    REQUIRE(!is_debian || std::filesystem::exists(kDebianFpm), "php-fpm");
    // The request's time is 0 until something asks for it, and BPF keeps nothing until then.
    write_pages(R"(
        $_SERVER['REQUEST_TIME'];
        class Cart{0} {{ static function total{0}() {{ for ($n = 0; $n < 500000; $n++); }} }}
        function show{0}() {{ Cart{0}::total{0}(); }}
        show{0}();)");
    // conda-forge has no php-fpm. Its php-cgi serves requests in the same way.
    const std::string cgi = GetParam().program("php-cgi");
    const std::string server = is_debian ? kPhpPrograms + "fpm.sh" : cgi + " -n -b $PWD/fpm.sock";
    record(fmt::format(R"(erecord -F {} -- {} {} & recorder=$!
        await test -S fpm.sock
        {} "$PWD/page{{:03}}.php" '' served {}
        kill -TERM $(pgrep -P $recorder)
        wait $recorder || test -s profile.ecap)",
                       kHertz, server, GetParam().options(), kAsk, kPages));
    expect_own_names();
}

TEST_P(PhpReuse, CodeThatIsFreedWithinARequestNeverGetsAnothersName) {
    write_pages(R"(eval('(function () {{ for ($n = 0; $n < 500000; $n++); }})();');)");
    sandbox_.write("all.php", R"(<?php $_SERVER['REQUEST_TIME'];
        foreach (glob('page*.php') as $page) { include $page; })");
    record(fmt::format("erecord -F {} -- {} -n all.php", kHertz, GetParam().program()));
    expect_own_names();
}

class PhpSharedMemory : public PhpSetupTest {};
INSTANTIATE_TEST_SUITE_P(, PhpSharedMemory,
                         ::testing::Values(PhpSetup{"debian", PhpSetup::kOpcache},
                                           PhpSetup{"debian", PhpSetup::kFunctionJit}),
                         [](const auto& setup) { return setup.param.label(); });

TEST_P(PhpSharedMemory, NamesWhatAChildHasNotMapped) {
    record("erecord -F 999 -- " + running("forks.php"));
    double all = 0;
    double whole = 0;
    for (const auto& [backtrace, count] : backtraces()) {
        const bool is_whole = RE2::FullMatch(
            backtrace, R"(\{main\}\|[^;]*;step0\|[^;]*\|2;step1\|[^;]*\|4;step2\|[^;]*\|[06])");
        whole += is_whole ? count : 0;
        all += RE2::PartialMatch(backtrace, "step2|unknown") ? count : 0;
    }
    EXPECT_GT(all, 100);
    EXPECT_GE(whole, 0.8 * all);
}

}  // namespace
}  // namespace test
