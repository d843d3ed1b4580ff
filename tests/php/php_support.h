#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "tests/support/recording.h"

namespace test {

inline const std::string kPhpPrograms = "$SRC/tests/php/programs/";
// Such as "8.2".
std::string debian_php_version();
inline const std::string kDebianPhp = "/usr/bin/php" + debian_php_version();
inline const std::string kDebianFpm = "/usr/sbin/php-fpm" + debian_php_version();
// The start of a command that asks the server of fpm.sh for pages.
inline const std::string kAsk = "/usr/bin/python3 " + kPhpPrograms + "fastcgi.py fpm.sock ";

// One installation, run in one way.
struct PhpSetup {
    enum Mode { kPlain, kOpcache, kTracingJit, kFunctionJit };

    // "debian", or one of chosen_runtimes.
    std::string installation;
    Mode mode = kPlain;

    bool has_jit() const { return mode >= kTracingJit; }
    bool is_at_least(const std::string& name) const {
        return (installation == "debian" ? "php_" + debian_php_version() : installation) >= name;
    }
    // Fit for a test's name.
    std::string label() const;
    // `name` is "php" or "php-cgi".
    std::string program(const std::string& name = "php") const;
    // Without the one that loads opcache.
    std::string options() const;
};

inline std::ostream& operator<<(std::ostream& stream, const PhpSetup& setup) {
    return stream << setup.label();
}

// Debian's and those in $ERECORD_TEST_RUNTIMES, each in those of the modes that it has.
std::vector<PhpSetup> php_setups(const std::vector<PhpSetup::Mode>& modes);

class PhpTest : public RecorderTest {
protected:
    void SetUp() override;
    // Samples of profile.ecap by their PHP frames, as "name|file|line;..." from the root.
    std::map<std::string, uint64_t> backtraces() const;
    // The samples that are whole, and have no frame that is unknown.
    static double count_whole_and_named(const Recording& recording);
};

class PhpSetupTest : public PhpTest, public ::testing::WithParamInterface<PhpSetup> {
protected:
    // The command line for a program of tests/php/programs.
    std::string running(const std::string& program) const;
};

}  // namespace test

#define FOR_PHP_SETUPS(suite, ...)                                                            \
    INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(::test::php_setups({__VA_ARGS__})), \
                             [](const auto& setup) { return setup.param.label(); })
