"""Files at a location: a local path or an `s3://` URI."""

import os
import re
import stat
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from nougat_ray.errors import RunError, UnreadableError, UsageError

# Answers that are about one object. Any other is about the connection or the credentials.
_OBJECT_FAULTS = {
    "404": "no such object",
    "NoSuchKey": "no such object",
    "403": "access denied",
    "AccessDenied": "access denied",
    "InvalidObjectState": "the object is archived and must be restored first",
}


@dataclass(frozen=True, slots=True)
class File:
    """A listed file, or, with an error, a file or folder that could not be looked at."""

    uri: str
    name: str
    fingerprint: str = ""
    error: str | None = None
    is_folder: bool = False
    is_named: bool = False  # It is the location that was listed, not something below it.


def is_s3(location: str) -> bool:
    return location.startswith("s3://")


def normalize(location: str | os.PathLike[str]) -> str:
    """An absolute path, or an S3 URI with no trailing slash."""
    text = os.fspath(location)
    if not text:
        raise UsageError("An empty string is not a path.")
    scheme = re.match(r"([A-Za-z][A-Za-z0-9+.-]*)://", text)
    if not scheme:
        return os.path.abspath(os.path.expanduser(text))  # noqa: PTH100, PTH111
    if scheme[1].lower() != "s3":
        raise UsageError(f"{scheme[0]} is not supported: give a local path or an s3:// URI.")
    rest = text[scheme.end() :].rstrip("/")
    if not re.fullmatch(r"[\w.-]+", rest.partition("/")[0], re.ASCII):
        raise UsageError(f"{text} does not name a bucket.")
    return f"s3://{rest}"


def list_files(uri: str) -> Iterator[File]:
    """The files below a folder or prefix, or the one file at `uri` under its own name."""
    return _list_s3(uri) if is_s3(uri) else _list_disk(_path(uri))


@contextmanager
def local_copy(uri: str) -> Iterator[Path]:
    """The file itself, or a download that lasts as long as the context."""
    if not is_s3(uri):
        try:
            _path(uri).open("rb").close()
        except OSError as error:
            raise UnreadableError(_cause(error)) from error
        if not uri.startswith("file://"):
            yield Path(uri)
            return
    with tempfile.TemporaryDirectory(prefix="nougat-ray-") as folder:
        suffix = re.search(r"\.\w{1,16}$", uri, re.ASCII)
        copy = Path(folder, "source" + (suffix[0] if suffix else ""))
        if is_s3(uri):
            _download(uri, copy)
        else:
            copy.symlink_to(_path(uri))  # C libraries want a name that is valid UTF-8.
        yield copy


def write_file(uri: str, content: bytes) -> None:
    try:
        if is_s3(uri):
            with _s3_errors(uri):
                _client().put_object(**_address(uri), Body=content)
        else:
            Path(uri).parent.mkdir(parents=True, exist_ok=True)
            Path(uri).write_bytes(content)
    except (OSError, UnreadableError) as error:
        raise RunError(f"Cannot write {uri}: {_cause(error)}.") from error


def require_folder(location: str) -> None:
    """Refuse a destination that is a file, or lies below one."""
    if not is_s3(location):
        for path in (Path(location), *Path(location).parents):
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises where access is denied)
                raise UsageError(f"{path} is a file, but a folder is needed.")


def delta_options(uri: str) -> dict[str, str] | None:
    """boto3's present configuration, spelled out so that deltalake searches for none itself."""
    if not is_s3(uri):
        return None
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


def _list_disk(root: Path) -> Iterator[File]:
    visited: set[Path] = set()
    waiting = deque([(root, "")])
    while waiting:
        path, name = waiting.popleft()
        shown = os.fsencode(name or root.name).decode(errors="replace")
        is_folder = False
        try:
            if not name or path.is_symlink():
                path = Path(os.path.realpath(path))
            status = path.stat()
            is_folder = stat.S_ISDIR(status.st_mode)
            if is_folder and path not in visited:
                visited.add(path)
                for child in sorted(path.iterdir(), reverse=True):
                    # Links wait, so that everything is first reached under its own name.
                    put = waiting.append if os.path.islink(child) else waiting.appendleft  # noqa: PTH114
                    put((child, f"{name}/{child.name}" if name else child.name))
            elif not is_folder:
                if not stat.S_ISREG(status.st_mode):
                    raise OSError("not a regular file")
                fingerprint = f"{status.st_size}-{status.st_mtime_ns}"
                yield File(_uri(path), shown, fingerprint, is_named=not name)
        except OSError as error:
            yield File(_uri(path), shown, "", _cause(error), is_folder, is_named=not name)


def _list_s3(uri: str) -> Iterator[File]:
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
        try:
            with _s3_errors(uri):
                head = _client().head_object(Bucket=bucket, Key=key)
            yield File(uri, name, _fingerprint(head["ContentLength"], head["ETag"]), is_named=True)
        except UnreadableError as error:
            yield File(uri, name, "", str(error), is_named=True)


def _download(uri: str, target: Path) -> None:
    # Not download_file: it starts with a HEAD, whose 403 does not tell bad keys from a denial.
    try:
        with _s3_errors(uri), target.open("wb") as file:
            file.writelines(_client().get_object(**_address(uri))["Body"].iter_chunks(1 << 20))
    except OSError as error:
        raise RunError(f"Cannot download {uri}: {_cause(error)}.") from error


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


def _uri(path: Path) -> str:
    """The path itself, or a percent-encoded URI if its bytes are not UTF-8 and so not storable."""
    with suppress(UnicodeError):
        return os.fsencode(path).decode()
    return path.as_uri()


def _path(uri: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(uri[7:])) if uri.startswith("file://") else uri)


def _cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()
