"""Usage: incidents.py lock|client SECONDS. Stages a kind of waiting."""

import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

END = time.monotonic() + float(sys.argv[2])
CACHE_LOCK = threading.Lock()


def refill():
    time.sleep(0.05)


def look_up():
    with CACHE_LOCK:
        refill()


def serve():
    while time.monotonic() < END:
        look_up()


def lock():
    workers = [threading.Thread(target=serve) for _ in range(6)]
    for worker in workers:
        worker.start()


class Slow(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.2)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def fetch_prices(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    direct.open(f"http://127.0.0.1:{port}/").close()


def client():
    server = HTTPServer(("127.0.0.1", 0), Slow)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    while time.monotonic() < END:
        fetch_prices(server.server_port)


globals()[sys.argv[1]]()
