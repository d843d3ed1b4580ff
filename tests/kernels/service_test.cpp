#include <gmock/gmock.h>

#include <cerrno>
#include <set>
#include <sstream>

#include "tests/kernels/guest.h"

namespace test {
namespace {

using ::testing::ElementsAre;

using Words = std::vector<std::string>;

Words split(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

// Runs erecord with the user, capabilities, limit and system calls that the unit file gives it.
class Service : public BackendTest {
protected:
    Words setting(const std::string& key) const {
        return split(must("sed -n 's/^" + key + "=//p' $SRC/packaging/erecord.service"));
    }

    std::set<std::string> allowed_calls() const {
        std::map<std::string, Words> groups;
        std::istringstream listing(must("systemd-analyze syscall-filter"));
        std::string group;
        for (std::string line; std::getline(listing, line);) {
            const Words words = split(line);
            if (!line.starts_with(' ')) {
                group = line;
            } else if (words.size() == 1) {
                groups[group].push_back(words[0]);
            }
        }
        std::set<std::string> calls;
        for (Words names = setting("SystemCallFilter"); !names.empty();) {
            const std::string name = names.back();
            names.pop_back();
            if (name.starts_with('@')) {
                names.insert(names.end(), groups.at(name).begin(), groups.at(name).end());
            } else {
                calls.insert(name);
            }
        }
        return calls;
    }

    // Defines `service OPTION...`. A call that the unit bars kills it, so that none goes unnoticed.
    std::string define_service(std::map<std::string, int> failing = {}) const {
        // DynamicUser implies RestrictSUIDSGID, which cannot look into this call and so bars it.
        failing["openat2"] = ENOSYS;
        std::string calls;
        for (const std::string& call : allowed_calls()) {
            calls +=
                " " + call + (failing.contains(call) ? "=" + std::to_string(failing[call]) : "");
        }
        std::string held = "-all";
        for (const std::string& capability : setting("AmbientCapabilities")) {
            held += ",+" + capability.substr(std::string("CAP_").size());
        }
        const std::string locked =
            setting("LimitMEMLOCK") == Words{"infinity"} ? "unlimited" : "$(ulimit -l)";
        return "held=" + held + "; locked=" + locked + "; calls='" + calls + R"('
            share erecord confined
            service() {
                ulimit -l $locked
                exec setpriv --reuid nobody --regid nogroup --clear-groups --inh-caps ${held,,} \
                    --ambient-caps ${held,,} ./confined $calls -- ./erecord --backend $backend "$@"
            }
            inside() { echo $BASHPID >"/sys/fs/cgroup/$1/cgroup.procs"; exec "${@:2}"; }
            )";
    }

    // Each program is gone before the recorder can look at it.
    void expect_cgroups_of_brief_processes(const std::string& service) const {
        record_with_backend(service + R"(
            mkdir -p /sys/fs/cgroup/{parent,own/deep,removed}
            service -a -F 199 & recorder=$!
            await test -s profile.ecap
            echo $BASHPID >/sys/fs/cgroup/parent/cgroup.procs
            # The recorder learns this shell's cgroup, which is none of its children's.
            for _ in {1..3000}; do :; done
            sleep 1.1
            kill -STOP $recorder
            (inside own/deep alpha 50)
            (inside removed beta 50)
            (inside . shares 1)
            rmdir /sys/fs/cgroup/removed
            kill -CONT $recorder
            echo $BASHPID >/sys/fs/cgroup/cgroup.procs
            kill -INT $recorder
            await_exit $recorder)");
        EXPECT_THAT(split(must(R"(ereport sqlite -o p.db
            sqlite3 p.db "SELECT DISTINCT comm || ':' || ifnull(cgroup, '') FROM processes
                          WHERE comm IN ('alpha', 'beta', 'shares') ORDER BY 1")")),
                    ElementsAre("alpha:/own/deep", "beta:", "shares:/"));
    }
};

TEST_P(Service, GivesABriefProcessItsOwnCgroupOrNone) {
    expect_cgroups_of_brief_processes(define_service());
}

TEST_P(Service, DoesSoAlsoWhereFileHandlesAreBarred) {
    expect_cgroups_of_brief_processes(define_service({{"open_by_handle_at", EPERM}}));
}

TEST_P(Service, NeedsNoOtherCallToRotateAndToReadOthersFiles) {
    const Recording recording = record_with_backend(define_service() + R"(
        options=$(sed -n 's/^ERECORD_OPTIONS=//p' $SRC/packaging/erecord.default)
        mkdir -m 700 private; cp $WORKLOADS/{alpha,beta} private
        private/alpha 60000 &
        await runs $! alpha
        rm private/alpha
        mkdir -m 777 state
        service $options --rotate 1 --keep 2 -F 99 --output state/profile.ecap & recorder=$!
        await compgen -G 'state/*.ecap'
        first=(state/*.ecap)
        private/beta 60000 &
        await test ! -e $first
        kill -TERM $recorder
        wait $recorder
        cat state/*.ecap >profile.ecap
        ereport symbols add $WORKLOADS/alpha)");
    EXPECT_TRUE(recording.all("^alpha;.*;spin$", kToMain + "twin_run;alpha_work", 20));
    EXPECT_TRUE(recording.all("^beta;.*;spin$", kToMain + "twin_run;beta_work", 20));
}

FOR_EACH(Service, "bpf", "perf");

}  // namespace
}  // namespace test
