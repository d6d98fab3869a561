"""Fill the config from a YAML file, `key=value` arguments or Python keywords."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ByteSize, TypeAdapter

from nougat_ray.errors import UsageError

C = TypeVar("C")


def load_config(kind: type[C], *layers: Mapping[str, Any]) -> C:
    """Fill a dataclass of settings. Later layers win. Keys may be dotted or nested."""
    blank: Any = kind()
    list_keys = {each.name for each in fields(blank) if str(each.type).startswith("list[")}
    defaults = dict(_flatten(asdict(blank), list_keys))
    config = OmegaConf.structured(kind)
    # Kept from OmegaConf, which gives `${x}` and `???` a meaning and quotes values in errors.
    lists: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in _flatten(layer, list_keys)):
        is_unset = value is None or value == "" or (value == "null" and key != "passwords")
        if is_unset and any(name.startswith(f"{key}.") for name in defaults):
            continue  # A section with nothing in it.
        if key not in defaults:
            raise UsageError(_unknown_key(key, list(defaults)))
        try:
            if key in list_keys:
                lists[key] = defaults[key] if is_unset else _texts(value)
            else:
                typed = defaults[key] if is_unset else _typed(key, value)
                OmegaConf.update(config, key, typed)
                OmegaConf.select(config, key, throw_on_missing=True)
        except (OmegaConfBaseException, ValueError) as error:
            raise UsageError(f"{key}: {str(error).splitlines()[0]}") from None
    filled: Any = OmegaConf.to_object(config)
    return replace(filled, **lists)


def read_file(path: str) -> Mapping[str, Any]:
    try:
        settings = _parse_yaml(Path(path).expanduser().read_bytes(), path) or {}
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if not isinstance(settings, dict):
        raise UsageError(f"{path} must hold lines of the form `key: value`.")
    return settings


def parse_assignments(assignments: Iterable[str]) -> Mapping[str, Any]:
    pairs = (assignment.split("=", 1) for assignment in assignments)
    return {key: _parse_yaml(text, key) if text[:1] == "[" else text for key, text in pairs}


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        # Values stay text until their setting gives them a type: a password may be `007` or `no`.
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        # Not the parser's whole message, which quotes a line that may hold a password.
        problem = getattr(error, "problem", None) or "it is not UTF-8 text"
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise UsageError(f"{origin}{place}: not valid YAML: {problem}.") from None


def _flatten(
    settings: Mapping[str, Any], list_keys: set[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and key not in list_keys:
            yield from _flatten(value, list_keys, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | int | os.PathLike) for item in items):
        raise ValueError("it must be a list of texts")
    return [str(item) for item in items]


def _typed(key: str, value: Any) -> Any:
    if key == "engine.memory":
        try:
            return int(TypeAdapter(ByteSize).validate_python(value))
        except ValueError:
            raise ValueError(f"{value} is not a size such as 4GiB") from None
    return value


def _unknown_key(key: str, known: list[str]) -> str:
    last = key.rpartition(".")[2]
    related = [name for name in known if name.endswith(f".{last}") or name.startswith(f"{key}.")]
    guesses = related or difflib.get_close_matches(key, known, n=1)
    if guesses:
        return f"Unknown setting {key}. Did you mean {' or '.join(guesses)}?"
    return f"Unknown setting {key}. The settings are {', '.join(known)}."
