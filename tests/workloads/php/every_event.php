<?php
// Spins until /tmp/go is there, and then spins, grows and sleeps in a function each.

function spin()
{
    for ($end = hrtime(true) + 1e9; hrtime(true) < $end;) {
    }
}

function hoard()
{
    return str_repeat('x', 32 << 20);
}

function nap()
{
    sleep(2);
}

while (!file_exists('/tmp/go')) {
}
spin();
hoard();
nap();
