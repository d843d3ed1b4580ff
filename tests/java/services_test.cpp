// JVMs that already run, and real programs.
#include <fmt/format.h>

#include <iostream>

#include "tests/java/java_support.h"

namespace test {
namespace {

class JavaServices : public JavaTest {
protected:
    // Starts Idle as pid 1 of a container, in which alone its JDK is at that path. It goes on at
    // each line to descriptor 3.
    std::string idle_in_container() const {
        const std::string launcher = java();
        return fmt::format(R"(mkfifo input; mkdir jdk
            unshare --pid --fork --mount-proc sh -c 'mount --rbind {} jdk && exec "$@"' - jdk{} Idle <input >out &
            exec 3>input; await grep -q ready out; jvm=$(pgrep -P $!)
            )",
                           home(), launcher.substr(home().size()));
    }

    static void expect_whole_and_named(const Recording& recording) {
        const std::string lacking = R"(\[(incomplete|truncated|unknown Java|jit:))";
        std::cout << recording.count(lacking) << " of " << recording.samples()
                  << " samples lack something\n";
        EXPECT_LE(recording.count(lacking), 0.01 * recording.samples()) << recording.show(lacking);
    }
};

TEST_P(JavaServices, AreReadInAContainerOnEitherBackend) {
    must(idle_in_container() + R"(echo >&3
        for backend in bpf perf; do
            record_for_cpu_ms 400 $jvm -F 999 --backend $backend; mv profile.ecap $backend.ecap
        done)");
    for (const std::string capture : {"bpf.ecap", "perf.ecap"}) {
        EXPECT_TRUE(
            Recording(sandbox_, capture, "")
                .all(R"(Probe\.spin)", kToJava + R"(Idle\.main;Idle\.work;Probe\.spin)", 200));
    }
}

// Each file defines the wait anew, long after its stack was walked.
TEST_P(JavaServices, ShowWhereTheyWait) {
    must(idle_in_container() + R"(
        erecord -p $jvm --off-cpu --rotate 500ms --duration 1700ms -o part.ecap
        parts=(part-*.ecap); mv "${parts[2]}" profile.ecap)");
    const Recording waits(sandbox_, "profile.ecap", "--off-cpu");
    const std::string to_nap = kToJava + R"(java\.lang\.Thread\.run;Idle\.nap;)";
    // Between its sleeps it may be preempted anywhere.
    EXPECT_TRUE(waits.all(R"(Idle\.nap)", to_nap + ".*schedule", 1));
    EXPECT_TRUE(waits.all(R"(Idle\.nap.*futex)", to_nap + R"(.*Thread\.sleep.*futex)",
                          static_cast<int>(waits.count(R"(Idle\.nap)") / 2)));
    EXPECT_TRUE(waits.all(
        R"(Idle\.listen)",
        kToJava + R"(Idle\.main;Idle\.listen;.*FileInputStream\.readBytes;.*pipe_read)", 1));
    EXPECT_NEAR(waits.count(R"(Idle\.listen)"), waits.count(R"(Idle\.nap)"),
                0.3 * waits.count(R"(Idle\.nap)"));
}

TEST_P(JavaServices, JavacIsWholeAndNamed) {
    // Classes that call each other through generics and lambdas.
    for (int number = 0; number < 1500; ++number) {
        std::string members;
        for (int method = 0; method < 12; ++method) {
            members += fmt::format(
                "static <T extends Comparable<T>> java.util.List<String> m{0}(java.util.List<T> "
                "all) {{ "
                "return C{1}.m{0}(all).stream().filter(text -> text.length() > {0}).sorted()"
                ".map(text -> text + all.size()).collect(java.util.stream.Collectors.toList()); "
                "}}\n",
                method, (number + 1) % 1500);
        }
        sandbox_.write(fmt::format("C{}.java", number),
                       fmt::format("class C{} {{\n{}}}\n", number, members));
    }
    const Recording recording =
        record(home() + "/bin/javac *.java & record_for_cpu_ms 5000 $! -F 499", "");
    expect_whole_and_named(recording);
    EXPECT_GT(recording.count(kToJava +
                              R"(com\.sun\.tools\.javac\.Main\.main;.*\.JavaCompiler\.compile;)"),
              0.1 * recording.samples());
}

FOR_JDKS(JavaServices, jdk_names());

using JavaTomcat = JavaServices;

TEST_P(JavaTomcat, UnderLoadIsWholeAndNamed) {
    REQUIRE(std::filesystem::exists("/usr/share/tomcat10") && has_program("wrk"),
            "tomcat10-common and wrk");
    const Recording recording = record(
        "JAVA=" + home() + "/bin/java " + kJavaPrograms + R"sh(tomcat.sh >log 2>&1 & server=$!
        await grep -q 'Server startup' log
        url=http://127.0.0.1:$(sed -n 's/.*Starting ProtocolHandler.*-\([0-9]*\)".*/\1/p' log)/cart.jsp
        python3 -c "import urllib.request as r; assert b'Total: 97.5' in r.build_opener(r.ProxyHandler({})).open('$url').read()"
        wrk -t1 -c4 -d300s $url >/dev/null &
        record_for_cpu_ms 3000 $server -F 499)sh",
        "");
    expect_whole_and_named(recording);
    EXPECT_GT(recording.count(
                  kToJava +
                  R"(java\.lang\.Thread\.run;.*CoyoteAdapter\.service;.*cart_jsp\._jspService)"),
              0.1 * recording.samples());
}

// Debian builds it for its own JDK.
FOR_JDKS(JavaTomcat, std::vector<std::string>{"debian"});

}  // namespace
}  // namespace test
