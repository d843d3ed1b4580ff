#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/support/go_toolchains.h"
#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Labels : public RecorderTest {
protected:
    static std::string erecord(const std::string& keys) {
        return "erecord -F 999 --request-labels " + keys + " ";
    }

    // What `--label` leaves of the stacks that match `pattern`.
    double weight(const std::string& label, const std::string& event = "cpu",
                  const std::string& pattern = ".") const {
        return std::stod(must("ereport folded --label " + label + " -e " + event + " | awk '/" +
                              pattern + "/ { sum += $NF } END { print sum + 0 }'"));
    }

    // Samples by the value of a key, where `function` is on the stack; "" is for none.
    std::map<std::string, double> values(const std::string& key,
                                         const std::string& function) const {
        std::map<std::string, double> found;
        const std::string query =
            "SELECT total(count), value FROM samples LEFT JOIN request_labels AS l ON l.labels_id "
            "= samples.labels_id AND key = '" +
            key + "' WHERE stack_id IN (SELECT stack_id FROM stack_frames WHERE function = '" +
            function + "') GROUP BY value";
        sandbox_.write("query.sql", query);
        const std::string rows = must(
            "test -e profile.db || ereport sqlite -o profile.db\nsqlite3 profile.db < query.sql");
        for (const std::string& row : split(rows, '\n')) {
            found[row.substr(row.find('|') + 1)] = std::stod(row);
        }
        return found;
    }

    // No sample may have a wrong value, or lack one.
    void expect_only(const std::string& key, const std::string& value, const std::string& function,
                     double at_least) const {
        auto found = values(key, function);
        found.erase("[unknown]");
        EXPECT_THAT(found, ::testing::ElementsAre(::testing::Pair(value, ::testing::Ge(at_least))))
            << key << " in " << function;
    }

    void expect_routes(double ms) const {
        expect_only("route", "/search", "search", ms * 0.35);
        expect_only("route", "/checkout", "checkout", ms * 0.15);
        expect_only("route", "", "bare", ms * 0.1);
        expect_only("tenant", "acme", "search", ms * 0.35);
        expect_only("tenant", "", "checkout", ms * 0.15);
    }

    double share_of_search() const {
        const double search = weight("route=/search");
        return search / (search + weight("route=/checkout"));
    }

    // By Go's own reader of pprof's format.
    double share_of_search(const std::string& profile) const {
        return std::stod(must("go tool pprof -tags " + profile + R"( 2>&1 | tr -d '(%):' |
            awk '$NF == "/search" { s = $(NF-1) } $NF == "/checkout" { c = $(NF-1) }
                 END { print s / (s + c) }')"));
    }
};

TEST_F(Labels, OfACProgramShowItsSplitInEveryOutput) {
    must(erecord("route,tenant") + "-- labelled routes 1000");
    expect_routes(1000);
    EXPECT_NEAR(share_of_search(), 0.7, 0.05);
    EXPECT_THAT(must("ereport top --by label:route"), ContainsRegex("/search\n(.*\n)*.*/checkout"));
    must("ereport pprof -o ours.gz");
    EXPECT_NEAR(share_of_search("ours.gz"), share_of_search(), 0.002);

    must("ereport pack -o packed.ecap; ereport pack --redact -o redacted.ecap");
    const std::string dump = ".ecap -o dump.db && sqlite3 dump.db .dump && rm dump.db";
    EXPECT_THAT(must("ereport sqlite packed" + dump), HasSubstr("acme"));
    EXPECT_THAT(must("ereport sqlite redacted" + dump),
                AllOf(Not(HasSubstr("acme")), Not(HasSubstr("/search"))));
    EXPECT_EQ(Recording(sandbox_, "redacted.ecap").samples(), Recording(sandbox_).samples());

    REQUIRE(has_program("chromium"), "chromium");
    sandbox_.write("steps.py", R"(page.choose("[name='label.route']", "route=/checkout")
page.show("#selection"))");
    EXPECT_EQ(std::stod(must("ereport html -o x.html\n/usr/bin/python3 "
                             "$SRC/tests/report/browser.py chromium x.html < steps.py")),
              weight("route=/checkout"));
}

TEST_F(Labels, OfAGoServerSplitAsInItsOwnProfile) {
    must(erecord("route,key10") + "-- labelled_go 15 own.gz");
    expect_only("route", "/search", "main.search", 500);
    expect_only("route", "/checkout", "main.checkout", 200);
    expect_only("key10", "value10", "main.checkout", 200);
    expect_only("key10", "", "main.search", 500);
    EXPECT_NEAR(share_of_search(), 0.7, 0.05);
    EXPECT_NEAR(share_of_search(), share_of_search("own.gz"), 0.1);
}

TEST_F(Labels, OfARecentGoAreReadWithoutSymbols) {
    REQUIRE_RECENT_GO();
    // Not the server, since net/http takes ten seconds to compile.
    sandbox_.write("recent.go", R"(package main
import ("context"; "runtime/pprof"; "syscall")
func search(context.Context) {
    for used := (syscall.Rusage{}); used.Utime.Nano() < 4e8; {
        for round := 0; round < 100000; round++ {}
        syscall.Getrusage(syscall.RUSAGE_SELF, &used)
    }
}
func main() { pprof.Do(context.Background(), pprof.Labels("a", "b", "route", "/search"), search) }
)");
    must(go_build(recent_go()) + " -ldflags=-s recent.go\n" + erecord("route") + "-- ./recent");
    expect_only("route", "/search", "main.search", 150);
}

// Commands, but for their last arguments.
const std::map<std::string, std::string> kLinkings = {
    {"initial_exec", "labelled_host $WORKLOADS/labelled_initial.so"},
    {"general_dynamic", "labelled_host $WORKLOADS/labelled_module.so"},
    {"descriptor_by_dlopen", "labelled_host $WORKLOADS/labelled_descriptor.so"},
    {"descriptor_at_start",
     "env LD_PRELOAD=$WORKLOADS/labelled_descriptor.so labelled_host "
     "$WORKLOADS/labelled_descriptor.so"},
    {"musl_static", "labelled_musl_static"},
    {"musl_general_dynamic", "labelled_musl_host $WORKLOADS/labelled_musl_module.so"},
    {"musl_descriptor", "labelled_musl_host $WORKLOADS/labelled_musl_descriptor.so"}};

class LabelsLinked : public Labels, public ::testing::WithParamInterface<std::string> {};
FOR_EACH(LabelsLinked, "initial_exec", "general_dynamic", "descriptor_by_dlopen",
         "descriptor_at_start", "musl_static", "musl_general_dynamic", "musl_descriptor");

TEST_P(LabelsLinked, AreFound) {
    must(erecord("route,tenant") + "-- " + kLinkings.at(GetParam()) + " routes 300");
    expect_routes(300);
}

TEST_F(Labels, OfAStrippedProgramAreReadOnAnOldKernel) {
    must("strip -o stripped $WORKLOADS/labelled\nERECORD_TEST_KERNEL_LACKS=bpf_loop " +
         erecord("route,tenant") +
         "--backend bpf -- sh -c './stripped routes 300; labelled_go 4'\n" +
         "ereport sqlite -s $WORKLOADS/labelled -o profile.db");
    expect_routes(300);
    expect_only("route", "/checkout", "main.checkout", 60);
}

TEST_F(Labels, GoOnInAForkedChild) {
    must(erecord("route,tenant") + "-- labelled fork 300");
    expect_routes(300);
}

TEST_F(Labels, HaveACapForEachKey) {
    const Outcome outcome = run(erecord("route,request") + "-F 4999 -- labelled many 900");
    EXPECT_THAT(outcome.err, HasSubstr("'request' took more than 1000 values")) << outcome;
    auto found = values("request", "search");
    EXPECT_GT(found["[other]"], 0);
    found.erase("[other]");
    found.erase("[unknown]");
    // A value may have been sampled only outside that function.
    EXPECT_THAT(found.size(), AllOf(::testing::Ge(950), ::testing::Le(1000)));
    expect_only("route", "/search", "search", 1000);
}

TEST_F(Labels, AtTheirLimitsAreCutOrLeftOut) {
    const std::string last_key = std::string(62, '0') + "63";
    const Outcome outcome =
        run(erecord("bytes,long,route,trace_id,span_id," + last_key) + "-- labelled odd 300");
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("no sample had the label 'route'"));
    expect_only("long", std::string(128, 'x') + "[cut]", "search", 100);
    EXPECT_THAT(must("ereport top --by label:bytes | iconv -f utf8"), ContainsRegex("<[^\n]+\"\n"));
    expect_only(last_key, "last", "search", 100);
    expect_only("trace_id", "30313233343536373839616263646566", "search", 100);
    expect_only("span_id", "4142434445464748", "search", 100);
}

