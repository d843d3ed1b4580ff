#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/shell.h"
#include "tests/support/synthetic_capture.h"

namespace test {

inline constexpr uint64_t kHour = 3600;
inline constexpr uint64_t kDay = 24 * kHour;
// 2026-01-15 10:00 UTC.
inline constexpr uint64_t kMorning = 1'768'471'200;

// Two real shards with an empty fleet. Scripts have prelude.sh, fleet.sh and TZ=UTC.
class FleetTest : public ::testing::Test {
protected:
    void SetUp() override;
    void TearDown() override;

    Outcome run(const std::string& script) const;
    std::string must(const std::string& script) const;

    // Into the folder `captures`.
    void save(const SyntheticCapture& capture, const std::string& name) const;
    void push() const { must("ereport fleet push captures --db $DB"); }
    std::string status(const std::string& jq_filter) const;
    // Each report prints something, and the same from the fleet as from `captures`.
    void expect_same(const std::vector<std::string>& reports) const;
    // Holds if the script exits so, prints nothing, and has a message with `text` and a hint.
    ::testing::AssertionResult fails(const std::string& script, int status,
                                     const std::string& text) const;

    Sandbox sandbox_;
};

// Recording N lies on shard N % 2 + 1. Its host is boxN, and its version 41 up to N = 3, or
// else 42.
SyntheticCapture capture_of_host(uint64_t number, uint64_t start_unix_s = kMorning);
// Two segments of two seconds each, with 100 + N samples, and N lost ones.
SyntheticCapture checkout_on_host(uint64_t number, uint64_t start_unix_s = kMorning);

}  // namespace test
