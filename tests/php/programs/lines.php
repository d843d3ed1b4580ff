<?php
// Spends its time on two lines that call nothing, after one that does.

require __DIR__ . '/clock.php';

function count_up() {
    $until = cpu_ms();
    for ($n = 0; $n < 300000; $n++);
    for ($n = 0; $n < 100000; $n++);
}

while (cpu_ms() < $argv[1]) {
    count_up();
}
