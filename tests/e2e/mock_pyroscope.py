"""A loopback stand-in for Pyroscope's push API that decodes and checks all that it gets."""

import collections
import gzip
import http.server
import json
import re
import ssl
import threading
import time

Sample = collections.namedtuple("Sample", "labels frames count nanoseconds")
USUAL_CODES = {400: "invalid_argument", 429: "resource_exhausted", 503: "unavailable"}


def varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def fields(data):
    """A protobuf message as {field number: values}, each a number or bytes."""
    message, at = collections.defaultdict(list), 0

    def varint():
        nonlocal at
        start = at
        while data[at] > 127:
            at += 1
        at += 1
        return next(varints(data[start:at]))

    while at < len(data):
        number, kind = divmod(varint(), 8)
        value = varint()
        assert kind in (0, 2)
        if kind == 2:
            value, at = data[at:at + value], at + value
        message[number].append(value)
    return message


def number(message, field):
    return message[field][-1] if message[field] else 0


UNITS = {"process_cpu": ("cpu", "nanoseconds"), "off_cpu": ("off_cpu", "nanoseconds"),
         "memory_growth": ("memory_growth", "bytes"), "perf_event": ("page_faults", "count")}


class Profile:
    """One request. Decoding it asserts the server's default limits."""

    def __init__(self, body):
        (series,) = map(fields, fields(body)[1])
        pairs = [(label[1][0].decode(), label[2][0].decode()) for label in map(fields, series[1])]
        self.labels = dict(pairs)
        assert len(pairs) == len(self.labels)
        assert self.labels["__name__"] in UNITS and self.labels["service_name"]
        (payload,) = map(fields, series[2])
        plain = gzip.decompress(payload[1][0])
        self.size = len(plain)
        self._decode(fields(plain))
        assert self.size < 2 << 20 and 0 < len(self.samples) <= 16000

    def _decode(self, pprof):
        strings = [text.decode() for text in pprof[6]]
        units = [(strings[unit[1][0]], strings[unit[2][0]])
                 for unit in map(fields, pprof[1] + pprof[11])]
        assert units == [("samples", "count"), *[UNITS[self.labels["__name__"]]] * 2]
        names = {entry[1][0]: strings[entry[2][0]] for entry in map(fields, pprof[5])}
        locations = {entry[1][0]: [names[fields(line)[1][0]] for line in entry[4]]
                     for entry in map(fields, pprof[4])}
        self.time_ns = number(pprof, 9)
        self.samples = []
        for sample in map(fields, pprof[2]):
            pairs = [(strings[label[1][0]], strings[number(label, 2)])
                     for label in map(fields, sample[3])]
            labels = {**dict(pairs), **self.labels}
            assert len(labels) == len(pairs) + len(self.labels) <= 30
            for name, value in labels.items():
                assert re.fullmatch("[a-zA-Z_][a-zA-Z0-9_]*", name) and len(value.encode()) <= 2048
            frames = [name for key in varints(sample[1][0]) for name in locations[key]]
            self.samples.append(Sample(labels, tuple(reversed(frames)), *varints(sample[2][0])))

    @property
    def count(self):
        return sum(sample.count for sample in self.samples)


class Request(collections.namedtuple("Request", "server path headers body time")):
    def store(self):
        """Keeps the profile as Pyroscope does: one for each series and time."""
        profile = Profile(self.body)
        key = (frozenset(profile.labels.items()), profile.time_ns)
        body, _ = self.server.stored.setdefault(key, (self.body, profile))
        assert body == self.body, "two different profiles share a series and a time"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            return
        request = Request(self.server, self.path, self.headers, body, time.monotonic())
        with self.server.lock:
            self.server.requests.append(request)
            answer = self.server.script.pop(0) if self.server.script else self.server.usual
        answer(self, request)

    def log_message(self, *arguments):
        pass


def respond(status, message=None, headers=(), body=b"", code=None):
    """With a message it is a Connect error, by default with the status's usual code."""
    error = {"code": code or USUAL_CODES.get(status, "unknown"), "message": message}

    def answer(handler, request):
        content = json.dumps(error).encode() if message else body
        handler.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(content)}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(content)
    return answer


def accept(handler, request):
    request.store()
    respond(200)(handler, request)


def hang(handler, request):
    """Until the client goes away."""
    handler.rfile.read()


def store_then_hang(handler, request):
    request.store()
    hang(handler, request)


class MockPyroscope(http.server.ThreadingHTTPServer):
    """Gives the answers in `script`, then the `usual` one. Its port refuses until start()."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.lock = threading.Lock()
        self.script, self.usual = [], accept
        self.requests, self.stored, self.faults = [], {}, []
        self.thread = threading.Thread(target=self.serve_forever, args=(0.02,))

    def start(self, certificate=None, key=None):
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http:", "https:")
        self.server_activate()
        self.thread.start()
        return self

    def finish_request(self, *arguments):
        try:
            super().finish_request(*arguments)
        except OSError:
            pass  # The client was killed, or gave up.
        except Exception as fault:
            self.faults.append(fault)

    def __exit__(self, *exception):
        if self.thread.is_alive():
            self.shutdown()
        self.server_close()
        if self.faults:
            raise self.faults[0]

    @property
    def profiles(self):
        return [profile for _, profile in list(self.stored.values())]

    @property
    def samples(self):
        return [sample for profile in self.profiles for sample in profile.samples]

    @property
    def count(self):
        return sum(profile.count for profile in self.profiles)

    def stacks(self):
        """Sample counts by (comm, *frames)."""
        counts = collections.Counter()
        for sample in self.samples:
            counts[(sample.labels.get("comm", ""), *sample.frames)] += sample.count
        return counts
