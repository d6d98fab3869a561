import asyncio
import base64
import io
import json
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from nougat_ray.errors import RunError, UnreadableError, UsageError
from nougat_ray.markup.markdown import serialize
from nougat_ray.readers import server
from nougat_ray.readers.server import Server, ServerClient, Transcript, parse_answer, pin_server

KEY = "sk-test-key"
PAGE = Image.new("L", (30, 40), "white")
REAL_MODEL = "ibm-granite/granite-docling-258M"


def completion(content="Text.", finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": {"completion_tokens": 2}}


def fault(status):
    return status, {"error": {"message": f"no good,\n{KEY}"}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"], None))
        self.reply(*self.server.models)

    def do_POST(self):
        mock = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        mock.requests.append((self.path, self.headers["Authorization"], body))
        mock.open.add(self)
        time.sleep(mock.seconds)
        mock.most_open = max(mock.most_open, len(mock.open))
        mock.open.remove(self)
        self.reply(*(mock.answers.pop(0) if mock.answers[1:] else mock.answers[0]))

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if body == "html" else "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def mock(monkeypatch):
    """It gives its answers in turn, and the last one for ever."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(server, "RETRIES", 1)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.url = f"http://127.0.0.1:{mock.server_port}"
        mock.models, mock.answers = (200, {"data": [{"id": "big"}, {"id": "b"}]}), [completion()]
        mock.requests, mock.open, mock.most_open, mock.seconds = [], set(), 0, 0
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def transcribe(pinned, *images, max_tokens=None):
    async def read():
        client = ServerClient(pinned, max_tokens)
        try:
            return await asyncio.gather(*map(client.transcribe, images or [PAGE]))
        finally:
            await client.close()

    return asyncio.run(read())


@pytest.mark.parametrize(
    ("given", "label", "path"),
    [
        ("", "@big", "/v1/models"),
        ("/v1/", "/v1@big", "/v1/models"),
        ("/proxy#org/other", "/proxy@org/other", "/proxy/v1/models"),
        ("/v1/chat/completions", "/v1/chat/completions@big", "/v1/models"),
    ],
)
def test_a_server_is_pinned_to_one_model(mock, given, label, path):
    pinned = pickle.loads(pickle.dumps(pin_server(mock.url + given)))
    assert pinned.label == mock.url + label
    assert mock.requests == [(path, f"Bearer {KEY}", None)]
    assert KEY.encode() not in pickle.dumps(pinned)


def test_secrets_in_the_url_are_sent_but_not_shown(mock):
    pinned = pin_server(mock.url.replace("//", "//ann:hunter2@") + "?key=sesame#m")
    login = base64.b64encode(b"ann:hunter2").decode()
    assert mock.requests == [("/v1/models?key=sesame", f"Basic {login}", None)]
    assert pinned.label == f"{mock.url}@m"
    mock.answers = [(401, "hunter2 and sesame are wrong")]
    with pytest.raises(RunError, match=r"HTTP 401 \*\*\* and \*\*\* are wrong$") as error:
        transcribe(pinned)
    assert "hunter2" not in f"{error.value} {pinned}"


@pytest.mark.parametrize("url", ["http://", "http://127.0.0.1:port", "http://[::1"])
def test_a_malformed_url_is_a_wrong_call(url):
    with pytest.raises(UsageError, match="looks like"):
        pin_server(url)


@pytest.mark.parametrize(
    ("models", "cause"),
    [(fault(401), "HTTP 401"), ((200, {"data": []}), "no model"), ((200, "html"), "no model")],
)
def test_a_server_without_a_model_is_refused(mock, models, cause):
    mock.models = models
    with pytest.raises(RunError, match=cause):
        pin_server(mock.url)


def test_a_server_that_is_down_stops_the_run(mock):
    pinned = pin_server(mock.url)
    mock.shutdown()
    mock.server_close()
    for call in (lambda: pin_server(mock.url), lambda: transcribe(pinned)):
        with pytest.raises(RunError, match=rf"\AThe server {mock.url} .*Connection.*\Z"):
            call()


def test_a_page_is_sent_as_an_image_and_a_busy_server_is_asked_again(mock):
    mock.answers = [fault(429), completion("Te", "length")]
    assert transcribe(Server(mock.url, "big"), max_tokens=2) == [Transcript("Te", 2, True)]
    path, _, body = mock.requests[-1]
    assert path == "/v1/chat/completions"
    assert (body["model"], body["max_tokens"], body["temperature"]) == ("big", 2, 0)
    encoded = body["messages"][0]["content"][0]["image_url"]["url"].partition("base64,")[2]
    assert Image.open(io.BytesIO(base64.b64decode(encoded))).size == PAGE.size


def test_only_so_many_pages_are_sent_at_once(mock, monkeypatch):
    monkeypatch.setattr(server, "CONCURRENT_PAGES", 2)
    mock.seconds = 0.2
    assert transcribe(Server(mock.url, "m"), *[PAGE] * 5) == [Transcript("Text.", 2, False)] * 5
    assert mock.most_open == 2


@pytest.mark.parametrize(
    ("answers", "error", "cause"),
    [
        ([fault(400)], UnreadableError, r"HTTP 400 no good, \*\*\*$"),
        ([fault(413)], UnreadableError, "HTTP 413"),
        ([completion("", "content_filter")], UnreadableError, "content filter"),
        ([completion(None, refusal="I will not")], UnreadableError, "I will not"),
        ([fault(500), fault(500), completion()], UnreadableError, "HTTP 500"),
        ([fault(500)], RunError, "HTTP 500"),
        ([fault(503)], RunError, "HTTP 503"),
        ([fault(404)], RunError, "HTTP 404"),
        ([(200, "html")], RunError, "not a chat completion"),
        ([(200, {})], RunError, "not a chat completion"),
        ([(200, "{")], RunError, "cannot be used"),
    ],
)
def test_a_fault_is_laid_on_the_page_or_on_the_server(mock, answers, error, cause):
    mock.answers = answers
    with pytest.raises(error, match=cause):
        transcribe(Server(mock.url, "m"))


@pytest.mark.parametrize("raw", [" <doctag><title><loc_1>Ebb</title>", "```md\n# Ebb\n```"])
def test_an_answer_is_parsed_in_its_own_dialect(raw):
    assert serialize(parse_answer(raw)) == "# Ebb"


@pytest.fixture
def real_server(tmp_path):
    from huggingface_hub import try_to_load_from_cache

    weights = try_to_load_from_cache(REAL_MODEL, "model.safetensors")
    if not isinstance(weights, str):
        pytest.skip(f"{REAL_MODEL} has not been downloaded")
    # The real weights, but with one tile and a cache, or a line takes a minute.
    model = tmp_path / "docling"
    model.mkdir()
    quicker = {
        "generation_config.json": {"use_cache": True},
        "preprocessor_config.json": {"do_image_splitting": False},
    }
    for file in Path(weights).parent.iterdir():
        if changes := quicker.get(file.name):
            (model / file.name).write_text(json.dumps(json.loads(file.read_text()) | changes))
        else:
            (model / file.name).symlink_to(file)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", model]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with subprocess.Popen(command, env=os.environ | offline) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_a_real_server_reads_a_line(real_server):
    image = Image.new("RGB", (512, 512), "white")
    ImageDraw.Draw(image).text((60, 80), "The tide rose at noon.", "black", font_size=32)
    pinned = pin_server(real_server)
    assert pinned.model.endswith("/docling")
    [transcript] = transcribe(pinned, image, max_tokens=40)
    assert serialize(parse_answer(transcript.raw)).lstrip("# ") == "The tide rose at noon."
    assert 0 < transcript.tokens <= 40
