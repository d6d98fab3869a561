"""Fixtures for an S3 server on loopback."""

import logging
import uuid

import pytest


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3_client(s3_endpoint, monkeypatch):
    """A boto3 client of the server, which this process and its children now take for S3."""
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    return boto3.client("s3")


@pytest.fixture
def s3_bucket(s3_client):
    """The URI of a new, empty bucket."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    s3_client.create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(params=["disk", "s3"])
def location(request, tmp_path):
    """An empty folder, then an empty bucket."""
    return request.getfixturevalue("s3_bucket") if request.param == "s3" else str(tmp_path)


@pytest.fixture
def refusing_s3(monkeypatch):
    """Call it with a status and an error code to make S3 a server that gives no other answer."""
    from http.server import BaseHTTPRequestHandler, HTTPServer
    from threading import Thread

    class Refusal(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(server.body)))
            self.end_headers()

        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.do_HEAD()
            self.wfile.write(server.body)

        do_PUT = do_GET

        def log_message(self, *args):
            pass

    def refuse(status, code):
        server.status, server.body = status, f"<Error><Code>{code}</Code></Error>".encode()

    server = HTTPServer(("127.0.0.1", 0), Refusal)
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    yield refuse
    server.shutdown()
    server.server_close()
