# Spends its time in Perl that C has called, and in C that Perl has called.

use strict;
use List::Util qw(first sum0);

sub spin { my $left = 300; $left-- while $left; 0 }

package Price { use overload '<=>' => sub { main::spin() } }

sub searches { first { eval { spin() } } 1 .. 2 }
sub sorts    { my @sorted = sort { $a <=> $b or 0 } map { bless [], 'Price' } 1 .. 3 }
sub adds     { sum0(@_) }
sub asks     { $_[0]->isa('Nothing') for 1 .. 100 }

sub writes   { write REPORT }

format REPORT =
@<
spin()
.

open REPORT, '>', '/dev/null' or die $!;
my @numbers = 1 .. 5000;
select undef, undef, undef, 0.3;
for (1 .. 4000) {
    searches();
    sorts();
    adds(@numbers);
    asks('Price');
    writes();
}
