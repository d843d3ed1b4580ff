# Enters and leaves subs all the time and in every way, for that many turns. Each sub is in a file
# of its own name. It prints which frame may call which.

use strict;
use List::Util ();
use Scalar::Util ();

package Value { use overload '+' => \&main::added, fallback => 1 }
*Value::DESTROY = \&destroyed;

my %subs = (
    left      => ['my $sum = one() + two(); $sum',                  qw(one two)],
    right     => ['for (1, 2) { return three() if $_ == 2 }',       qw(three)],
    one       => ['1'],
    two       => ['my @copy = @_; 2'],
    three     => ['Scalar::Util::reftype([]); 3',                   qw(reftype)],
    recurs    => ['$_[0] ? recurs($_[0] - 1) : List::Util::max(1)', qw(recurs max)],
    jumper    => ['goto &two'],
    leaps     => ['jumper(1)',                                      qw(jumper two)],
    catches   => ['eval { passes() }',                              qw((eval) passes)],
    passes    => ['throws(); 1',                                    qw(throws)],
    throws    => ['die "lost\n"'],
    sorts     => ['my @sorted = sort { compares() } 1 .. 3',        qw(compares)],
    compares  => ['$a <=> $b'],
    searches  => ['&List::Util::first(\&rejects, 1 .. 3)',          qw(first)],
    rejects   => ['0'],
    overloads => ['my $sum = bless([], "Value") + 1; 0',            qw(added destroyed)],
    added     => ['1'],
    destroyed => ['1'],
    asks      => ['main->can("one"); main->isa("Value")',           qw(can isa)],
);
my @roots = qw(left right recurs leaps catches sorts searches overloads asks);
print "<main> $_\n" for @roots;
print "first rejects\n(eval) passes\n(eval) destroyed\noverloads (eval)\n";
for my $name (keys %subs) {
    my ($body, @callees) = @{ $subs{$name} };
    print "$name $_\n" for @callees;
    eval "sub $name {\n# line 7 \"$name\"\n$body }; 1" or die $@;
}
my @calls = map { \&$_ } @roots;
select undef, undef, undef, 0.3;
# The pause lets the second half be walked by frames that are known again.
# line 7 "<main>"
for (1, 2) { for (1 .. $ARGV[0] / 2) { $_->(3) for @calls } select undef, undef, undef, 1.2 if $_ == 1 }
