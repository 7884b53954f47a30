<?php
// Prepended to a request, it logs PHP's own view of the stack at each SIGURG, outermost first.

pcntl_async_signals(true);
pcntl_signal(SIGURG, function () {
    $calls = array_slice(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS), 1);
    $names = array_map(fn ($call) => (isset($call['class']) ? "$call[class]::" : '')
        . $call['function'], array_reverse($calls));
    file_put_contents(getenv('BACKTRACES'), json_encode($names) . "\n", FILE_APPEND);
});
