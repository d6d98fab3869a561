"""Wait out the faults of S3 that pass, and say in one line what the others mean.

botocore retries a request for a few seconds. It does not outlast an outage, resume a body that
was cut, or read a file of keys again, so those are done here.
"""

import math
import os
import random
import time
from collections.abc import Callable
from itertools import count
from typing import Any, Literal, TypeVar

from nougat_ray.errors import RunError, UnreadableError, UsageError
from nougat_ray.storage.access import Access, reconnect

T = TypeVar("T")

OUTAGE_SECONDS = 180.0
START_SECONDS = 15.0  # For an endpoint that has never answered, which is more likely misspelt.
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10.0

# Answers that are about one object. Any other is about the connection or the credentials.
_OBJECT_FAULTS = {
    "404": "no such object",
    "NoSuchKey": "no such object",
    "403": "access denied",
    "AccessDenied": "access denied",
    "InvalidObjectState": "the object is archived and must be restored first",
    "PreconditionFailed": "it changed while it was being read",
}
_STALE_KEYS = {
    *("ExpiredToken", "InvalidAccessKeyId", "InvalidToken", "SignatureDoesNotMatch"),
    *("RequestExpired", "TokenRefreshRequired"),
}
_BUSY = {"RequestTimeout", "SlowDown", "Throttling", "ThrottlingException", "RequestLimitExceeded"}

_served: set[Access] = set()


def patiently(access: Access, uri: str, call: Callable[[Any], T], is_listed: bool = False) -> T:
    """`call(client)`, until it works. If `uri` was listed, by any process, its endpoint exists."""
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.parsers import ResponseParserError
    from urllib3.exceptions import HTTPError  # botocore lets some through from a body.

    most_attempts = float(os.environ.get("AWS_MAX_ATTEMPTS") or math.inf)
    first_fault = math.inf
    for attempt in count(1):
        started = time.monotonic()
        try:
            result = call(access.client())
        except (BotoCoreError, ClientError, ResponseParserError, HTTPError) as error:
            kind, is_known = _kind(error), access in _served
            # A download may have run long before it broke, and that was no outage.
            first_fault = min(first_fault, time.monotonic() if is_known or is_listed else started)
            patience = {
                "busy": OUTAGE_SECONDS,
                "unreachable": OUTAGE_SECONDS if is_known or is_listed else START_SECONDS,
                "keys": OUTAGE_SECONDS if is_known else 0,
            }.get(kind, 0)
            if kind in ("keys", "denied"):
                reconnect()
            # Keys that were just replaced may be refused in any words.
            is_worth_repeating = kind in ("keys", "denied") and attempt == 1
            is_late = time.monotonic() - first_fault >= patience and not is_worth_repeating
            if is_late or attempt >= most_attempts:
                raise _explain(error, access, uri) from error
            if not is_worth_repeating:
                pause = min(FIRST_PAUSE * 2 ** min(attempt - 1, 16), LONGEST_PAUSE)
                time.sleep(pause * random.uniform(0.5, 1))
        else:
            _served.add(access)
            return result
    raise AssertionError


def denial_hint(access: Access) -> str:
    """S3 does not say why it refuses, even when it only wants to be paid."""
    if access.anonymous:
        return "the bucket is not public, so leave out input.anonymous"
    if access.requester_pays:
        return "check input.profile and the bucket's policy"
    return "check input.profile, or set input.requester_pays=true if the bucket charges its readers"


def code_of(error: BaseException | None) -> str:
    return _response(error).get("Error", {}).get("Code") or ""


def _response(error: BaseException | None) -> dict[str, Any]:
    return getattr(error, "response", None) or {}


def _kind(error: Exception) -> Literal["busy", "unreachable", "keys", "denied", "lasting"]:
    from botocore import exceptions as boto
    from botocore.parsers import ResponseParserError
    from urllib3.exceptions import HTTPError

    status = _response(error).get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    cut = (boto.IncompleteReadError, boto.FlexibleChecksumError, ResponseParserError, HTTPError)
    keys = (boto.NoCredentialsError, boto.PartialCredentialsError, boto.CredentialRetrievalError)
    if code_of(error) in _BUSY or status in (408, 429) or (status >= 500 and status != 501):
        return "busy"
    if isinstance(error, (boto.ConnectionError, boto.HTTPClientError, *cut)):
        return "unreachable"
    if code_of(error) in _STALE_KEYS or isinstance(error, keys):
        return "keys"
    return "denied" if status == 403 and code_of(error) != "InvalidObjectState" else "lasting"


def _explain(error: Exception, access: Access, uri: str) -> Exception:
    from botocore.exceptions import NoCredentialsError, ProfileNotFound

    code, operation = code_of(error), getattr(error, "operation_name", "")
    if code == "NoSuchBucket" or (code, operation) == ("404", "HeadBucket"):
        return UsageError(f"The bucket {uri.split('/')[2]} does not exist.")
    if code in _OBJECT_FAULTS and "Object" in operation:  # A refused role is no fault of the file.
        return UnreadableError(_OBJECT_FAULTS[code])
    if isinstance(error, ProfileNotFound):
        setting = "input.profile" if access.profile else "AWS_PROFILE"
        return UsageError(f"{error}. Check {setting}, and ~/.aws on every node.")
    message = f"Cannot reach {uri}: {' '.join(str(error).split())}"
    if isinstance(error, NoCredentialsError):
        message += ". Set up keys or a role; a public input needs only input.anonymous=true."
    elif access.profile and _kind(error) == "keys":
        message += f" (with input.profile={access.profile})"
    return RunError(message)
