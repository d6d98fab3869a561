"""A proxy before the S3 server that a test can make fail, and a clock that need not be awaited."""

import http.client
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from nougat_ray import storage
from nougat_ray.config import InputConfig
from nougat_ray.storage import faults


@dataclass
class Request:
    method: str
    path: str
    headers: http.client.HTTPMessage

    @property
    def key_id(self):
        signed = re.search(r"Credential=([^/]+)", self.headers.get("Authorization", ""))
        return signed and signed[1]


class Relay(BaseHTTPRequestHandler):
    """`server.fault(request)` is None, a status with a code, "drop", or "cut" for half a body."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers)
        self.server.requests.append(request)
        fault = self.server.fault(request)
        if fault == "drop":
            return
        if isinstance(fault, tuple):
            status, content = fault[0], f"<Error><Code>{fault[1]}</Code></Error>".encode()
            headers = [("Content-Length", str(len(content)))]
        else:
            upstream = http.client.HTTPConnection(self.server.upstream)
            upstream.request(
                self.command, self.path + self.server.page_size(request), body, self.headers
            )
            response = upstream.getresponse()
            status, headers, content = response.status, response.getheaders(), response.read()
            upstream.close()
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@pytest.fixture
def proxy(s3_bucket, s3_endpoint, monkeypatch):
    """It is now S3 to the product. Its listings have two objects to a page."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    server.upstream = s3_endpoint.removeprefix("http://")
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.requests, server.fault = [], lambda request: None
    server.page_size = lambda request: "&max-keys=2" * ("list-type" in request.path)
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setattr(faults, "_served", set())  # An earlier proxy may have had this port.
    yield server
    server.shutdown()
    server.server_close()
    storage.use_input(InputConfig())


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(faults, "time", clock)
    monkeypatch.setattr("botocore.endpoint.time", clock)
    return clock


@pytest.fixture
def keys(tmp_path_factory, monkeypatch):
    """Call it with profiles and their key ids, to make them the only credentials."""
    path = tmp_path_factory.mktemp("aws") / "credentials"
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(path))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(path.with_name("config")))
    form = "[{}]\naws_access_key_id={}\naws_secret_access_key=secret\n"
    return lambda **ids: path.write_text("".join(form.format(*item) for item in ids.items()))
