// The recorder sleeps through the starts of programs that it knows, but not through others.
#include "tests/support/recording.h"

namespace test {
namespace {

class AmongFamiliarPrograms : public RecorderTest {
protected:
    // Before each of the runs, the recorder's naps have had time to grow long.
    Recording record_between_spawns(const std::string& run) const {
        sandbox_.write("script",
                       "for n in 1 2 3 4 5 6; do\n"
                       "    timeout 0.7 launch repeat 1000000 true\n" +
                           run + "\ndone");
        // The names of a deleted copy come from its original.
        return record("erecord -F 999 -- bash script", "--no-inline -s $BUILD/workloads");
    }
};

TEST_F(AmongFamiliarPrograms, ANewOneIsUnwoundThoughItIsDeletedAsItEnds) {
    const Recording recording = record_between_spawns(
        "cp $WORKLOADS/recursion brief$n; ./brief$n deep 80 9 >/dev/null; rm brief$n");
    const std::string whole = "^brief.;_start;[^;]+;[^;]+;main;((left|right);){4}spin";
    EXPECT_GT(recording.count(whole), 0.8 * recording.count("^brief")) << recording.show("^brief");
    EXPECT_GT(recording.count(whole), 300);
}

// The first that it loads may be seen late, so those are kept.
TEST_F(AmongFamiliarPrograms, SoAreTheNewLibrariesOfAFamiliarOne) {
    const Recording recording = record_between_spawns(R"(cp $WORKLOADS/alpha.so $n.so
        plugins 1 40 ./$n.so ./$n.so; ((n < 3)) || rm $n.so)");
    EXPECT_GT(recording.count(kToMain + "host_"), 0.8 * recording.count("^plugins"))
        << recording.show("^plugins");
    EXPECT_GT(recording.count("^plugins"), 300);
}

TEST_F(AmongFamiliarPrograms, AnInterpreterIsWalkedEachTime) {
    const Recording recording =
        record_between_spawns("/usr/bin/python3 -S $SRC/tests/runtimes/programs/deep.py 3 120");
    EXPECT_GT(recording.count("^python3;.*;dive;spin"), 0.75 * recording.count("^python3"))
        << recording.show("^python3");
    EXPECT_GT(recording.count("^python3"), 400);
}

TEST_F(AmongFamiliarPrograms, EachHasItsArguments) {
    const Recording recording =
        record("erecord -F 999 --args -- launch repeat 30 recursion tree 60");
    EXPECT_GE(std::stoi(must(R"(ereport info --json |
        jq '[.processes[] | select(.command_line == "recursion tree 60")] | length')")),
              25);
}

}  // namespace
}  // namespace test
