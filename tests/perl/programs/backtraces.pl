# Spins at the end of many kinds of call chain, and prints what `caller` says of each.

use v5.32;
use utf8;
use warnings;
no warnings qw(recursion void once);
use Config;
use if $Config{useithreads}, 'threads';
use List::Util ();
use Sub::Util ();

our $in_thread;

sub report {
    my @frames;
    for (my $depth = 0; my (undef, $file, $line) = caller $depth; $depth++) {
        my $name = (caller $depth + 1)[3];
        last if !$name && ($in_thread || ${^GLOBAL_PHASE} ne 'RUN');
        utf8::encode($name //= '<main>');
        unshift @frames, "$name|$file|$line";
    }
    syswrite STDOUT, join(';', @frames) . "\n";
    return shift;
}

# One line, so that every sample of it has the backtrace that was printed.
sub spin { my $left = report(500_000); $left-- while $left; 0 }

# The recorder may need a moment for a Perl that the command does not name.
BEGIN { select undef, undef, undef, 0.3 }
BEGIN { spin() }
END { spin() }
# Frames are known again only in an interpreter that was first sampled over a second ago.
select undef, undef, undef, 1.2;

package Shop::Cart {
    use overload '+' => sub { main::spin() }, '""' => \&label;

    sub new { bless {}, shift }
    sub total { main::spin() }
    sub label { main::spin() }
    sub AUTOLOAD { main::spin() }
    sub DESTROY { main::spin() if $_[0]{is_slow} }
    sub TIESCALAR { shift->new }
    sub FETCH { main::spin() }
}

package Shop::Basket { our @ISA = 'Shop::Cart' }

# Perl does not run the statement markers of such short blocks.
sub in_branches {
    my $choice = shift;
    if ($choice == 0) {
        spin();
    } elsif ($choice == 1) {
        if ($choice) {
            spin();
        }
    } else {
        spin();
    }
    my @results = map {
        spin()
    } 1;
}

sub in_loops {
    for my $turn (1) {
        my $left = 1;
        while ($left--) {
            spin();
        }
    }
    (my $text = 'a') =~ s/a/spin()/e;
}

sub in_evals {
    eval { spin(); 1 };
    eval "\n\nspin()";
    eval { eval 'eval { spin() }' };
    eval { die "lost\n" } or spin();
}

sub in_files {
    open my $file, '>', 'Loaded.pm' or die $!;
    print $file "package Loaded;\nBEGIN { main::spin() }\nmain::spin();\n1;\n";
    close $file;
    require './Loaded.pm';
    do './Loaded.pm';
}

sub by_spinning { spin() }

sub in_sorts {
    my @sorted = sort { spin() } 1, 2;
    @sorted = sort {
        my $order = eval { spin() };
        $order
    } 1, 2;
    @sorted = sort by_spinning 1, 2;
}

sub in_callbacks {
    List::Util::first { spin() } 1;
    List::Util::reduce { eval { 1 }; spin() } 1, 2;
    List::Util::any { List::Util::all { spin() } 1 } 1;
    List::Util::pairmap { spin() } 1, 2;
}

sub in_regexes {
    'a' =~ /a(?{ spin() })/;
    my $compiled = qr/a(?{ spin() })/;
    'a' =~ $compiled;
}

sub in_hooks {
    my $cart = Shop::Cart->new;
    tie my $tied, 'Shop::Cart';
    my $fetched = $tied;
    my $sum = $cart + 1;
    my $text = "$cart";
    $cart->{is_slow} = 1;
    undef $cart;
    local @SIG{qw(USR1 __WARN__ __DIE__)} = (sub { spin() }) x 3;
    kill USR1 => $$;
    warn "odd\n";
    eval { die "lost\n" };
}

sub with_odd_names {
    my sub lexical { spin() }
    lexical();
    Sub::Util::set_subname('Given::name', sub { spin() })->();
    sub { local *__ANON__ = 'borrowed'; spin() }->();
    eval "package Café; sub crème { main::spin() } sub 合計 { crème() } 合計()";
    my $orphan = eval 'package Gone; sub left { main::spin() } \&left';
    undef %Gone::;
    $orphan->();
}

sub jumps { goto &by_spinning }

sub in_newer_syntax {
    return if $^V lt v5.36;
    eval <<~'END' or die $@;
        use feature qw(try defer signatures);
        no warnings;
        sub signed ($value = spin()) { spin() }
        signed();
        try { spin(); die "lost\n" }
        catch ($error) { spin() }
        { defer { spin() } 1 }
        1
        END
    return if $^V lt v5.38;
    eval <<~'END' or die $@;
        use feature 'class';
        no warnings;
        class Shop::Till {
            field $sum = main::spin();
            ADJUST { main::spin() }
            method open { main::spin() }
        }
        Shop::Till->new->open;
        1
        END
}

sub dive {
    my $depth = shift;
    return spin() if $depth == 0;
    return List::Util::first { dive($depth - 1) } 1 if $depth % 100 == 0;
    dive($depth - 1);
}

Shop::Cart->new->total;
Shop::Basket->new->total;
Shop::Cart->not_defined;
in_branches($_) for 0 .. 2;
in_loops();
in_evals();
in_files();
in_sorts();
in_callbacks();
in_regexes();
in_hooks();
with_odd_names();
jumps();
in_newer_syntax();
dive(1500);
if (my $child = fork) {
    waitpid $child, 0;
} else {
    by_spinning();
    exec 'true';
}
if ($Config{useithreads}) {
    my $thread = threads->create(sub { $in_thread = 1; in_sorts() });
    by_spinning();
    $thread->join;
}
