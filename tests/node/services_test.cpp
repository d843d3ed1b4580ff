// Processes that already run, code that does not last, and a real server.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <iostream>

#include "tests/node/node_support.h"

namespace test {
namespace {

class NodeServices : public NodeTest {
protected:
    // It has collected, and waits for a line to descriptor 3.
    std::string waiting() const {
        return "mkfifo input; " + node() + "--expose-gc " + kNodePrograms +
               "tasks.js <input >printed & node=$!\nexec 3>input; await test -e ready\n";
    }
};

TEST_P(NodeServices, AreReadAsTheyRunOnEitherBackend) {
    must(waiting() + R"(echo >&3
        for backend in bpf perf; do
            record_for_cpu_ms 300 $node -F 999 --backend $backend; mv profile.ecap $backend.ecap
        done)");
    for (const std::string capture : {"bpf.ecap", "perf.ecap"}) {
        const Recording recording(sandbox_, capture, "");
        EXPECT_GT(recording.count("^[^;]+;_start;.*;uv_run;.*;work;spin"),
                  0.7 * recording.samples())
            << recording.show();
    }
}

TEST_P(NodeServices, ShowWhereTheyWait) {
    must(waiting() +
         "await grep -q pipe /proc/$node/wchan; erecord -p $node --off-cpu --duration 500ms");
    EXPECT_TRUE(
        Recording(sandbox_, "profile.ecap", "--off-cpu")
            .all("pipe_read", "^[^;]+;_start;.*;<anonymous>;listen;readSync;.*pipe_read", 1));
}

TEST_P(NodeServices, NeverGiveCodeTheNameOfWhatWasInItsPlace) {
    const std::string moving = "--expose-gc --compact-on-every-full-gc ";
    for (const auto& [tier, calls] :
         {std::pair{interpreted(), 1000},
          {baseline(), 1500},
          {"--no-concurrent-recompilation --no-turbo-inlining " + no_maglev(), 10000}}) {
        for (const std::string backend : {"bpf", "perf"}) {
            // The stop makes the recorder many collections late.
            const Recording recording =
                record(fmt::format(R"(erecord -F 1999 --backend {} -- {}{}{} {}churn.js 1200 {} &
                    sleep 0.3; if kill -STOP $!; then sleep 0.25; kill -CONT $!; fi; await_exit $!)",
                                   backend, node(), moving, tier, kNodePrograms, calls),
                       "--no-native");
            double named = 0;
            for (int number = 0; number < 7; ++number) {
                const std::string right = fmt::format(R"(;fresh{0}_\d+;witness{0}$)", number);
                EXPECT_TRUE(recording.all(fmt::format(R"(;fresh\w+;witness{})", number), right, 0))
                    << tier << " " << backend;
                named += recording.count(right);
            }
            EXPECT_GT(named, 20) << tier << " " << backend;
        }
    }
}

TEST_P(NodeServices, GarbageInTheHeapEndsOnlyStacks) {
    for (const std::string one_in : {"10", "100", "300"}) {
        const Recording recording =
            record(fmt::format("LD_PRELOAD=$WORKLOADS/garbler.so GARBLE_ONE_IN={} erecord -F 4999 "
                               "2>errors -- env -u LD_PRELOAD {}--expose-gc {}{} >printed",
                               one_in, node(), kNodePrograms,
                               one_in == "100" ? "others.js 200" : "calls.js 200 2000"));
        EXPECT_THAT(sandbox_.read("errors"), ::testing::ContainsRegex("spoiled [1-9]"));
        EXPECT_GT(recording.samples(), 500);
    }
}

TEST_P(NodeServices, ExpressUnderLoadIsWholeAndNamed) {
    REQUIRE(std::filesystem::exists("/usr/share/nodejs/express") && has_program("wrk"),
            "node-express and wrk");
    const Recording recording = record("NODE_PATH=/usr/share/nodejs " + node() + kNodePrograms +
                                           R"sh(shop.js >port & server=$!
        await test -s port
        url="http://127.0.0.1:$(<port)/carts/7?off=0.5"
        python3 -c "import urllib.request as r; assert b'23.9' in r.build_opener(r.ProxyHandler({})).open('$url').read()"
        wrk -t1 -c4 -d300s "$url" >/dev/null &
        record_for_cpu_ms 3000 $server -F 499)sh",
                                       "");
    std::cout << recording.count(kLacking) << " of " << recording.samples()
              << " samples lack something\n";
    EXPECT_LE(recording.count(kLacking), 0.01 * recording.samples()) << recording.show(kLacking);
    EXPECT_GT(recording.count("^[^;]+;_start;.*;showCart;json;"), 0.05 * recording.samples());
}

FOR_NODES(NodeServices, node_names());

}  // namespace
}  // namespace test
