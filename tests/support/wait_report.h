#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>
#include <string>

#include "tests/support/shell.h"

namespace test {

// What `ereport waits --json` says of profile.ecap.
class WaitReport {
public:
    explicit WaitReport(const Sandbox& sandbox, const std::string& options = "")
        : rows_(nlohmann::json::parse(sandbox.must(
              "ereport waits --by function --json -n 0 profile.ecap " + options))["rows"]),
          text_(sandbox.must("ereport waits profile.ecap " + options)) {}

    const nlohmann::json& rows() const { return rows_; }
    const std::string& text() const { return text_; }

    // The heaviest whose call site is in that function.
    const nlohmann::json& row(const std::string& function, const std::string& cause) const {
        const auto found = std::ranges::find_if(rows_, [&](const nlohmann::json& row) {
            return row["name"] == function && row["cause"] == cause;
        });
        if (found == rows_.end()) {
            throw std::out_of_range("no row has " + function + " and " + cause + " in\n" + text_);
        }
        return *found;
    }

    // `printed` starts with a line of the workload `stalls`.
    void expect_own_clock(const std::string& function, const std::string& cause,
                          const std::string& printed) const {
        std::istringstream words(printed);
        std::string name;
        std::string count;
        words >> name >> count;
        for (const char* key : {"total_ns", "p99_ns", "longest_ns"}) {
            double own = 0;
            words >> own;
            EXPECT_NEAR(row(function, cause)[key], own, 0.1 * own)
                << name << " " << count << " " << key << "\n"
                << text_;
        }
    }

private:
    nlohmann::json rows_;
    std::string text_;
};

}  // namespace test
