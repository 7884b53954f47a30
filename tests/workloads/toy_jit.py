"""A JIT that has one loop, and describes it as each scenario says. Usage: SCENARIO ARGUMENT"""

import ctypes
import mmap
import os
import struct
import sys
import time

# push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret
LOOP = bytes.fromhex("55 4889e5 48ffcf 75fb 5d c3")
PID = os.getpid()
MAP = f"/tmp/perf-{PID}.map"
libc = ctypes.CDLL(None, use_errno=True)
memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
memory[:len(LOOP)] = memory[64:64 + len(LOOP)] = LOOP
FIRST = ctypes.addressof(ctypes.c_char.from_buffer(memory))
SECOND = FIRST + 64


def spin(address, seconds=0.2):
    loop = ctypes.CFUNCTYPE(None, ctypes.c_uint64)(address)
    end = time.process_time() + seconds
    while time.process_time() < end:
        loop(3000000)


def write_map(mode, address, name, path=MAP):
    with open(path, mode) as file:
        file.write(f"{address:x} {len(LOOP):x} {name}\n")


def record(kind, body):
    return struct.pack("IIQ", kind, 16 + len(body), time.monotonic_ns()) + body


def load(address, name):
    return record(0, struct.pack("II4Q", PID, PID, 0, address, len(LOOP), 0)
                  + name.encode() + b"\0" + LOOP)


def open_dump():
    """It is unlinked at once, so only its mapping leads to it."""
    path = f"{sys.argv[2]}/jit-{PID}.dump"
    file = open(path, "w+b", buffering=0)
    file.write(struct.pack("6I2Q", 0x4A695444, 1, 40, 62, 0, PID, 0, 0))
    file.mapping = mmap.mmap(file.fileno(), 40, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
    os.unlink(path)
    return file


def cut_records():
    dump = open_dump()
    finished_later = load(SECOND, "finished_later")
    dump.write(load(FIRST, "whole") + finished_later[:-3])
    spin(FIRST)
    spin(SECOND)
    time.sleep(1)
    dump.write(finished_later[-3:] + load(FIRST, "never_finished")[:-1])


def reuse_and_move(buffered=False):
    dump = open_dump()
    held = []
    write = held.append if buffered else dump.write
    write(load(FIRST, "freed"))
    spin(FIRST)
    write(load(FIRST, "moved"))
    spin(FIRST)
    write(record(1, struct.pack("II5Q", PID, PID, 0, FIRST, SECOND, len(LOOP), 0)))
    spin(SECOND)
    time.sleep(1 if buffered else 0)
    dump.write(b"".join(held))


def reuse_and_move_told_at_exit():
    reuse_and_move(buffered=True)


def dump_appears_late():
    first = load(FIRST, "told_late")
    spin(FIRST)
    dump = open_dump()
    dump.write(first)
    spin(FIRST, 1)


def rewrite():
    write_map("w", FIRST, "in_first_map")
    spin(FIRST)
    spin(SECOND)
    time.sleep(1)
    with open(MAP, "w") as file:
        file.write(f"{SECOND:x} 10 in_second_map\n{FIRST:x} 10 in_first_map\n")


def grow():
    """For measuring: starts with ARGUMENT entries, and 1% more come each second."""
    count = int(sys.argv[2])
    with open(MAP, "w") as file:
        for second in range(20):
            end = count + count // 100 * second
            file.writelines(f"{i * 256:x} 100 JS:*function{i} /srv/app/module{i % 997}.js:12:34\n"
                            for i in range(end - count // 100 if second else 0, end))
            print(f"{FIRST:x} {len(LOOP):x} second{second}", file=file, flush=True)
            spin(FIRST)
            time.sleep(0.8)
    os.unlink(MAP)


def brief():
    spin(FIRST, 0.1)
    write_map("w", FIRST, "told_at_exit")


def stale():
    write_map("w", FIRST, "untrusted")
    os.utime(MAP, (time.time() - 60,) * 2)
    spin(FIRST)


def symlink():
    write_map("w", FIRST, "untrusted", f"{sys.argv[2]}/target")
    os.symlink(f"{sys.argv[2]}/target", MAP)
    spin(FIRST)


def fifo():
    os.mkfifo(MAP)
    spin(FIRST)


def another_user():
    write_map("w", FIRST, "untrusted")
    os.chown(MAP, 65534, 65534)
    spin(FIRST)


def stalled():
    """Its /tmp is a FUSE mount that nobody serves. Needs a mount namespace of its own."""
    options = f"fd={os.open('/dev/fuse', os.O_RDWR)},rootmode=40000,user_id=0,group_id=0"
    if libc.mount(b"stalled", b"/tmp", b"fuse", 0, options.encode()):
        raise OSError(ctypes.get_errno(), "mounting FUSE")
    spin(FIRST)
    print("stalled", flush=True)
    time.sleep(300)


print(PID, flush=True)
globals()[sys.argv[1]]()
os._exit(0)
