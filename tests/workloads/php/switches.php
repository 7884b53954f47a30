<?php
// Usage: switches.php SECONDS. Does little but enter and leave frames, to be caught halfway.

require __DIR__ . '/clock.php';

function counts() { for ($number = 0;; $number++) yield $number; }
function relays() { yield from counts(); }
function pulls($generator) { $generator->next(); }
function left($generator) { pulls($generator); }
function right($generator) { $generator->next(); }
function doubles($number) { return $number * 2; }
function maps() { return array_map('doubles', [1, 2]); }
function pauses() { while (true) Fiber::suspend(); }
function resumes($fiber) { $fiber->resume(); }
function matches($text) { return preg_match('/b+c/', $text); }
function assigns(&$target, $value) { $target = $value; }

function mixes()
{
    global $plain, $relayed, $fiber;
    for ($round = 0; $round < 5000; $round++) {
        left($plain);
        right($plain);
        right($relayed);
        left($relayed);
        maps();
        resumes($fiber);
        matches('abbc');
        assigns($text, $round % 3 ? "$round" : [$round]);
    }
}

$plain = counts();
$relayed = relays();
$fiber = new Fiber('pauses');
$fiber->start();
repeat((float) $argv[1], 'mixes');
