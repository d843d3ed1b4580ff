<?php
// Spends its time on the variables of a generator that has ended, while two others wait for it.

require __DIR__ . '/clock.php';

function spin() { for ($n = 0; $n < 200000; $n++); }

class Guard {
    function __destruct() { spin(); }
}

function unfinished() {
    try {
        yield;
    } finally {
        spin();
    }
}

function inner($throws) {
    $guard = new Guard();
    $other = unfinished();
    $other->current();
    $words = explode(' ', str_repeat('some words ', 20000 + $throws));
    yield count($words);
    if ($throws) {
        throw new Exception();
    }
}

function middle($throws) { yield from inner($throws); }
function outer($throws) { yield from middle($throws); }

for ($turn = 0; cpu_ms() < $argv[1]; $turn++) {
    try {
        foreach (outer($turn % 2) as $item);
    } catch (Exception $error) {
    }
}
