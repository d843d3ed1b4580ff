// The perf backend's walk of a second stack rests on each kernel's scheduler.

#include "tests/kernels/guest.h"

namespace test {
namespace {

const std::string kScript = R"(
    cat >turns.pl <<'END'
my $text = 'ab' x 100;
sub by_match { my $made = $text =~ /^(?:a|bb?)*$/ }
sub by_format { my $made = sprintf '%vd' x 3, ($text) x 3 }
while ((times)[0] < $ARGV[0]) { by_match(), by_format() for 1 .. 20 }
END
)";

class Readers : public GuestTest, public ::testing::WithParamInterface<std::string> {};
FOR_EACH(Readers, "root", "nobody", "whole_machine");

TEST_P(Readers, PreemptTheTargetAtTheTick) {
    const Recording recording =
        record(kScript + "share erecord\n" + (GetParam() == "nobody" ? "as_nobody " : "") +
               "./erecord -F 199 --backend perf " + (GetParam() == "whole_machine" ? "-a" : "") +
               " -- perl turns.pl 1");
    // A stripped Perl 5.40 no longer names the functions of the ops themselves.
    const std::string in_op = ";Perl_(regexec_flags|do_sprintf)";
    EXPECT_TRUE(recording.all(";main::by_.*" + in_op,
                              "by_match;[^;]+;Perl_regexec_flags|by_format;[^;]+;Perl_do_sprintf",
                              0.5 * recording.count(in_op)));
    EXPECT_GT(recording.count(in_op), 100) << recording.show();
}

TEST_F(Cpus, TheirReadersGoAndComeWithThem) {
    const Recording recording = record(kScript + R"(
        erecord --backend perf -a -- sh -ec '
            taskset -c 1 perl turns.pl 0.5
            echo 0 >/sys/devices/system/cpu/cpu1/online; sleep 2
            echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 2
            taskset -c 1 perl -e "sub later { 1 while (times)[0] < 2 } later"')");
    EXPECT_GE(recording.count(";main::later"), 5) << recording.show("^perl");
}

}  // namespace
}  // namespace test
