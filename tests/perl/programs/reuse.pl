# reuse.pl COUNT makes, runs and frees code that differs only in a number: in the name of a sub, of
# its package, or of its file. Each is called by a lasting sub with that number. The recorder, its
# parent, is stopped for half of the time, so that it finds other code at the same addresses.

use strict;
use Sub::Util ();

sub spin { my $left = 60_000; $left-- while $left }

my @numbers = 1000 .. 999 + shift;
eval "# line $_\nsub caller_$_ { \$_[0]->() }" for @numbers;
select undef, undef, undef, 0.3;
# Frames are known again only in an interpreter that was first sampled over a second ago.
spin() for 1 .. 10;
select undef, undef, undef, 1.2;

for my $n (@numbers) {
    kill $n % 20 ? 'CONT' : 'STOP', getppid if $n % 10 == 0;
    my $caller = \&{"caller_$n"};
    $caller->(eval "# line 1 \"brief\"\nsub Named::brief_$n { spin() } \\&Named::brief_$n");
    delete $Named::{"brief_$n"};
    $caller->(eval "# line 1 \"brief\"\nsub Brief_${n}::run { spin() } \\&Brief_${n}::run");
    delete $::{"Brief_${n}::"};
    $caller->(Sub::Util::set_subname("Closure::brief_$n", sub { spin($n) }));
    $caller->(sub { eval "# line 1 \"brief_$n\"\nspin()" });
}
kill CONT => getppid;
