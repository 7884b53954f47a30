"""Usage: changes.py INCIDENT. A service beside a bursty job; prints when each phase begins."""

import ctypes
import hashlib
import json
import os
import random
import re
import sqlite3
import sys
import threading
import time
import zlib

BEFORE, WINDOW = 4, 2
INCIDENT = sys.argv[1]
hoard = []
cart = threading.Lock()


def name_process(name):
    set_name = 15
    ctypes.CDLL(None).prctl(set_name, name.encode())


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(500))


def find_user(size):
    db.execute(f"select * from users {'not indexed' if size > 1 else ''} where name = '7'")


def check_address(size):
    re.match(r"(a+)+$", "a" * (18 if size > 1 else 3) + "!")


def encode_reply(size):
    json.dumps(list(range(100 * size)))


def hash_password(size):
    hashlib.pbkdf2_hmac("sha256", b"a", b"b", 20 * size)


def pack_log(size):
    zlib.compress(os.urandom(500 * size))


def drop_duplicates(size):
    seen = []
    for item in range(2 * size):
        if item not in seen:
            seen.append(item)


def fill_cache(size):
    if size > 1:
        hoard.append(b"x" * (2 << 20))


def lock_cart():
    with cart:
        pass


def shopper():
    while True:
        lock_cart()
        time.sleep(0.05)


def nightly_backup():
    name_process("backup")
    end = time.time() + WINDOW
    while time.time() < end:
        sum(range(500))


def bursts():
    name_process("bursty")
    chance, end = random.Random(INCIDENT), time.time() + BEFORE + 2 * WINDOW
    while time.time() < end:
        time.sleep(min(1, chance.expovariate(3)))
        spin(min(0.2, chance.expovariate(30)))


def start(job):
    if not os.fork():
        job()
        os._exit(0)


def resize_images(size):
    for _ in range(size):
        sum(range(500))


def serve(seconds, slow=None):
    print(f"{time.time():.3f}", flush=True)
    end = time.time() + seconds
    while time.time() < end:
        for step in (find_user, check_address, encode_reply, hash_password, pack_log,
                     drop_duplicates, fill_cache, resize_images):
            step(1000 if step.__name__ == slow else 1)
        time.sleep(0.02)


name_process("service")
db = sqlite3.connect(":memory:")
db.execute("create table users (name primary key, mail)")
db.execute("with recursive n(i) as (select 1 union all select i + 1 from n limit 200000) "
           "insert into users select i, i from n")
start(bursts)
for _ in range(4):
    threading.Thread(target=shopper, daemon=True).start()
serve(BEFORE)
serve(WINDOW)
if INCIDENT == "nightly_backup":
    start(nightly_backup)
if INCIDENT == "lock_cart":
    cart.acquire()
serve(WINDOW, INCIDENT)
