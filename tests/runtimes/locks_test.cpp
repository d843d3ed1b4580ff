#include <gmock/gmock.h>

#include "tests/runtimes/support.h"
#include "tests/support/wait_report.h"

namespace test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Locks : public RuntimeTest {
protected:
    void expect_holders(const std::string& command, const std::string& global_lock) const {
        must("erecord -e waits -- " + command);
        const WaitReport longest(sandbox_, "--cause lock --min-wait 250ms");
        const nlohmann::json& stall = longest.rows().at(0)["longest"];
        EXPECT_THAT(stall["stack"].dump(), HasSubstr("look_up")) << longest.text();
        EXPECT_THAT(stall["ended"]["stack"].dump(), HasSubstr("rebuild")) << longest.text();
        EXPECT_THAT(must("ereport waits --by lock --cause lock profile.ecap"),
                    ContainsRegex(global_lock + "[^\n]*contends\\.(py|rb):"));
    }
};

TEST_F(Locks, OfPythonHaveTheirHolders) {
    REQUIRE(has_program("/usr/bin/python3"), "Debian's python3");
    expect_holders("/usr/bin/python3 " + kPrograms + "contends.py", "Python's global lock");
}

TEST_F(Locks, TakeNoNameFromAnUnloadedLibrary) {
    REQUIRE(has_program("/usr/bin/python3"), "Debian's python3");
    must("erecord -e waits -- /usr/bin/python3 " + kPrograms + "unloads.py");
    const WaitReport report(sandbox_, "--cause lock --min-wait 100ms");
    EXPECT_THAT(report.rows().at(0)["longest"]["lock"], ::testing::StartsWith("0x"));
}

TEST_F(Locks, OfRubyHaveTheirHolders) {
    REQUIRE(has_program("/usr/bin/ruby"), "Debian's ruby");
    expect_holders("/usr/bin/ruby " + kPrograms + "contends.rb", "Ruby's global lock");
}

}  // namespace
}  // namespace test
