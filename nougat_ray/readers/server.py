"""A vision model behind an OpenAI-compatible server."""

import asyncio
import base64
import io
import os
import re
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import openai
from openai.types.chat import ChatCompletion
from PIL import Image

from nougat_ray.errors import RunError, UnreadableError, UsageError
from nougat_ray.markup.blocks import Block

CONCURRENT_PAGES = 8
RETRIES = 5  # The client's pauses double from half a second: about 15 s in all.
PAGE_SECONDS = 600
PIN_SECONDS = 15
_PAGE_REFUSALS = (400, 413, 422)
_PROMPT = (
    "Transcribe this page as Markdown, word for word, in reading order and in its own language. "
    "Write math in LaTeX, between \\( and \\) or between \\[ and \\]. Write tables in HTML. "
    "For a figure write only its caption. Leave out running heads and page numbers. "
    "Answer with the transcription and nothing else."
)
_DOCLING_PROMPT = "Convert this page to docling."  # The only one that those models know.


@dataclass(frozen=True, slots=True)
class Server:
    url: str = field(repr=False)  # As it was given, so it may hold a password.
    model: str

    @property
    def label(self) -> str:
        return f"{without_secrets(self.url)}@{self.model}"


@dataclass(frozen=True, slots=True)
class Transcript:
    raw: str
    tokens: int | None
    is_truncated: bool


def without_secrets(url: str) -> str:
    """The URL with no user, password, query or fragment."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url, flags=re.DOTALL).rstrip("/")


def pin_server(url: str) -> Server:
    """Reach the server and settle the model: the URL's `#fragment`, or the first that it lists."""
    try:
        options = _client_options(url)
    except ValueError:
        # The URL is not shown: a password with a / or # in it would pass for something else.
        raise UsageError("A server's URL looks like http://host:port/v1#model.") from None
    model = unquote(urlsplit(url).fragment)
    try:
        with openai.OpenAI(**options, timeout=PIN_SECONDS, max_retries=1) as client:
            listing = client.get("/models", cast_to=object)
    except (openai.OpenAIError, ValueError) as error:
        if not (model and isinstance(error, openai.NotFoundError)):
            raise RunError(_describe(url, "cannot be used", error)) from None
        listing = None
    match listing:
        case _ if model:
            return Server(url, model)
        case {"data": [{"id": str(first)}, *_]}:
            return Server(url, first)
    raise RunError(f"The server {without_secrets(url)} lists no model. Name one: URL#model.")


class ServerClient:
    """For one event loop."""

    def __init__(self, server: Server, max_tokens: int | None) -> None:
        self.server, self.max_tokens = server, max_tokens
        options = _client_options(server.url)
        self._client = openai.AsyncOpenAI(**options, timeout=PAGE_SECONDS, max_retries=RETRIES)
        self._room = asyncio.Semaphore(CONCURRENT_PAGES)

    async def transcribe(self, image: Image.Image) -> Transcript:
        """Raises UnreadableError if the fault lies with this page, and RunError if not."""
        async with self._room:
            try:
                answer = await self._ask(image, self.max_tokens)
            except (openai.OpenAIError, ValueError) as error:
                if await self._is_about_the_page(error):
                    fault = _describe(self.server.url, "refused the page", error)
                    raise UnreadableError(fault) from None
                raise RunError(_describe(self.server.url, "cannot be used", error)) from None
        choice = answer.choices[0]
        if choice.finish_reason == "content_filter" or choice.message.refusal:
            cause = choice.message.refusal or "content filter"
            raise UnreadableError(_describe(self.server.url, "refused the page", cause))
        tokens = answer.usage.completion_tokens if answer.usage else None
        return Transcript(choice.message.content or "", tokens, choice.finish_reason == "length")

    async def close(self) -> None:
        await self._client.close()

    async def _ask(self, image: Image.Image, max_tokens: int | None) -> ChatCompletion:
        is_docling = "docling" in self.server.model.lower()
        content: Any = [
            {"type": "image_url", "image_url": {"url": await asyncio.to_thread(_data_url, image)}},
            {"type": "text", "text": _DOCLING_PROMPT if is_docling else _PROMPT},
        ]
        answer = await self._client.chat.completions.create(
            model=self.server.model,
            messages=[{"role": "user", "content": content}],
            temperature=0,
            max_tokens=max_tokens or openai.omit,
        )
        if not (
            isinstance(answer, ChatCompletion) and answer.choices and answer.choices[0].message
        ):
            raise ValueError("its answer is not a chat completion")
        if not isinstance(answer.choices[0].message.content, str | None):
            raise ValueError("its answer's content is not text")
        return answer

    async def _is_about_the_page(self, error: Exception) -> bool:
        status = getattr(error, "status_code", None)
        if status != 500 and not isinstance(error, openai.APITimeoutError):
            return status in _PAGE_REFUSALS
        # A page that always crashes or stalls a sound server must not stop every run.
        try:
            await self._ask(Image.new("RGB", (64, 64), "white"), max_tokens=1)
        except (openai.OpenAIError, ValueError):
            return False
        return True


def parse_answer(raw: str) -> list[Block]:
    # Imported on demand: docling-core takes seconds and much memory.
    dialect = "doctags" if raw.lstrip().startswith(("<doctag>", "<loc_")) else "commonmark"
    return import_module(f"nougat_ray.markup.{dialect}").parse(raw)


def _client_options(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("not a server's URL")
    base_url = without_secrets(url).removesuffix("/chat/completions")
    login = _login(url)
    return {
        "base_url": base_url if re.search(r"/v[0-9]", parts.path) else f"{base_url}/v1",
        "api_key": _api_key() or "none",  # The client wants one, though a local server does not.
        "default_headers": {"Authorization": f"Basic {login}"} if login else {},
        "default_query": dict(parse_qsl(parts.query)),
    }


def _api_key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


def _login(url: str) -> str:
    parts = urlsplit(url)
    pair = unquote(f"{parts.username or ''}:{parts.password or ''}")
    return base64.b64encode(pair.encode()).decode() if pair != ":" else ""


def _data_url(image: Image.Image) -> str:
    encoded = io.BytesIO()
    image.convert("RGB").save(encoded, "JPEG", quality=92)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


def _describe(url: str, problem: str, cause: Exception | str) -> str:
    """One line without the secrets, which servers like to quote when they refuse them."""
    text = str(cause)
    if isinstance(cause, openai.APIConnectionError):
        text = f"{text} {cause.__cause__ or ''}"
    elif isinstance(cause, openai.APIStatusError):
        detail = (
            cause.body.get("message", cause.body) if isinstance(cause.body, dict) else cause.body
        )
        text = f"HTTP {cause.status_code} {detail or ''}"
    parts = urlsplit(url)
    in_url = [unquote(parts.password or ""), *dict(parse_qsl(parts.query)).values()]
    for secret in (_api_key(), _login(url), *in_url):
        text = text.replace(secret, "***") if len(secret) > 3 else text
    return f"The server {without_secrets(url)} {problem}: {' '.join(text.split())[:300]}"
