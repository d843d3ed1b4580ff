#include "tests/report/report_test.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

namespace test {

std::string ReportTest::info(const std::string& filter, const std::string& arguments) const {
    return must(
        fmt::format("ereport info --json {} | jq -f $SRC/tests/report/by_value.jq | jq -cj '{}'",
                    arguments, filter));
}

std::string ReportTest::words(const std::string& script) const {
    return must(script + " | sed -E 's/ +/ /g; s/^ //'");
}

::testing::AssertionResult ReportTest::fails(const std::string& script, int status,
                                             const std::string& text) const {
    const Outcome outcome = run(script);
    const bool as_expected = outcome.status == status && outcome.out.empty() &&
                             outcome.err.starts_with("ereport: ") &&
                             outcome.err.find(text) != std::string::npos &&
                             outcome.err.find("\n  hint: ") != std::string::npos &&
                             std::ranges::count(outcome.err, '\n') == 2;
    return ::testing::AssertionResult(as_expected) << outcome;
}

ecap::Module ReportTest::compile(const std::string& name, const std::string& output,
                                 const std::string& flags) const {
    // The build-id is the first letter of the output's name, eight times.
    ecap::Module module{.path = path(output), .identity = {std::string(8, output.front())}};
    std::istringstream segment(must(
        fmt::format("gcc -O2 -g {} -Wl,--build-id=0x{:016x} \"$SRC/tests/report/{}.c\" -o {}\n"
                    "readelf -lW {} | awk '$1 == \"LOAD\" && $8 == \"E\" {{ print $2, $3, $5 }}'",
                    flags, 0x0101010101010101 * output.front(), name, output, output)));
    uint64_t offset = 0;
    uint64_t address = 0;
    uint64_t size = 0;
    segment >> std::hex >> offset >> address >> size;
    module.segments.push_back({ecap::FileOffset{offset}, ecap::ElfAddress{address}, size});
    return module;
}

uint64_t ReportTest::offset_of(const ecap::Module& module, const std::string& symbol) const {
    const std::string address = must(fmt::format("nm '{}' | grep ' {}$'", module.path, symbol));
    const ecap::LoadSegment& segment = module.segments.front();
    return std::stoull(address, nullptr, 16) - ecap::raw(segment.address) +
           ecap::raw(segment.offset);
}

SyntheticCapture shop() {
    const SyntheticCapture::Task server{10, "server"};
    const SyntheticCapture::Task worker{10, "server", 11, "worker"};
    const SyntheticCapture::Task client{20, "client", 0, "", 1, "/docker/c0ffee", "c0ffee"};
    SyntheticCapture capture;
    capture.label("env", "prod");
    capture.as(server)
        .add("main@3;serve@10;parse@20", 30)
        .add("main@3;serve@10;parse@21>peek@40", 10);
    capture.next_second().add("main@3;serve@11;reply@30;k:sys_write", 20);
    capture.as(worker).add("start;walk@50;walk@50;walk@51", 25);
    capture.next_segment().as(client).add("main@4;parse@20", 15);
    return capture;
}

}  // namespace test
