<?php
// Spends its time in code that is no destructor, and that runs as a callback's variables are freed.

require __DIR__ . '/clock.php';

// Partly in C code, which uses the loop's registers for other things.
function spin() {
    for ($n = 0; $n < 50000; $n++);
    md5(str_repeat('some words', 5000));
}

class Sieve extends php_user_filter {
    function onClose(): void { spin(); }
}

function unfinished() {
    try {
        yield;
    } finally {
        spin();
    }
}

function opening() {
    $stream = fopen('php://memory', 'r');
    stream_filter_append($stream, 'sieve', STREAM_FILTER_READ);
}

function starting() {
    $generator = unfinished();
    $generator->current();
}

stream_filter_register('sieve', 'Sieve');
while (cpu_ms() < $argv[1]) {
    array_map('opening', [1]);
    array_map('starting', [1]);
}
