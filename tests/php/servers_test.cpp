#include <fmt/format.h>

#include <iostream>

#include "tests/php/php_support.h"

namespace test {
namespace {

class PhpWiki : public PhpSetupTest {};
INSTANTIATE_TEST_SUITE_P(, PhpWiki,
                         ::testing::Values(PhpSetup{"debian", PhpSetup::kPlain},
                                           PhpSetup{"debian", PhpSetup::kOpcache},
                                           PhpSetup{"debian", PhpSetup::kTracingJit}),
                         [](const auto& setup) { return setup.param.label(); });

TEST_P(PhpWiki, UnderLoadIsWholeAndNamed) {
    REQUIRE(std::filesystem::exists(kDebianFpm) && std::filesystem::exists("/usr/share/dokuwiki"),
            "php-fpm and dokuwiki");
    const Recording recording = record(fmt::format(
        R"({}wiki.sh -d zend_extension=opcache {} & server=$!
        await test -S fpm.sock
        load() {{ {} /usr/share/dokuwiki/doku.php 'id=cart&purge=true' 75.00 "$@"; }}
        load 2
        load & load &
        record_for_cpu_ms 1500 $(pgrep -P $server) -F 999)",
        kPhpPrograms, GetParam().options(), kAsk));
    const double good = count_whole_and_named(recording);
    std::cout << good << " of " << recording.samples() << " samples are whole and named\n";
    EXPECT_GE(good, 0.99 * recording.samples()) << recording.show(R"(\[(incomplete|unknown))");
    EXPECT_GE(recording.number("/stacks/complete"), 0.99 * recording.samples());
    EXPECT_TRUE(recording.all(R"(^[^;]+;[^\[].*;dokuwiki.Ui.PageView::show;)",
                              R"(;_start;.*;execute_ex;\{main\};act_dispatch;include;tpl_content;)",
                              0.3 * recording.samples()));
}

class PhpModule : public PhpTest {};

TEST_F(PhpModule, IsFoundInApache) {
    REQUIRE(std::filesystem::exists("/usr/sbin/apache2") &&
                std::filesystem::exists("/usr/lib/apache2/modules/libphp" + debian_php_version() +
                                        ".so"),
            "apache2-bin and libapache2-mod-php");
    sandbox_.write("cart", R"(<?php
        function total() { for ($n = 0; $n < 1000000; $n++); return '75.00'; }
        echo array_map('total', [1])[0];)");
    const Recording recording = record(fmt::format(R"(chmod a+rx . cart
        port=$(/usr/bin/python3 -c 'import socket
print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
        erecord -F 999 -- setsid {}apache.sh $port & recorder=$!
        await grep -q 'resuming normal' apache.log
        trap 'kill $(<apache.pid); end_jobs' EXIT
        /usr/bin/python3 $SRC/tests/runtimes/programs/load.py $port 60
        kill $(<apache.pid)
        trap end_jobs EXIT
        wait $recorder)",
                                                   kPhpPrograms));
    EXPECT_TRUE(recording.all(
        ";total", R"(^apache2;_start;.*;ap_run_handler;.*;\{main\};array_map;.*;execute_ex;total)",
        50));
}

}  // namespace
}  // namespace test
