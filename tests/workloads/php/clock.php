<?php

function cpu_seconds()
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

function repeat($seconds, $work)
{
    for ($end = cpu_seconds() + $seconds; cpu_seconds() < $end;) {
        $work();
    }
}

function spin($count = 200000)
{
    for ($total = 0; $count; $count--) {
        $total = ($total * 31 + $count) % 65521;
    }
    return $total;
}
