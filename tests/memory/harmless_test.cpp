#include "tests/memory/memory_support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class Unharmed : public EachMechanism {};
FOR_EACH(Unharmed, "preloaded", "dormant", "probed");

TEST_P(Unharmed, WhenNewThrows) {
    observe("--alloc-interval 1", "operators throws");
    EXPECT_EQ(sandbox_.read("output"), "1 20 1\n");
    EXPECT_EQ(weigh("live").count(at("by_new")), 1000);
}

TEST_P(Unharmed, WhenTheAllocatorsOwnNewThrows) {
    const std::string library = run("ls /usr/lib/*/libjemalloc.so.2 | tr -d '\\n'").out;
    REQUIRE(!library.empty(), "jemalloc");
    observe("--alloc-interval 1", "operators throws", library);
    EXPECT_EQ(sandbox_.read("output"), "1 20 1\n");
    EXPECT_EQ(weigh("live").count(at("by_new")), 1000);
}

TEST_P(Unharmed, UnderStrictSeccomp) {
    REQUIRE(run("heap confined").out == "confined\n", "a process that may enter strict seccomp");
    observe("--alloc-interval 4K", "heap confined");
    EXPECT_EQ(sandbox_.read("output"), "confined\n");
    EXPECT_THAT(weigh("alloc").count(at("churn_small")), near_total(2e6, 4096));
}

TEST_P(Unharmed, WhenMemoryRunsOut) {
    observe("--alloc-interval 4K", "heap starves");
    EXPECT_EQ(sandbox_.read("output"), "12 12 12\n");
    EXPECT_EQ(weigh("alloc").count(at("starves")), 1 << 20);
    EXPECT_EQ(book("live", ".lost.realloc_failed"), 1);
}

// A probe is a private copy of a page of code.
TEST_P(Unharmed, AndWithoutProbesOnceTheRecorderIsKilled) {
    const std::string sampler = GetParam() == "dormant" ? "$BUILD/lib/liberecord_alloc.so" : "";
    const std::string start = GetParam() == "preloaded"
                                  ? "erecord -e alloc -- heap totals go & recorder=$!\n"
                                    "await test -e ready; target=$(pgrep -P $recorder)\n"
                                  : "LD_PRELOAD=" + sampler +
                                        " heap totals go & target=$!\nawait test -e ready\n"
                                        "erecord -e alloc -p $target & recorder=$!\n";
    must(R"(changed_bytes() {
                local range mode offset path
                while read -r range mode offset _ _ path; do
                    [[ $mode == r-xp && $path == *lib* ]] || continue
                    local start=$((0x${range%-*})) end=$((0x${range#*-}))
                    dd if=/proc/$target/mem bs=4096 skip=$((start / 4096)) \
                        count=$(((end - start) / 4096)) status=none > code
                    cmp -l -n $((end - start)) code "$path" 0 $((0x$offset)) 2> /dev/null || true
                done < /proc/$target/maps | wc -l
            }
            is_clean() { (($(changed_bytes) == 0)); }
            )" +
         start + R"(
            await test -s profile.ecap
            (($(changed_bytes) > 0))
            kill -KILL $recorder
            await is_clean
            copy=$(awk '/\/erecord\/[0-9]+\// { path = $6 } END { print path }' /proc/$target/maps)
            touch go end; await test -e done
            [[ -z $copy ]] || rm -r "${copy%/*}")");
}

using Preloading = MemoryTest;

TEST_F(Preloading, LeavesNoFileBehind) {
    const std::string path =
        must("erecord -e alloc -- sh -c 'test -r $LD_PRELOAD && printf $LD_PRELOAD'");
    EXPECT_THAT(path, HasSubstr("/liberecord_alloc.so"));
    EXPECT_FALSE(std::filesystem::exists(std::filesystem::path(path).parent_path()));
}

TEST_F(Preloading, LeavesItsFileToASurvivor) {
    must(
        R"(erecord -e alloc -- sh -c '(while [ ! -e go ]; do sleep 0.05; done; cat /dev/null; echo $LD_PRELOAD > copy) 2> said &'
            touch go; await test -s copy; rm -r $(dirname $(< copy)))");
    EXPECT_EQ(sandbox_.read("said"), "");
}

TEST_F(Preloading, ReachesAnotherUsersDescendants) {
    must("share heap; umask 077; erecord -e alloc --user nobody -- sh -c './heap totals; true'");
    EXPECT_GE(weigh("live").count(at("leak_large")), 3 << 20);
}

TEST_F(Preloading, LetsAPluginOfACProgramThrow) {
    sandbox_.write("host.py", "import ctypes, sys\nctypes.CDLL(sys.argv[1]).throws()\n");
    EXPECT_EQ(must("erecord -e alloc -- /usr/bin/python3 host.py $WORKLOADS/operators.so"),
              "1 20 1\n");
}

TEST_F(Preloading, LeavesAPluginItsOwnOperators) {
    sandbox_.write("pool.cpp", R"(#include <cstddef>
static char pool[64];
void* operator new(size_t) { return pool + 1; }
void operator delete(void*) noexcept {}
extern "C" int is_own() { void* volatile block = operator new(1); operator delete(block); return block == pool + 1; })");
    sandbox_.write("host.py",
                   "import ctypes\nprint(ctypes.CDLL('./pool.so').is_own(), "
                   "hasattr(ctypes.CDLL(None), 'sdallocx'))\n");
    EXPECT_EQ(
        must("c++ -shared -fPIC pool.cpp -o pool.so; erecord -e alloc -- /usr/bin/python3 host.py"),
        "1 False\n");
}

TEST_F(Preloading, DoesNotPassForJemalloc) {
    sandbox_.write("asks.c",
                   "extern void mallocx(void) __attribute__((weak));\n"
                   "int main(void) { return mallocx != 0; }\n");
    EXPECT_EQ(run("cc asks.c -o asks && erecord -e alloc -- ./asks").status, 0);
}

TEST_F(Preloading, LetsSanitizedProgramsStart) {
    for (const std::string kind : {"address", "thread"}) {
        must("cc -fsanitize=" + kind +
             " -D_GNU_SOURCE $SRC/tests/workloads/heap.c -o sanitized\n"
             "ASAN_OPTIONS=detect_leaks=0 erecord -e alloc -- setarch -R ./sanitized totals");
        EXPECT_GE(weigh("live").count(at("leak_large")), 3 << 20) << kind;
    }
}

using CostlyProbes = MemoryTest;

TEST_F(CostlyProbes, StopFollowingFreesAndMakeNoFalseLeak) {
    must(attach("--alloc-interval 64K", "heap busy",
                "await grep -q 'only in brief bursts' messages; sleep 1; touch stop"));
    const std::string messages = sandbox_.read("messages");
    EXPECT_THAT(messages, HasSubstr("is kept under 10% of the targets' CPU"));
    EXPECT_THAT(messages, HasSubstr("frees and mappings were not followed"));
    EXPECT_GT(weigh("alloc").count(at("busy")), 0);
    EXPECT_EQ(weigh("live").count(at("busy")), 0);
    EXPECT_GT(book("live", ".lost.frees_not_followed"), 0);
    EXPECT_THAT(run("ereport top -e live").err, HasSubstr("were not followed"));
}

TEST_F(CostlyProbes, PauseWhereBriefChildrenPayForThem) {
    must(attach("", "heap spawns", "await grep -q 'only in brief bursts' messages; touch stop"));
    EXPECT_THAT(sandbox_.read("messages"), HasSubstr("got its probes a moment later"));
}

}  // namespace
}  // namespace test
