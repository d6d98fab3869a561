"""Objects on S3, reached the way that boto3 is configured."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from nougat_ray.errors import RunError, UnreadableError, UsageError
from nougat_ray.storage.file import File, cause

CONNECTIONS = 10  # The size of boto3's pool.

# Answers that are about one object. Any other is about the connection or the credentials.
_OBJECT_FAULTS = {
    "404": "no such object",
    "NoSuchKey": "no such object",
    "403": "access denied",
    "AccessDenied": "access denied",
    "InvalidObjectState": "the object is archived and must be restored first",
}
_CLIENT_LOCK = threading.Lock()  # Threads may share a client, but not make one together.


def list_files(uri: str) -> Iterator[File]:
    bucket, key = _address(uri).values()
    prefix = f"{key}/" if key else ""
    name = uri.rpartition("/")[2]
    is_prefix = False
    try:
        with _s3_errors(uri):
            paginator = _client().get_paginator("list_objects_v2")
            for listing in paginator.paginate(Bucket=bucket, Prefix=prefix):
                for item in listing.get("Contents", []):
                    is_prefix = True
                    if not item["Key"].endswith("/"):
                        yield File(
                            f"s3://{bucket}/{item['Key']}",
                            item["Key"].removeprefix(prefix),
                            _fingerprint(item["Size"], item["ETag"]),
                        )
    except UnreadableError as error:
        # A reader who may not list can still be allowed to fetch a named object.
        if is_prefix or not key:
            yield File(uri, name, "", str(error), is_folder=True, is_named=True)
            return
    if key and not is_prefix:
        yield look_up(uri)


def look_up(uri: str) -> File:
    name = uri.rpartition("/")[2]
    try:
        with _s3_errors(uri):
            head = _client().head_object(**_address(uri))
    except UnreadableError as error:
        return File(uri, name, "", str(error), is_named=True)
    return File(uri, name, _fingerprint(head["ContentLength"], head["ETag"]), is_named=True)


def join(uri: str, name: str) -> str:
    return f"{uri}/{name}".removesuffix("/")


def open_file(uri: str) -> BinaryIO:
    return io.BufferedReader(_Ranges(uri), buffer_size=1 << 16)


def copy_to(uri: str, target: Path) -> None:
    # Not download_file: it starts with a HEAD, whose 403 does not tell bad keys from a denial.
    try:
        with _s3_errors(uri), target.open("wb") as file:
            file.writelines(_client().get_object(**_address(uri))["Body"].iter_chunks(1 << 20))
    except OSError as error:
        raise RunError(f"Cannot download {uri}: {cause(error)}.") from error


def write_file(uri: str, content: bytes) -> None:
    with _s3_errors(uri):
        _client().put_object(**_address(uri), Body=content)


def delta_options(uri: str) -> dict[str, str]:
    """boto3's present configuration, spelled out so that deltalake searches for none itself."""
    with _s3_errors(uri):
        region, endpoint = _locate(_session(), _address(uri)["Bucket"])
        keys = _session().get_credentials().get_frozen_credentials()
    return {
        "AWS_ACCESS_KEY_ID": keys.access_key,
        "AWS_SECRET_ACCESS_KEY": keys.secret_key,
        **({"AWS_SESSION_TOKEN": keys.token} if keys.token else {}),
        "AWS_REGION": region,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ALLOW_HTTP": str(endpoint.startswith("http://")).lower(),
    }


def reconnect() -> None:
    """Read boto3's configuration anew. Roles refresh themselves, but keys in a file do not."""
    for cached in (_session_for, _client_for, _locate):
        cached.cache_clear()


class _Ranges(io.RawIOBase):
    """An object as a file that fetches only the bytes that are read."""

    def __init__(self, uri: str) -> None:
        self.uri, self.position = uri, 0
        with _s3_errors(uri):
            self.size: int = _client().head_object(**_address(uri))["ContentLength"]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.size:
            return 0
        span = f"bytes={self.position}-{self.position + len(buffer) - 1}"
        with _s3_errors(self.uri):
            data = _client().get_object(**_address(self.uri), Range=span)["Body"].read()
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


@contextmanager
def _s3_errors(uri: str) -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
        operation = getattr(error, "operation_name", "")  # A refused role is no fault of the file.
        if code == "NoSuchBucket" or (code, operation) == ("404", "HeadBucket"):
            raise UsageError(f"The bucket {_address(uri)['Bucket']} does not exist.") from error
        if code in _OBJECT_FAULTS and "Object" in operation:
            raise UnreadableError(_OBJECT_FAULTS[code]) from error
        reconnect()
        raise RunError(f"Cannot reach {uri}: {' '.join(str(error).split())}") from error


def _session() -> Any:
    return _session_for(*sorted(item for item in os.environ.items() if item[0].startswith("AWS_")))


def _client() -> Any:
    with _CLIENT_LOCK:
        return _client_for(_session())


@cache
def _session_for(*environment: tuple[str, str]) -> Any:
    import boto3

    return boto3.Session()


@cache
def _client_for(session: Any, region: str | None = None) -> Any:
    return session.client("s3", region_name=region)


@cache
def _locate(session: Any, bucket: str) -> tuple[str, str]:
    """The bucket's region and endpoint: boto3 follows redirects to them, deltalake does not."""
    client = _client_for(session)
    try:
        response = client.head_bucket(Bucket=bucket)
    except client.exceptions.ClientError as error:
        # A policy may grant a prefix and not the bucket. The refusal names the region too.
        if error.response["Error"].get("Code") not in ("403", "AccessDenied"):
            raise
        response = error.response
    headers = response["ResponseMetadata"]["HTTPHeaders"]
    region = headers.get("x-amz-bucket-region") or session.region_name or "us-east-1"
    return region, _client_for(session, region).meta.endpoint_url


def _address(uri: str) -> dict[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def _fingerprint(size: int, etag: str) -> str:
    return f"{size}-" + etag.strip('"')
