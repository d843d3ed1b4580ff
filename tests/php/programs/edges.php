<?php
// Spends its time where frames are half built or half gone.

require __DIR__ . '/clock.php';

class Magic {
    function __call($name, $arguments) {}
}

class Plain {}

function calling() {
    $magic = new Magic();
    for ($n = 0; $n < 2000; $n++) {
        $magic->missing();
        new Plain($n);
    }
}

function thrower($depth) {
    if ($depth == 0) {
        throw new Exception();
    }
    thrower($depth - 1);
}

function catching() {
    for ($n = 0; $n < 200; $n++) {
        try {
            array_map('thrower', [2]);
        } catch (Exception $error) {
        }
    }
}

function compiling() {
    for ($n = 0; $n < 300; $n++) {
        eval("return $n;");
    }
}

function relay($depth) {
    yield from $depth ? relay($depth - 1) : [1];
    yield from [2, 3];
}

function generating() {
    for ($n = 0; $n < 200; $n++) {
        foreach (relay(3) as $item);
    }
}

function suspending() {
    while (Fiber::suspend());
}

function switching() {
    $fiber = new Fiber('suspending');
    $fiber->start();
    for ($n = 2000; $n >= 0; $n--) {
        $fiber->resume($n);
    }
}

while (cpu_ms() < $argv[1]) {
    calling();
    catching();
    compiling();
    generating();
    PHP_VERSION_ID >= 80100 && switching();
}
