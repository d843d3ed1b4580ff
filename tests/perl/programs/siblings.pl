# siblings.pl processes|threads: each of thirty puts a sub of another name where the others have
# theirs. Threads run one after another, so that they get the same memory.

use strict;

sub spin { my $left = 300_000; $left-- while $left }

sub work {
    my $n = shift;
    eval "# line $n\nsub caller_$n { brief_$n() } sub brief_$n { spin() } caller_$n(); 1" or die $@;
}

select undef, undef, undef, 0.3;
for my $n (1000 .. 1029) {
    if ($ARGV[0] eq 'threads') {
        require threads;
        threads->create(\&work, $n)->join;
    } elsif (!fork) {
        work($n);
        exit;
    }
}
1 while wait > 0;
