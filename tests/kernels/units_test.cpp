#include <gmock/gmock.h>

#include "tests/kernels/guest.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kInside = R"(
    inside() { mkdir -p $1; echo $BASHPID >$1/cgroup.procs; exec "${@:2}"; }
    slice=/sys/fs/cgroup/system.slice
)";

class Units : public BackendTest {};

TEST_P(Units, AreFoundByNameAndFollowedThroughARestart) {
    const Recording recording = record_with_backend(kInside + R"(
        mkdir -p $slice/web.service
        erecord -F 999 --backend $backend --unit $' Web\n' 2>err & recorder=$!
        await test -s profile.ecap
        (inside $slice/web.service alpha 100)
        (inside $slice/web-cache.service stacks spin 50)
        await rmdir $slice/web.service
        mkdir $slice/web.service
        await grep -q 'made anew' err
        (inside $slice/web.service beta 100)
        kill -INT $recorder
        wait $recorder)");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 70));
    EXPECT_TRUE(recording.all("beta_work", kToMain + "twin_run;beta_work", 70));
    EXPECT_EQ(recording.count("^stacks;"), 0);
    EXPECT_THAT(must("ereport info"),
                HasSubstr("cgroup /system.slice/web.service (unit web.service)"));
}

FOR_EACH(Units, "bpf", "perf");

class Containers : public GuestTest {};

TEST_F(Containers, AreFoundByAPrefixAndHaveTheirWaitsInAFlightRecording) {
    must(kInside + R"(
        tail=0123456789abcdef0123456789abcdef0123456789abcdef0123456789ab
        inside $slice/docker-77a1$tail.scope sleep 60 & await runs $! sleep
        inside $slice/docker-77b2$tail.scope beta 60000 & await runs $! beta
        erecord --container 77 2>ambiguous || test $? = 125
        erecord -F 999 --container 77A --off-cpu --flight 10s -- \
            bash -c "echo \$\$ >$slice/docker-77a1$tail.scope/cgroup.procs; exec alpha 100"
        mv profile-*.ecap profile.ecap)");
    const Recording recording(sandbox_);
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 70));
    EXPECT_EQ(recording.count("^beta;"), 0);
    EXPECT_THAT(must("ereport folded --off-cpu"), HasSubstr("sleep;"));
    EXPECT_THAT(must("ereport info"), HasSubstr("(container 77a101234567)"));
    EXPECT_THAT(must("ereport pack --redact -o r.ecap; ereport info r.ecap"),
                Not(HasSubstr("77a101234567")));
    EXPECT_THAT(sandbox_.read("ambiguous"), AllOf(HasSubstr("77a1012"), HasSubstr("77b2012")));
}

}  // namespace
}  // namespace test
