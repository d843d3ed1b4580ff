#include "record/source/perf/musl_threads.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <csignal>
#include <map>
#include <sstream>

#include "record/system/files.h"
#include "tests/support/shell.h"

namespace test {
namespace {

class MuslThreads : public ::testing::Test {
protected:
    ~MuslThreads() override { stop(); }

    // Gives each thread's control block, as the thread itself has it.
    std::map<int, uint64_t> start(const std::string& program) {
        stop();
        pid_ = std::stoi(sandbox_.must(": >told; $BUILD/workloads/" + program + R"sh( >told 2>&1 &
            until [ "$(wc -l <told)" = 4 ]; do kill -0 $!; sleep 0.01; done; echo $!)sh"));
        std::map<int, uint64_t> blocks;
        std::istringstream told(sandbox_.read("told"));
        for (int thread = 0; told >> thread;) {
            told >> blocks[thread];
        }
        return blocks;
    }

    ecap::UniqueFd open(int thread, const std::string& name) const {
        return erecord::open_file(fmt::format("/proc/{}/task/{}/{}", pid_, thread, name), O_RDONLY);
    }

    uint64_t find_first() const {
        return erecord::find_first_musl_thread(open(pid_, "mem"), open(pid_, "auxv"));
    }

    void stop() const {
        if (pid_ != 0) {
            ::kill(pid_, SIGKILL);
        }
    }

    Sandbox sandbox_;
    int pid_ = 0;
};

TEST_F(MuslThreads, AreEachFoundInAStaticAndASharedProgram) {
    REQUIRE(::geteuid() == 0, "root, to read a process that is no child");
    for (const std::string program : {"own_blocks_musl", "own_blocks_musl_static"}) {
        const std::map<int, uint64_t> blocks = start(program);
        ASSERT_EQ(blocks.size(), 4);
        const uint64_t first = find_first();
        EXPECT_EQ(first, blocks.at(pid_)) << program;
        for (const auto& [thread, block] : blocks) {
            EXPECT_EQ(erecord::find_musl_thread(open(pid_, "mem"), open(thread, "status"), first),
                      block)
                << program;
        }
    }
}

TEST_F(MuslThreads, AreNotSeenUnderGlibc) {
    REQUIRE(::geteuid() == 0, "root, to read a process that is no child");
    start("own_blocks");
    EXPECT_EQ(find_first(), 0);
}

}  // namespace
}  // namespace test
