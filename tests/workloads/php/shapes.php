<?php
// Usage: shapes.php SECONDS. Spends that long in each way that PHP has of calling a function.

namespace Shop;

require __DIR__ . '/clock.php';

trait Sums
{
    function sum() { spin(); }
}

class Cart
{
    use Sums;

    static function total() { spin(); }
    function load() { include __DIR__ . '/included.php'; }
    function __call($name, $arguments) { spin(); }
    function __destruct() { spin(); }
}

class Shelf implements \Iterator
{
    private $place = 0;

    function current(): mixed { return spin(); }
    function key(): mixed { return $this->place; }
    function next(): void { $this->place++; }
    function rewind(): void {}
    function valid(): bool { return $this->place < 2; }
}

function compare($left, $right) { spin(); return $left <=> $right; }
function sorts() { $pair = [2, 1]; usort($pair, 'Shop\compare'); }
function produces() { spin(); yield 1; spin(); }
function relays() { yield from produces(); }
function relays_again() { yield from relays(); }
function relays_iterator() { yield from new Shelf(); }
function runs_in_fiber() { spin(); \Fiber::suspend(); spin(); }
function handles() { spin(); }
function größe_計算() { spin(); }

function case_static() { Cart::total(); }
function case_trait() { global $cart; $cart->sum(); }
function case_include() { global $cart; $cart->load(); }
function case_magic() { global $cart; $cart->missing(); }
function case_destructor() { new Cart(); }
function case_closure() { (function () { spin(); })(); }
function case_anonymous() { (new class { function run() { spin(); } })->run(); }
function case_eval() { eval('spin();'); }
function case_internal() { crypt('password', '$2y$04$abcdefghijklmnopqrstuv'); }
function case_callback() { array_map('Shop\sorts', [1]); }
function case_generator() { foreach (produces() as $value); }
function case_delegation() { foreach (relays_again() as $value); }
function case_iterator() { foreach (relays_iterator() as $value); }
function case_fiber() { $fiber = new \Fiber('Shop\runs_in_fiber'); $fiber->start(); $fiber->resume(); }
function case_warning() { global $text; $text = $undefined + 1; }
function case_unicode() { größe_計算(); }
function case_pattern() { global $subject; return preg_match_all('/(\w+)=(\w+?);/', $subject); }

$cart = new Cart();
$subject = str_repeat(str_repeat('a', 300) . '=' . str_repeat('b', 300) . ' ', 10) . ';';
set_error_handler('Shop\handles');
foreach (get_defined_functions()['user'] as $name) {
    if (str_starts_with($name, 'shop\case_')) {
        repeat((float) $argv[1], $name);
    }
}
