#!/usr/bin/python3
"""Prints the share of whole stacks in Debian's programs, for stacklog and for perf's DWARF mode.

One rule judges both, on their perf-script text: a stack is whole if it has no user frame, or if it
reaches code where a thread begins. Everything runs in namespaces of its own, with only loopback and
with the system's debug files hidden.
"""

import argparse
import collections
import functools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
GOAL = 0.99
# Holds the C runtime's _start, and the loader's stub, which has no FDE.
ENTRY_BYTES = 64
FIRST_KERNEL_ADDRESS = 0xFFFF800000000000
KERNEL_IMAGE = r"\[(?!vdso|unknown)[\w.]+\]"
# perf's default, and its largest.
PERF_COPIES = (8192, 65528)

INPUTS = {
    "work.py": """
import hashlib, json, re, zlib
rows = [{"id": i, "name": f"row {i}", "tags": [[i], [str(i)]]} for i in range(20000)]
text = json.dumps(sorted(rows, key=lambda row: row["name"]))
hashlib.sha256(zlib.compress(text.encode())), json.loads(text), re.findall(r"row (\\d+)", text)
""",
    "work.pl": r"""
my %seen;
while (<>) { $seen{lc $1}++ while /(\w+)/g }
print "$_\n" for sort { $seen{$b} <=> $seen{$a} or $a cmp $b } keys %seen;
""",
    "work.sql": """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 100000)
    select i, hex(randomblob(8)) as word from n;
create index words on t(word);
select substr(a.word, 1, 2), count(*) from t a join t b using (word) group by 1 order by 2;
""",
    "work.cpp": """
#include <map>
#include <regex>
int main(int, char **words) { return std::regex_match(words[0], std::regex(words[1])); }
""",
    "starters.cpp": """
#include <cstdio>
#include <dlfcn.h>
#include <pthread.h>
[[gnu::noinline]] static void print(void *caller) {
    Dl_info file;
    dladdr(caller, &file);
    printf("%ld\\n", (char *)caller - 1 - (char *)file.dli_fbase);
}
static void *run(void *) { print(__builtin_return_address(0)); return 0; }
int main() {
    pthread_t thread;
    print(__builtin_return_address(0));
    return pthread_create(&thread, 0, run, 0) || pthread_join(thread, 0);
}
""",
    "nginx.conf": """
daemon off; user root; pid nginx.pid; events {}
http {
    access_log /dev/null; gzip on; gzip_types *; root .;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    ssl_certificate key.pem; ssl_certificate_key key.pem;
    server { listen 127.0.0.1:8080; listen 127.0.0.1:8443 ssl; }
}
""",
}
PREPARE = f"""
ip link set lo up
[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug
cp -r '{ROOT}/userspace' sources
cat sources/*/*.[ch] >text
g++ starters.cpp -o starters
head -c 4000 text >page
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out key.pem 2>log
"""
AWAIT_SERVER = "until ss -Hltn | grep -q .; do kill -0 $!; sleep 0.1; done"


class Load(NamedTuple):
    name: str
    comms: str  # A pattern: the processes whose samples count.
    round: str  # Repeated until the time is up.
    server: str = ""


LOADS = (
    Load("python3", "python3", "python3 work.py"),
    Load("perl", "perl", "perl work.pl text"),
    Load("xz", "xz", "xz -T2 --block-size=256k <text | xz -d"),
    Load("git", "git", "rm -rf repo; git init -q repo; export GIT_DIR=repo/.git; "
         "git --work-tree=sources add .; git -c user.name=a -c user.email=a commit -qm a; "
         "git gc -q --aggressive; git log -p; git fsck; unset GIT_DIR"),
    Load("sqlite3", "sqlite3", "sqlite3 <work.sql"),
    Load("g++", r"g\+\+|cc1plus|as|collect2|ld", "g++ -O2 work.cpp -o work"),
    Load("redis-server", "redis-server|bio_.*|jemalloc.*",
         "redis-benchmark -n 20000 -P 16 -r 10000 -t set,get,incr,lpush,lpop,sadd,zadd,hset",
         "redis-server --bind 127.0.0.1 --save ''"),
    Load("nginx", "nginx",
         "wrk -t1 -c8 -d1 -H 'Accept-Encoding: gzip' http://127.0.0.1:8080/page; "
         "wrk -t1 -c8 -d1 https://127.0.0.1:8443/page; "
         "wrk -t1 -c8 -d1 -H 'Connection: close' https://127.0.0.1:8443/page",
         'nginx -e stderr -p "$PWD" -c nginx.conf'),
)


def run(*command: object) -> str:
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", stdin=subprocess.DEVNULL)
    if result.returncode:
        sys.exit(f"{command[0]} failed:\n{result.stderr[-2000:]}")
    return result.stdout


def command_of(load: Load, seconds: int) -> list[str]:
    script = f"while ((SECONDS < {seconds})); do {load.round}; done"
    if load.server:
        script = f"{load.server} & {AWAIT_SERVER}; {script}; kill $!; wait"
    return ["bash", "-ec", f"exec >/dev/null; {script}"]


