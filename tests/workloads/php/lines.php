<?php
// Usage: lines.php SECONDS. Spins in two loops that call nothing, one three times the other.

require __DIR__ . '/clock.php';

function loops()
{
    $total = 0;
    for ($count = 0; $count < 300000; $count++) $total += $count; // The long loop.
    for ($count = 0; $count < 100000; $count++) $total += $count; // The short loop.
    return $total;
}

repeat((float) $argv[1], 'loops');
