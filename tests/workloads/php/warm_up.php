<?php
// Prepended to a short workload, it gives the agent time to read the files that this will run.

function warm_up()
{
    for ($round = 0; $round < 10; $round++) {
        for ($end = hrtime(true) + 1e7; hrtime(true) < $end;) {
            preg_match('/\w+;/', str_repeat('a', 200) . ' ;');
        }
        usleep(40000);
    }
}

warm_up();
