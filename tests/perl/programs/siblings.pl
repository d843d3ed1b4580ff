# siblings.pl processes|threads: each of thirty puts a sub of another name where the others have
# theirs. Threads run one after another, so that they get the same memory.

use strict;

# Frames are known again only in a thread that was first sampled over a second ago.
sub age {
    my $left = 600_000;
    $left-- while $left;
    select undef, undef, undef, shift;
}

# The innermost frame is read each time, so its number tells whose the others must be.
sub work {
    my ($n, $seconds) = @_;
    age($seconds);
    eval <<~END or die $@;
        sub caller_$n { spin() } caller_$n();
        # line $n brief_$n
        sub spin { my \$left = 300_000; \$left-- while \$left } 1
        END
}

select undef, undef, undef, 0.3;
for my $n (1000 .. 1029) {
    if ($ARGV[0] eq 'threads') {
        require threads;
        threads->create(\&work, $n, $n == 1010 || $n == 1020 ? 1.2 : 0)->join;
    } elsif (!fork) {
        work($n, 1.2);
        exit;
    }
}
1 while wait > 0;
