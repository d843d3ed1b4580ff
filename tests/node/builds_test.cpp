// What `info` says of a Node.
#include <gmock/gmock.h>

#include "tests/node/node_support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

using NodeVersions = NodeTest;

TEST_P(NodeVersions, AreInTheCaptureAlsoOnceThatIsRedacted) {
    const Recording recording =
        record("erecord -F 999 -- sh -c '" + node() + kNodePrograms +
               "deep.js 100 >printed; stacks spin 100'; ereport pack --redact -o packed.ecap");
    const std::string version = must(node() + "-p process.versions.node");
    for (const Recording& capture : {recording, Recording(sandbox_, "packed.ecap")}) {
        EXPECT_EQ(capture.text("/runtimes/0/name"), "node");
        EXPECT_EQ(capture.text("/runtimes/0/version") + "\n", version);
        EXPECT_EQ(capture.text("/runtimes/0/supported"), "true");
        EXPECT_GE(capture.number("/runtimes/0/samples"), recording.count(";descend;"));
        EXPECT_LE(capture.number("/runtimes/0/samples"),
                  recording.samples() - recording.count("^stacks;"));
    }
    EXPECT_THAT(must("ereport info"),
                HasSubstr("Runtimes   node " + split(version, '\n').at(0) + ": "));
    EXPECT_EQ(must("ereport info --json --comm stacks | grep -c '\"supported\"' || true"), "0\n");
}

FOR_NODES(NodeVersions, node_names());

}  // namespace
}  // namespace test
