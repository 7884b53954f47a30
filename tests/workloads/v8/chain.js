// chain.js SECONDS [DEPTH]: spins for that much CPU time in outer -> middle -> inner, below DEPTH
// frames of recursion.
'use strict';

function inner(seed) {
  let sum = seed;
  for (let i = 0; i < 200000; i++) sum = (sum * 31 + i) & 0xffffff; // The hot line.
  return sum;
}

function middle(seed) {
  return inner(seed) + 1;
}

function outer(seed) {
  let sum = seed;
  for (let i = 0; i < 5; i++) sum = middle(sum);
  return sum;
}

function spin(seconds) {
  const start = process.cpuUsage();
  let sum = 0;
  for (let used = 0; used < seconds * 1e6;) {
    sum = outer(sum);
    const { user, system } = process.cpuUsage(start);
    used = user + system;
  }
  return sum;
}

function descend(depth, seconds) {
  return (depth > 0 ? descend(depth - 1, seconds) : spin(seconds)) + 1;
}

module.exports = { spin };
if (require.main === module) descend(Number(process.argv[3] ?? 0), Number(process.argv[2]));
