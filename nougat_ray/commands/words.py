"""The words of a call that takes `INPUT... [--config FILE] [key=value ...]`."""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def inputs_and_settings(arguments: argparse.Namespace) -> tuple[list[str], list[Mapping[str, Any]]]:
    """The inputs, and the layers of settings with the later ones winning."""
    from nougat_ray import settings

    assignments = [word for word in arguments.words if _is_assignment(word)]
    from_file = settings.read_file(arguments.config) if arguments.config else {}
    inputs = [word for word in arguments.words if word not in assignments]
    return inputs, [from_file, settings.parse_assignments(assignments)]


def _is_assignment(word: str) -> bool:
    """`year=1920/` is a folder if it exists, and otherwise a mistyped setting."""
    return bool(re.match(r"[A-Za-z_][\w.-]*=", word)) and not Path(word[:255]).exists()
