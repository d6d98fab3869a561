"""Whose keys and which endpoint an S3 request uses."""

import math
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from nougat_ray.config import InputConfig
from nougat_ray.errors import UsageError

CONNECTIONS = 10  # The size of boto3's pool.

Environment = frozenset[tuple[str, str]]

_ENDPOINT = r"https?://([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[^\s@?]*)?"
_LOCK = threading.Lock()  # Threads may share a client, but not make one together.


@dataclass(frozen=True, slots=True)
class Access:
    """What differs from boto3's ordinary configuration."""

    profile: str | None = None
    endpoint_url: str | None = None
    anonymous: bool = False
    requester_pays: bool = False

    def session(self) -> Any:
        with _LOCK:
            return _session(self.profile, environment())

    def client(self, region: str | None = None) -> Any:
        session = self.session()
        with _LOCK:
            return _client(session, self, region)


ORDINARY = Access()

_input = ORDINARY
_reconnected = -math.inf
is_reading_input = ContextVar("is_reading_input", default=True)


def use_input(access: InputConfig) -> None:
    """From now on this process lists and reads S3 so. Writes and tables are not affected."""
    global _input
    if access.anonymous and access.requester_pays:
        raise UsageError("input.requester_pays needs an account, so it cannot be anonymous.")
    if access.endpoint_url and not re.fullmatch(_ENDPOINT, access.endpoint_url):
        raise UsageError("input.endpoint_url must look like https://host:port, and hold no keys.")
    _input = Access(**asdict(access))


@contextmanager
def ordinary_access() -> Iterator[None]:
    """Within it, this thread reads what is not an input, such as a model's checkpoint."""
    token = is_reading_input.set(False)
    try:
        yield
    finally:
        is_reading_input.reset(token)


def for_reading() -> Access:
    return _input if is_reading_input.get() else ORDINARY


def environment() -> Environment:
    return frozenset((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))


def reconnect(unless_within: float = 0) -> None:
    """Read boto3's configuration anew. Roles refresh themselves, but keys in a file do not."""
    global _reconnected
    with _LOCK:
        if time.monotonic() - _reconnected >= unless_within:
            _session.cache_clear()
            _client.cache_clear()
            _reconnected = time.monotonic()


@cache
def _session(profile: str | None, environment: Environment) -> Any:
    import boto3

    return boto3.Session(profile_name=profile)


@cache
def _client(session: Any, access: Access, region: str | None) -> Any:
    from botocore import UNSIGNED
    from botocore.config import Config

    config = Config(
        signature_version=UNSIGNED if access.anonymous else None,
        retries={"mode": os.environ.get("AWS_RETRY_MODE", "standard")},
        connect_timeout=10,
        read_timeout=30,
    )
    client = session.client("s3", region, endpoint_url=access.endpoint_url or None, config=config)
    if access.requester_pays:
        client.meta.events.register(
            "before-parameter-build.s3", lambda params, **_: params.update(RequestPayer="requester")
        )
    return client
