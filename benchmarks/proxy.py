"""A loopback proxy in front of an S3 server, which goes wrong when it is told to."""

import http.client
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

# `cut` sends half of the answer, `lost` none of it, and `down` does not even pass the request on.
Fault = Literal["slow_down", "error", "denied", "cut", "lost", "down"]
Rule = Callable[[str, str], Fault | None]  # From a request's method and path.

REFUSALS = {
    "slow_down": (503, "SlowDown"),
    "error": (500, "InternalError"),
    "denied": (403, "AccessDenied"),
}


def no_fault(method: str, path: str) -> None:
    return None


def is_commit(method: str, path: str, table: str = "") -> bool:
    return method == "PUT" and f"{table}/_delta_log/" in path and path.endswith(".json")


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream = upstream.removeprefix("http://")
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.rule: Rule = no_fault
        self.faults = self.page_commits = 0


@contextmanager
def proxy_to(upstream: str) -> Iterator[Proxy]:
    with Proxy(upstream) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        with suppress(ConnectionError):  # Clients are killed at any moment.
            super().handle()

    def relay(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        fault = self.server.rule(self.command, self.path)
        self.server.faults += fault is not None
        self.close_connection = fault is not None or len(body) < length
        if fault in REFUSALS:
            status, code = REFUSALS[fault]
            refusal = f"<Error><Code>{code}</Code></Error>".encode()
            headers = [("Content-Length", str(len(refusal))), ("Connection", "close")]
            self.answer(status, headers, refusal)
        elif fault != "down" and len(body) == length:
            with closing(http.client.HTTPConnection(self.server.upstream)) as upstream:
                # The Host header is signed, so it stays as it is.
                upstream.request(self.command, self.path, body or None, dict(self.headers))
                response = upstream.getresponse()
                content = response.read()
            is_stored = is_commit(self.command, self.path, "/pages") and response.status == 200
            self.server.page_commits += is_stored
            headers = [h for h in response.getheaders() if h[0].lower() != "transfer-encoding"]
            if response.getheader("Content-Length") is None:
                headers.append(("Content-Length", str(len(content))))
            if fault != "lost":
                self.answer(response.status, headers, content[: len(content) // (1 + bool(fault))])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay

    def answer(self, status: int, headers: list[tuple[str, str]], content: bytes) -> None:
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)
