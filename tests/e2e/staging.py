"""Stores with several events whose every figure is known."""

from support import BUILD, ROOT, Store, run

START = 1772359200
MIB = 1 << 20
EVENTS = "cpu-clock", "wait", "memory", "page-faults"


def incident(start):
    """
    A minute in which a pool of 50 threads idles on a lock throughout. From second 30 to 40, four
    of them are stuck on another lock, and another process grows. One thread waits for the disk.
    """
    def at(second):
        return round(1000 * (start + second))

    def wait(since, until, pid, tid, stack, reason, began=None):
        return f"wait {at(since)} {at(until)} {pid} {tid} {stack} {reason} {at(began or since)}"

    idle, stuck = "api;main;take_job;futex_wait", "api;main;handle;lock_cart;futex_wait"
    for tid in range(100, 146):
        yield wait(0, 60, 100, tid, idle, "lock", began=-3600)
    for tid in range(146, 150):
        yield from (wait(0, 30, 100, tid, idle, "lock"), wait(30, 40, 100, tid, stuck, "lock"),
                    wait(40, 60, 100, tid, idle, "lock"))
    yield wait(50, 52.5, 200, 200, "db;main;commit;fsync", "disk")
    yield wait(51, 51.5, 200, 200, "db;main;commit", "runnable")
    yield wait(0, 20, 300, 300, "leaky;main;nanosleep", "sleep")
    for tick in range(600):
        yield f"cpu-clock {at(tick / 10)} 10000000 100 150 api;main;handle;parse"
    for second in range(30, 40):
        yield f"memory {at(second)} {8 * MIB} 300 300 leaky;main;fill_cache"
        yield f"page-faults {at(second)} 1000 300 300 leaky;main;fill_cache"
    yield f"memory {at(5)} {MIB} 100 150 api;main;handle"


def stage(workload, path, *events, start=START):
    return stage_lines(workload, path, incident(start), 60, *events, start=start)


def stage_lines(workload, path, lines, seconds, *events, start=START):
    program = workload(str(ROOT / "tests/e2e/staged_store.c"), "-D_GNU_SOURCE",
                       f"-I{ROOT}/userspace", f"-I{ROOT}/include", BUILD / "libstacklog.a",
                       "-lzstd", "-lxxhash", "-lseccomp", "-lcap", "-lm", name="staged_store")
    run(program, path, 1000 * start, 1000 * (start + seconds), *(events or EVENTS),
        input="\n".join(lines) + "\n")
    return Store(path)
