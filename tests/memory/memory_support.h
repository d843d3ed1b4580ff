#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <string>

#include "tests/support/recording.h"

namespace test {

class MemoryTest : public RecorderTest {
protected:
    // The stacks of an event in profile.ecap, weighed in bytes.
    Recording weigh(const std::string& event, const std::string& options = "") const {
        return Recording(sandbox_, "profile.ecap", "--no-inline -e " + event + " " + options);
    }
    // Of `info --json`, for one of its events.
    double book(const std::string& event, const std::string& path) const {
        return std::stod(must("ereport info --json | jq '.events[] | select(.name == \"" + event +
                              "\") | " + path + " // 0'"));
    }

    // A script that records `program`, which takes a gate, from its own process. `meanwhile` runs
    // after the gate has opened.
    static std::string attach(const std::string& options, const std::string& program,
                              const std::string& meanwhile = "") {
        return program + " go > output & target=$!\nawait test -e ready\n" +
               "erecord -e alloc -p $target " + options + " 2> messages & recorder=$!\n" +
               "await test -s profile.ecap\ntouch go\n" + meanwhile +
               "\nawait test -e done -o ! -e /proc/$target/fd/1\n" +
               "kill -INT $recorder 2> /dev/null || true\nwait $recorder\ntouch end\nwait "
               "$target\n";
    }
};

// The same through each mechanism, which is the parameter.
class EachMechanism : public MemoryTest, public ::testing::WithParamInterface<std::string> {
protected:
    // `library` is preloaded too. Standard output goes to the file "output".
    void observe(const std::string& options, const std::string& program,
                 const std::string& library = "", const std::string& meanwhile = "") const {
        const std::string sampler =
            GetParam() == "dormant" ? "$BUILD/lib/liberecord_alloc.so:" : "";
        const std::string environment = "env LD_PRELOAD=" + sampler + library + " ";
        if (GetParam() == "preloaded") {
            must(environment + "erecord -e alloc " + options + " -- " + program +
                 " > output 2> messages &\n" + meanwhile + "\nwait $!");
        } else {
            must(std::string(GetParam() == "links"
                                 ? "export ERECORD_TEST_KERNEL_LACKS=uprobe_multi\n"
                                 : "") +
                 attach("--max-overhead 100 " + options, environment + program, meanwhile));
        }
    }
};

// Matches the stacks whose innermost frame is that function.
inline std::string at(const std::string& function) {
    return ";" + function + "$";
}

// Five standard deviations of a total that is sampled once in `interval` bytes.
inline auto near_total(double bytes, double interval) {
    return ::testing::DoubleNear(bytes, 5 * std::sqrt(bytes * interval));
}

}  // namespace test