TEST_F(Labels, AreOnWaitsAndCounters) {
    must(erecord("route") + "-e waits -e page-faults -- labelled events 400");
    // Half of the 400 ms and of the 10 MiB, as the first may be unknown.
    EXPECT_GT(weight("route=/nap", "waits", ";nap;"), 200e3);
    EXPECT_GT(weight("route=/touch", "page-faults", ";touch"), 5 * (1 << 20) / getpagesize());
}

TEST_F(Labels, AreKeptOnlyWhenAskedFor) {
    must("erecord -F 999 -- labelled routes 100");
    EXPECT_THAT(values("route", "search"), ::testing::ElementsAre(::testing::Key("")));
    const Outcome outcome = run(erecord("route") + "--backend perf -- true");
    EXPECT_EQ(outcome.status, 125);
    EXPECT_THAT(outcome.err, HasSubstr("--request-labels"));
}

TEST_F(Labels, AreRefusedBesideAnotherProcessContext) {
    const Outcome outcome = run("labelled second_context 0");
    EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(Labels, HeaderCompilesAsCppWithoutWarnings) {
    const Outcome outcome =
        run("c++ -xc++ -std=c++11 -fsyntax-only -Wall -Wextra -Wpedantic -Wconversion -Wshadow "
            "-Werror -I$SRC/include $SRC/tests/workloads/labelled_second.c");
    EXPECT_EQ(outcome.status, 0) << outcome;
}

}  // namespace
}  // namespace test
