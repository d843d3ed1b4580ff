# Spins in a sub whose body cannot be read, as if its page had been swapped out. A sub that runs does
# not look at its body, so the pointer to that may lead nowhere meanwhile.

use strict;

open my $memory, '+<', '/proc/self/mem' or die $!;

sub hidden {
    sysseek $memory, 0 + \&hidden, 0;
    sysread $memory, my $body, 8 or die $!;
    sysseek $memory, -8, 1;
    syswrite $memory, pack 'Q', 4096 or die $!;
    my $left = 10_000_000;
    $left-- while $left;
    sysseek $memory, -8, 1;
    syswrite $memory, $body;
}

sub outer { hidden() }

select undef, undef, undef, 0.3;
outer();
