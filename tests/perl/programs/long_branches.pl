# A chain of subs, each of which calls the next under an `if` with a long condition. Each `if` is on
# line 1 and each call on line 2. No sample can search them all, and none the whole of the first.

use strict;

our $empty;

sub spin { my $left = shift; $left-- while $left }

for my $step (0 .. 11) {
    my $values = join ',', ('$empty') x ($step ? 400 : 1500);
    my $call = $step < 11 ? 'step_' . ($step + 1) . '()' : 'spin(10_000_000)';
    eval "# line 1\nsub step_$step { if (join '', 1, $values) {\n$call } else { die } }"
        . " 1" or die $@;
}
select undef, undef, undef, 0.3;
# Frames are known again only in an interpreter that was first sampled over a second ago.
spin(600_000);
select undef, undef, undef, 1.2;
step_0();
