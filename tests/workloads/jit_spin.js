// Spins in JavaScript for the CPU seconds given.
function hotLoop(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
  return sum;
}

let result = 0;
const start = process.cpuUsage();
while (process.cpuUsage(start).user < process.argv[2] * 1e6) result ^= hotLoop(3e6);
console.log(process.pid, result);
