"""Programs that spin below a chain of distinct functions, one for each runtime."""
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cgroup import Word

# Each function calls the next from two places, so that a JIT compiler cannot inline them all.
LEVELS = 30


@dataclass(frozen=True)
class Language:
    runtime: str
    file: str
    mark: str  # The names of its functions have it.
    head: str
    level: str  # The function of level {n}, which calls that of level {next}.
    tail: str  # The function of level {n}, which spins, and the loop that calls the first.
    command: Callable[[Path], list[Word]]

    def write(self, directory: Path) -> list[Word]:
        """Returns the command that runs it until it is killed."""
        levels = (self.level.format(n=n, next=n + 1) for n in range(LEVELS))
        path = directory / self.file
        path.write_text("\n".join([self.head, *levels, self.tail.format(n=LEVELS), ""]))
        return self.command(path)


LANGUAGES = [
    Language("CPython", "chain.py", "(chain.py)", "",
             "def level_{n}(x): return level_{next}(x) + 1 if x else level_{next}(1)",
             "def level_{n}(x):\n    for i in range(20000): x += i\n    return x\n"
             "while True: level_0(1)",
             lambda path: [sys.executable, path]),
    Language("HotSpot", "Chain.java", " Chain.", "public class Chain {",
             "static long level_{n}(long x) {{"
             " return x % 2 == 0 ? level_{next}(x / 2) + 1 : level_{next}(x / 3); }}",
             "static long level_{n}(long x) {{"
             " for (int i = 0; i < 200000; i++) x = x * 31 + i; return x; }}\n"
             "public static void main(String[] words) {{"
             " for (long x = 1; ; ) x = level_0(x) + 1; }} }}",
             lambda path: ["java", path]),
    Language("V8", "chain.js", "(chain.js)", "",
             "function level_{n}(x) {{"
             " return x & 1 ? level_{next}(x >> 1) + 1 : level_{next}(x >> 1 ^ 5); }}",
             "function level_{n}(x) {{"
             " for (let i = 0; i < 200000; i++) x = x * 31 + i & 0xfffffff; return x; }}\n"
             "for (let x = 1; ; ) x = level_0(x);",
             lambda path: ["node", path]),
    Language("Ruby", "chain.rb", "(chain.rb)", "",
             "def level_{n}(x) = x > 0 ? level_{next}(x) + 1 : level_{next}(1)",
             "def level_{n}(x)\n  i = 0\n  x += (i += 1) while i < 20000\n  x\nend\n"
             "level_0(1) while true",
             lambda path: ["/usr/bin/ruby", path]),
    Language("PHP", "chain.php", "(chain.php)", "<?php",
             "function level_{n}($x) {{ return $x ? level_{next}($x) + 1 : level_{next}(1); }}",
             "function level_{n}($x) {{ for ($i = 0; $i < 50000; $i++) $x += $i; return $x; }}\n"
             "while (true) level_0(1);",
             lambda path: ["/usr/bin/php", path]),
]
