#include <gmock/gmock.h>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Debian builds none of these with frame pointers.
class RealPrograms : public RecorderTest {
protected:
    void expect_whole_and_all_there(const Recording& recording) const {
        EXPECT_GE(recording.number("/stacks/complete"), 0.99 * recording.samples())
            << recording.show("incomplete");
        EXPECT_NEAR(recording.samples(), samples_due(999), 0.1 * samples_due(999));
        // The recorder's own word for "complete" is not enough. The rest are in ld.so or threads.
        EXPECT_GE(recording.count("^[^;]+;[^;]+;__libc_start_main"), 0.95 * recording.samples())
            << recording.show();
    }
};

TEST_F(RealPrograms, RedisUnderLoadHasWholeStacks) {
    REQUIRE(has_program("redis-benchmark"), "redis-tools");
    // One binary serves as both, by the name that it is called.
    expect_whole_and_all_there(record(R"sh(
        ln -s "$(command -v redis-check-rdb)" redis-server
        erecord -F 999 -- launch timed cpu ./redis-server --port 0 --unixsocket socket --save '' &
        await redis-cli -s socket ping
        redis-benchmark -s socket -n 400000 -P 16 -r 100000 -t set,get,lpush,zadd -q
        redis-cli -s socket shutdown nosave
        wait $!)sh"));
}

TEST_F(RealPrograms, PythonHasWholeStacks) {
    REQUIRE(has_program("/usr/bin/python3"), "Debian's python3");
    expect_whole_and_all_there(record(
        R"(erecord -F 999 -- launch timed cpu /usr/bin/python3 "$SRC/tests/workloads/mixed.py" 1500)"));
}

TEST_F(RealPrograms, SqliteHasWholeStacks) {
    REQUIRE(has_program("sqlite3"), "sqlite3");
    expect_whole_and_all_there(
        record(R"(erecord -F 999 -- launch timed cpu sqlite3 <"$SRC/tests/workloads/index.sql")"));
}

TEST_F(RealPrograms, ABurstOfCompilersHasWholeStacks) {
    const Recording recording = record(R"(erecord -F 999 -- launch timed cpu \
        launch repeat 20 gcc -O2 -D_GNU_SOURCE -c "$SRC/tests/workloads/launch.c")");
    const double in_exec_or_exit = recording.count("^[^;]+;(entry_SYSCALL|asm_|el0|ret_from)");
    EXPECT_LE(recording.samples() - recording.number("/stacks/complete"),
              0.02 * (recording.samples() - in_exec_or_exit))
        << recording.show("incomplete");
    EXPECT_NEAR(recording.samples(), samples_due(999), 0.1 * samples_due(999));
    EXPECT_GE(recording.count("^cc1;_start;.*;main;"), 0.6 * recording.samples())
        << recording.show();
}

class MainJob : public RecorderTest {};

TEST_F(MainJob, SharesComeOutRightFromADebugFileAfterTheBinaryWasReplaced) {
    const Recording recording = record(R"(
        mkdir debug
        objcopy --only-keep-debug "$WORKLOADS/shares" debug/any-name
        strip -o program "$WORKLOADS/shares"
        erecord -F 1999 -- ./program 2000
        cp "$WORKLOADS/shares_other" program)",
                                       "--symbols debug");
    const auto percent = [&](const std::string& function) {
        return 100 * recording.count(";main;" + function + ";spin") / recording.samples();
    };
    EXPECT_NEAR(percent("sixty"), 60, 3) << recording.show();
    EXPECT_NEAR(percent("thirty"), 30, 3);
    EXPECT_NEAR(percent("ten"), 10, 3);
    EXPECT_EQ(recording.count("impostor"), 0);

    const Recording without_debug_file(sandbox_, "profile.ecap", "");
    EXPECT_EQ(without_debug_file.count("impostor|;main;"), 0) << without_debug_file.show();
}

TEST_F(MainJob, EveryOutputHasTheSameTotal) {
    REQUIRE(has_program("go") && has_program("sqlite3"), "go and sqlite3");
    const Recording recording = record(R"(
        erecord -F 999 -- sh -c 'stacks qsort 200; stacks syscall 200; stacks threads 50 2'
        ereport pprof -o profile.pb.gz
        ereport sqlite -o profile.db)");
    const std::string total = recording.text("/samples");
    EXPECT_GE(recording.samples(), 400);
    EXPECT_THAT(must("go tool pprof -sample_index=samples -top profile.pb.gz"),
                HasSubstr(" of " + total + " total"));
    EXPECT_EQ(must("sqlite3 profile.db 'SELECT sum(count) FROM samples'"), total + "\n");
}

TEST_F(MainJob, CaptureHoldsBuildIdsAndNoNativeUserNames) {
    const Recording recording = record("erecord -F 999 -- stacks qsort 200");
    for (const std::string file : {"$WORKLOADS/stacks", "/lib/x86_64-linux-gnu/libc.so.6"}) {
        const std::string id = must("printf %s $(build_id " + file + ")");
        const std::string module = recording.element("/modules", "build_id", id);
        EXPECT_GT(recording.number(module + "/samples_on_stack"), 100);
    }
    EXPECT_GT(recording.count("run_qsort"), 100);
    EXPECT_THAT(must("zstd -dc profile.ecap"), Not(HasSubstr("run_qsort")));
}

}  // namespace
}  // namespace test
