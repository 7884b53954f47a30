"""Usage: SOURCE MOUNTPOINT. A FUSE file system in which every name is a file of its own with
SOURCE's bytes. It takes the requests of stacklog's processes and never answers them, which leaves
those beyond the reach of SIGKILL. Prints "mounted", then "stalled" for each such request."""

import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT, BATCH_FORGET = 1, 2, 3, 14, 15, 26, 36, 42
ROOT = 1
VALID_SECONDS = 3600
content = Path(sys.argv[1]).read_bytes()
nodes = {}


def attributes(node):
    size, mode = (0, 0o40755) if node == ROOT else (len(content), 0o100755)
    return struct.pack("6Q10I", node, size, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)


def answer(operation, node, body):
    if operation == INIT:
        return struct.pack("4I2H2I36x", 7, 31, 0, 0, 0, 0, 4096, 1)
    if operation == LOOKUP:
        node = nodes.setdefault(body, len(nodes) + ROOT + 1)
        return struct.pack("4Q8x", node, 0, VALID_SECONDS, VALID_SECONDS) + attributes(node)
    if operation == GETATTR:
        return struct.pack("Q8x", VALID_SECONDS) + attributes(node)
    if operation == OPEN:
        return bytes(16)
    if operation == READ:
        offset, size = struct.unpack_from("8xQI", body)
        return content[offset:offset + size]
    return None


def is_stacklog(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text().startswith("stacklog")
    except OSError:
        return False


device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
if ctypes.CDLL(None, use_errno=True).mount(b"stalling", os.fsencode(sys.argv[2]), b"fuse", 0,
                                           options.encode()):
    raise OSError(ctypes.get_errno(), "mounting FUSE")
print("mounted", flush=True)
while True:
    request = os.read(device, 1 << 17)
    operation, unique, node, pid = struct.unpack_from("4xIQQ8xI", request)
    if operation in (FORGET, INTERRUPT, BATCH_FORGET):
        continue
    if is_stacklog(pid):
        print("stalled", flush=True)
        continue
    reply = answer(operation, node, request[40:])
    os.write(device, struct.pack("IiQ", 16 + len(reply or b""),
                                 -errno.ENOSYS if reply is None else 0, unique) + (reply or b""))
