#include <iostream>

#include "tests/runtimes/support.h"

namespace test {
namespace {

class Applications : public RuntimeTest {
protected:
    // `server` listens on a loopback port of its own choice, and says which.
    void expect_named_to_the_root(const std::string& server, const std::string& root,
                                  const std::string& view) const {
        const Recording recording = record(server + R"( >log 2>&1 & server=$!
            await grep -Eq '127.0.0.1:[1-9]' log
            port=$(grep -Eo '127.0.0.1:[1-9][0-9]*' log | sed -n '1s/.*://p')
            load="/usr/bin/python3 $SRC/tests/runtimes/programs/load.py $port"
            $load 3
            $load & $load &
            worker=$(pgrep -P $server || echo $server)
            record_for_cpu_ms 2000 $worker -F 499)",
                                           kOnlyInterpreted);
        const std::string rooted = R"(^[^;]+;(\[truncated\];)?)" + root;
        const double named = recording.count(rooted) - recording.count(rooted + R"(.*\[unknown )");
        std::cout << named << " of " << recording.samples() << " samples are named to the root\n";
        EXPECT_GE(named, 0.99 * recording.samples()) << recording.show();
        EXPECT_GE(recording.number("/stacks/complete"), 0.99 * recording.samples());
        EXPECT_GT(recording.count(rooted + ".*;" + view + kEnd), 0.3 * recording.samples());
    }
};

TEST_F(Applications, RailsUnderLoadIsNamedToTheRoot) {
    REQUIRE(has_program("puma") && run("/usr/bin/ruby -e 'require \"rails\"'").status == 0,
            "puma, ruby-railties and ruby-actionpack");
    // From 3.3 on, Ruby would start a thread of plain C to look at each client's address.
    sandbox_.write("puma.rb", "set_remote_address :localhost");
    expect_named_to_the_root(
        "/usr/bin/puma -C puma.rb -e production -t 2:2 -b tcp://127.0.0.1:0 " + kPrograms +
            "shop.ru",
        R"((<main>|block in Puma::(ThreadPool#spawn_thread|Server#run|Reactor#run|[\w:]+#start!)))",
        "CartsController#show");
}

TEST_F(Applications, DjangoUnderLoadIsNamedToTheRoot) {
    REQUIRE(has_program("gunicorn") && run("/usr/bin/python3 -c 'import django'").status == 0,
            "gunicorn and python3-django");
    expect_named_to_the_root(
        "PYTHONDONTWRITEBYTECODE=1 /usr/bin/gunicorn --threads 2 -b 127.0.0.1:0 --pythonpath " +
            kPrograms + " shop",
        "(<module>;run|Thread._bootstrap);", "show_cart");
}

}  // namespace
}  // namespace test
