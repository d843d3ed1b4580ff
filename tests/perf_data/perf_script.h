#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <string>

#include "tests/support/recording.h"

namespace test {

// What `perf script` must be asked for, to be compared.
inline const std::string kPerfScript =
    "{ perf evlist -v; perf script --ns --no-inline -F comm,pid,tid,time,period,event,ip,sym,dso; "
    "}";

struct Agreement {
    size_t samples = 0;
    // Those whose stack perf follows to the start of a thread, or with frame pointers to main.
    size_t whole_stacks = 0;
    size_t kernel_stacks = 0;
};

// Fails the test unless the capture has every sample of the script, with the same time, thread,
// event and weight, the same kernel frames, and each user stack that perf has whole.
Agreement expect_same_samples(const std::string& script, const std::string& capture);

class PerfTest : public RecorderTest {
protected:
    // Scripts get a home of their own, for perf's cache, and can import `writer`.
    void SetUp() override;
    void TearDown() override;
    // Imports perf.data as profile.ecap, and compares the two.
    Agreement compare() const;
    void set_environment() const;

private:
    std::filesystem::path cache_;
};

}  // namespace test
