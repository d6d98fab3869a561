"""granite-docling in llama.cpp's server, unquantized: a peer for the engine's benchmark."""

import base64
import io
import json
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import torch

from nougat_ray.models.loading import GRANITE_INSTRUCTION

PROMPT_ROOM = 1280


def read_pages(source, workload, slot_counts):
    """For each count of slots, the seconds that all pages take, and each one's tokens."""
    with tempfile.TemporaryDirectory() as folder:
        text, vision = Path(folder, "text.gguf"), Path(folder, "mmproj-vision.gguf")
        convert = [sys.executable, source / "convert_hf_to_gguf.py", workload.checkpoint]
        for options in (["--outfile", text], ["--outfile", vision, "--mmproj"]):
            subprocess.run(
                [*convert, "--outtype", "bf16", *options], check=True, capture_output=True
            )
        for slots in slot_counts:
            context = slots * (PROMPT_ROOM + max(workload.lengths))
            options = ["-m", text, "--mmproj", vision, "-np", str(slots), "-c", str(context)]
            with (
                _server(source / "build/bin/llama-server", options) as url,
                ThreadPoolExecutor(slots) as pool,
            ):
                started = time.perf_counter()
                tokens = list(pool.map(partial(_read, url), workload.images, workload.lengths))
                seconds = time.perf_counter() - started
            yield slots, (seconds, tokens)


@contextmanager
def _server(program, options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, threads = f"http://127.0.0.1:{port}", str(torch.get_num_threads())
    command = [
        program,
        *options,
        "-t",
        threads,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--special",
        "--offline",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urllib.request.urlopen(f"{url}/health"):
                    break
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def _read(url, image, max_tokens):
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    data = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    content = [
        {"type": "image_url", "image_url": {"url": data}},
        {"type": "text", "text": GRANITE_INSTRUCTION},
    ]
    body = {
        "messages": [{"role": "user", "content": content}],
        "temperature": 0,
        "max_tokens": max_tokens,
    }
    request = urllib.request.Request(
        f"{url}/v1/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["usage"]["completion_tokens"]
