<?php
// Spins at the end of many kinds of call chain, and prints its own backtrace of each.

namespace Shop;

require __DIR__ . '/clock.php';

function shown_name($call) {
    if (strpos($call['function'], '{closure') !== false) {
        return '{closure}';
    }
    return (isset($call['class']) ? strtok($call['class'], "\0") . '::' : '') . $call['function'];
}

// A backtrace has each call with its caller's place. A profile has each function with its own.
function report() {
    $calls = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    $frames = [];
    foreach ($calls as $depth => $call) {
        $caller = $calls[$depth + 1] ?? null;
        if ($caller || isset($call['file'])) {
            $name = $caller ? shown_name($caller) : '{main}';
            $frames[] = $name . '|' . ($call['file'] ?? '') . '|' . ($call['line'] ?? 0);
        }
    }
    echo implode(';', array_reverse($frames)), "\n";
    return \cpu_ms() + 5;
}

// One line, so that every sample of it has the backtrace that was printed.
function spin() { $until = report(); while (\cpu_ms() < $until) { for ($n = 0; $n < 99999; $n++); } }

trait Priced {
    function price() { spin(); }
}

class Basket {
    function inherited() { spin(); }
}

class Cart extends Basket implements \IteratorAggregate {
    use Priced;

    function __construct() { spin(); }
    function __destruct() { spin(); }
    function __call($name, $arguments) { spin(); }
    function __get($name) { spin(); }
    function __toString() { spin(); return ''; }
    static function open() { spin(); }

    function total() {
        $items = [2, 1];
        usort($items, function ($left, $right) {
            array_map(fn () => spin(), [1]);
            return 0;
        });
    }

    function getIterator(): \Generator {
        spin();
        yield 1;
    }
}

class Shelf extends \ArrayIterator {
    #[\ReturnTypeWillChange]
    function current() { spin(); }
}

function inner() {
    spin();
    yield 1;
    spin();
}

function middle() {
    yield from inner();
    spin();
}

function outer($depth) {
    yield from $depth ? outer($depth - 1) : middle();
    yield from new Shelf([1]);
}

function spread_over_lines() {
    return [
        0,
        spin(),
        1,
    ];
}

function in_clauses() {
    try {
        throw new \Exception();
    } catch (\Exception $error) {
        spin();
    } finally {
        spin();
    }
}

function fail() {
    throw new \Exception();
}

function unwound() {
    [new Cart(), fail()];
}

function dive($depth) {
    $depth ? dive($depth - 1) : spin();
}

function dive_through_c($depth) {
    $depth ? array_map('Shop\dive_through_c', [$depth - 1]) : spin();
}

function in_fibers() {
    $fiber = new \Fiber(function () {
        spin();
        \Fiber::suspend();
        (new \Fiber('Shop\spin'))->start();
    });
    $fiber->start();
    $fiber->resume();
}

function 合計() { spin(); }

function visit() {
    $cart = new Cart();
    Cart::open();
    $cart->total();
    $cart->price();
    $cart->inherited();
    $cart->not_defined();
    $cart->not_set;
    \implode(',', [$cart, $cart]);
    \Closure::fromCallable([$cart, 'price'])();
    (new \ReflectionMethod($cart, 'price'))->invoke($cart);
    (new class { function nameless() { spin(); } })->nameless();
    foreach ($cart as $item);
    foreach (outer(2) as $item);
    outer(0)->current();
    preg_replace_callback('/a/', fn () => spin(), 'a');
    spread_over_lines();
    in_clauses();
    try {
        unwound();
    } catch (\Exception $error) {
    }
    eval("\n\nShop\\spin();");
    include 'included.php';
    require $GLOBALS['long_path'];
    合計();
    dive(1500);
    dive_through_c(750);
    PHP_VERSION_ID >= 80100 && in_fibers();
}

$long_path = str_repeat('long', 60) . '/' . str_repeat('path', 60) . '.php';
@mkdir(dirname($long_path));
foreach (['included.php', $long_path] as $path) {
    file_put_contents($path, "<?php\n\nShop\\spin();");
}
register_shutdown_function(function () { spin(); spin(); spin(); });
// The later rounds run what the first has made hot.
for ($round = 0; $round < 3; $round++) {
    visit();
}
