// What is known of an interpreter stops holding, or cannot be learnt for a while.
#include <gmock/gmock.h>

#include "tests/runtimes/support.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class InterpreterChanges : public RuntimeTest {
protected:
    void SetUp() override {
        RuntimeTest::SetUp();
        REQUIRE(std::filesystem::exists("/usr/bin/python3-config"), "python3-dev");
    }
};

TEST_F(InterpreterChanges, APythonThatTakesThePlaceOfAnUnloadedOneIsFollowed) {
    sandbox_.write("work.py", R"(
import os, time
def work():
    end = time.process_time() + 0.3
    while time.process_time() < end: sum(range(1000))
# Samples between the recorder's two looks around the change are marked, so the work avoids them.
def await_recorder():
    size = os.path.getsize("profile.ecap")
    while os.path.getsize("profile.ecap") == size: time.sleep(0.01)
if os.path.exists("second"):
    await_recorder()
    work()
else:
    work()
    os.mkdir("second")
    await_recorder()
)");
    const Recording recording = record("cc -o host " + kPrograms + R"sh(reloads_python.c
        library=$(realpath $(/usr/bin/python3-config --configdir)/libpython3*.so)
        objcopy -R .note.gnu.build-id $library copy.so
        PYTHONHOME=/usr erecord -F 999 -- ./host "$(<work.py)" $library ./copy.so)sh");
    EXPECT_TRUE(recording.all(";work" + kEnd, ";main;.*;<module>;work", 400));
    EXPECT_GE(recording.count(R"(;copy\.so[^;]*;<module>;work)"), 200) << recording.show();
}

// All its objects lie where the first one's did, and it is gone before the recorder's next round.
TEST_F(InterpreterChanges, APythonThatExecutesItselfShowsItsCodeAgain) {
    sandbox_.write("again.py", R"(
import os, sys, time
def work():
    end = time.process_time() + 0.1
    while time.process_time() < end: pass
time.sleep(0.1)
work()
if sys.argv[1] == "1": os.execv(sys.executable, [sys.executable, "-S", "again.py", "2"])
os._exit(0)
)");
    const Recording recording = record(
        "erecord --unwind recorder -- setarch -R /usr/bin/python3 -S again.py 1", kOnlyInterpreted);
    EXPECT_GE(recording.count(";<module>;work" + kEnd), 14) << recording.show();
    EXPECT_LE(recording.count("unknown Python"), 2) << recording.show();
}

// The kernel goes on counting the stacks that it sent during the shortage.
TEST_F(InterpreterChanges, CodeIsMarkedWhileNoDescriptorIsLeftAndNamedAfterwards) {
    sandbox_.write("phases.py", R"(
import os
def early():
    for _ in range(100000): pass
# Its table of lines is too large to come along with a sample.
exec("def late():\n    for _ in range(100000): pass\n" + "    x = 1\n" * 2000)
while not os.path.exists("late"): early()
while True: late()
)");
    const Recording recording = record(R"sh(/usr/bin/python3 phases.py & target=$!
        await has_spun $target 100
        erecord -F 499 --unwind kernel -p $target 2>errors & recorder=$!
        count() { ereport folded --no-native | awk "/$1/ { sum += \$NF } END { print sum + 0 }"; }
        has() { (($(count "$1") >= 100)); }
        await has ';early'
        usual=$(prlimit -p $recorder -n -o SOFT --noheadings --raw)
        prlimit -p $recorder --nofile=0:; touch late
        await has 'unknown Python'
        prlimit -p $recorder --nofile=$usual:
        await has ';late'; before=$(count 'unknown Python')
        await has_spun $target $(($(cpu_ms $target) + 200))
        kill -INT $recorder; wait $recorder
        echo $(($(count 'unknown Python') - before)) >since)sh",
                                       kOnlyInterpreted);
    EXPECT_TRUE(recording.all("unknown Python", R"(;\[incomplete\];)", 100));
    EXPECT_EQ(sandbox_.read("since"), "0\n");
    EXPECT_THAT(sandbox_.read("errors"), Not(HasSubstr("permission")));
}

}  // namespace
}  // namespace test
