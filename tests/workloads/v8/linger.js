// Preloaded, it holds the process back at exit. The agent reads lines and inlined functions from
// memory, after a 32nd of the process's age, so it cannot do that for the very last samples.
'use strict';

process.on('exit', () => {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100 + process.uptime() * 1000 / 16);
});
