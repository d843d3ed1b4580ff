# Spins for a minute in Perl that C has called, and prints a line once it does.

use List::Util 'first';

sub inner { my $count = shift; $count-- while $count; 0 }

sub outer {
    syswrite STDOUT, "ready\n";
    first { inner($_) } 1_000_000 while (times)[0] < 60;
}

outer();
