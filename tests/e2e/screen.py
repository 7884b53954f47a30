"""Runs a program on a terminal of its own."""

import fcntl
import os
import select
import struct
import termios

from support import TIMEOUT


class Screen:
    def __init__(self, background, *command, env=(), lines=24, columns=200, **options):
        ours, theirs = os.openpty()
        self.terminal = open(ours, "r+b", buffering=0)
        self.unread = b""
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        self.process = background(
            *command, stdin=theirs, stdout=theirs, stderr=theirs,
            env={**os.environ, "TERM": "xterm", **dict(env)},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **options)
        os.close(theirs)

    def type(self, text):
        self.terminal.write(text.encode())

    def read_until(self, mark):
        """Returns all that was shown since the last call, up to the end of the mark."""
        while mark.encode() not in self.unread:
            assert select.select([self.terminal], [], [], TIMEOUT)[0], self.unread
            self.unread += self.terminal.read(65536)
        shown, found, self.unread = self.unread.partition(mark.encode())
        return (shown + found).decode()
