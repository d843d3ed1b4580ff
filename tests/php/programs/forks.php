<?php
// A child runs what its parent has put into opcache. It maps only those pages that it touches, and
// padding keeps the names, the functions and their instructions apart.

require __DIR__ . '/clock.php';

$padding = 'if (isset($_GET["never"])) {' . str_repeat('f();', 1500) . '}';
$source = "<?php\n";
for ($n = 0; $n < 3; $n++) {
    $call = $n < 2 ? 'step' . ($n + 1) . '();'
        : 'while (cpu_ms() < 300) for ($n = 0; $n < 999999; $n++);';
    $source .= "function step$n() { $padding $call $padding }\n";
    $source .= "function pad$n() { f('" . str_repeat($n, 200000) . "'); }\n";
}
file_put_contents('steps.php', $source);
require 'steps.php';
if (pcntl_fork() == 0) {
    step0();
}
pcntl_wait($status);
