<?php
// Enters and leaves the interpreter's loop all the time, in each way that PHP has.

require __DIR__ . '/clock.php';

class Guard {
    function __destruct() {
        for ($n = 0; $n < 200; $n++);
    }
}

function compare($left, $right) {
    return $left <=> $right;
}

// Its variables are freed after its frame is gone, but inside its loop.
function guarded() {
    $guard = new Guard();
}

function littering($line) {
    $words = explode(' ', $line);
}

function numbers() {
    for ($n = 0; $n < 300; $n++) {
        yield $n;
    }
}

function relay() {
    yield from numbers();
}

function sorting($items) { usort($items, 'compare'); }
function guarding($items) { array_map('guarded', $items); }
function freeing($lines) { array_map('littering', $lines); }
function generating() { foreach (relay() as $n); }

function matching($line) {
    for ($n = 0; $n < 100; $n++) {
        \preg_match('/(\w+) (\w+)\d/', $n ? 'a b' : $line);
    }
}

$items = range(1, 100);
shuffle($items);
$line = str_repeat('some words ', 100);
while (cpu_ms() < $argv[1]) {
    sorting($items);
    guarding(array_slice($items, 70));
    freeing(array_fill(0, 5, $line));
    generating();
    matching($line);
}
