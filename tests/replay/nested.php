<?php
// Spins for a minute in PHP that C has called, and prints a line once it does.

function inner($count) {
    while ($count-- > 0);
}

function outer() {
    echo "ready\n";
    while (getrusage()['ru_utime.tv_sec'] < 60) {
        array_map('inner', [1000000]);
    }
}

outer();
