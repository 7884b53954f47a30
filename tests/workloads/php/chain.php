<?php
// Usage: chain.php SECONDS [DEPTH]. Spins in three functions, below that many frames.

function cpu_seconds()
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

function inner()
{
    $total = 0;
    for ($number = 0; $number < 1000000; $number++) {
        $total = ($total * 31 + $number) % 65521;
    }
    return $total;
}

function middle()
{
    return inner() + 1;
}

function outer($seconds)
{
    for ($end = cpu_seconds() + $seconds; cpu_seconds() < $end;) {
        middle();
    }
}

function descend($depth, $seconds)
{
    $depth ? descend($depth - 1, $seconds) : outer($seconds);
}

descend((int) ($argv[2] ?? 0), (float) $argv[1]);