@functools.cache
def thread_starts(path: str, as_offsets: bool) -> list[range]:
    """The entry point, functions that claim no caller, and libc's calls of main and of threads."""
    if not os.path.isfile(path) or path.endswith(".py"):
        return []
    text = run("readelf", "--wide", "--segments", "--debug-dump=frames,no-follow-links", path)
    entry = re.search(r"Entry point (\w+)", text)
    code = re.search(r"LOAD +(\w+) (\w+) .* R E ", text)
    assert entry and code
    found = [(int(entry[1], 16), int(entry[1], 16) + ENTRY_BYTES)]
    for block in text.split("\n\n"):
        if "DW_CFA_undefined: r16" in block and (span := re.search(r"pc=(\w+)\.\.(\w+)", block)):
            found.append((int(span[1], 16), int(span[2], 16)))
    # perf often stops here, a frame or two short of the entry and with all that a user wants.
    if path.endswith("/libc.so.6"):
        found += [(call, call + 1) for call in map(int, run("./starters").split())]
    shift = int(code[1], 16) - int(code[2], 16) if as_offsets else 0
    return [range(start + shift, end + shift) for start, end in found if start]


def is_thread_start(address: int, path: str, as_offsets: bool) -> bool:
    """perf prints offsets in the file, and stacklog its virtual addresses."""
    return any(address in span for span in thread_starts(path, as_offsets))


def endings(script: str, comms: str, as_offsets: bool) -> Iterator[str]:
    """For each sample: nothing if its stack is whole, else the frame at which it ends."""
    for sample in re.sub(r"(?m)^#.*\n", "", script).strip().split("\n\n"):
        head, *lines = sample.strip().split("\n")
        if not re.fullmatch(comms, head.split()[0]):
            continue
        frames = [(int(line.split()[0], 16), line[line.rindex("(") + 1:-1]) for line in lines
                  if "[truncated]" not in line]
        user = [(address, path) for address, path in frames
                if address < FIRST_KERNEL_ADDRESS and not re.fullmatch(KERNEL_IMAGE, path)]
        if not frames:
            yield "no frame"
        elif not user or any(is_thread_start(*frame, as_offsets) for frame in reversed(user)):
            yield ""
        else:
            yield f"{user[-1][1]} {user[-1][0]:#x}"


def with_stacklog(load: Load, options: argparse.Namespace) -> collections.Counter[str]:
    stacklog, store = options.build / "stacklog", f"{load.name}.store"
    run(stacklog, "record", "--store", store, "-F", options.frequency, "--",
        *command_of(load, options.seconds))
    script = run(stacklog, "export", "--store", store, "--format", "perf-script")
    return collections.Counter(endings(script, load.comms, as_offsets=False))


def with_perf(load: Load, options: argparse.Namespace, copy: int) -> collections.Counter[str]:
    run("perf", "record", "--no-buildid", "--no-buildid-cache", "--no-bpf-event", "-m", "32M",
        "-e", "cpu-clock", "-F", options.frequency, "--call-graph", f"dwarf,{copy}",
        "-o", "perf.data", "--", *command_of(load, options.seconds))
    script = run("perf", "script", "-i", "perf.data", "--no-inline", "--max-stack", 1024,
                 "-F", "comm,ip,dso")
    os.remove("perf.data")
    return collections.Counter(endings(script, load.comms, as_offsets=True))


def cell(counts: collections.Counter[str]) -> str:
    return f"{counts[''] / max(counts.total(), 1):.2%} of {counts.total():,}"


def measure(options: argparse.Namespace) -> bool:
    for name, text in INPUTS.items():
        Path(name).write_text(text)
    run("sh", "-ec", PREPARE)
    copies = () if options.no_perf else PERF_COPIES
    print("| Program | stacklog |" + "".join(f" perf `dwarf,{copy}` |" for copy in copies))
    print("|---|---|" + "---|" * len(copies))
    met = True
    for load in LOADS:
        if options.only and load.name not in options.only:
            continue
        row = {"stacklog": with_stacklog(load, options)}
        row |= {f"dwarf,{copy}": with_perf(load, options, copy) for copy in copies}
        print(f"| {load.name} | {' | '.join(map(cell, row.values()))} |", flush=True)
        met &= row["stacklog"][""] >= GOAL * max(row["stacklog"].total(), 1)
        for tool, counts in row.items():
            del counts[""]
            for ending, count in counts.most_common(options.endings):
                print(f"{tool}: {count} end at {ending}", file=sys.stderr)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="PROGRAM", help="by default, all of them")
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), default=ROOT / "build")
    parser.add_argument("--seconds", type=int, default=5, help="of each recording")
    parser.add_argument("--frequency", type=int, default=499)
    parser.add_argument("--no-perf", action="store_true")
    parser.add_argument("--endings", type=int, default=0, metavar="N",
                        help="list the N frames at which most of the other stacks end")
    options = parser.parse_args()
    if unknown := set(options.only) - {load.name for load in LOADS}:
        parser.error(f"there is no load for {', '.join(sorted(unknown))}")
    if os.getpid() != 1:
        os.execvp("unshare", ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc",
                              sys.executable, *sys.argv])
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ.clear()
        os.environ.update(PATH="/usr/sbin:/usr/bin", HOME=directory)
        if not measure(options):
            sys.exit(f"stacklog is below {GOAL:.0%} for some program")


if __name__ == "__main__":
    main()
