"""Which small files to merge.

deltalake's own compaction takes every file below its target, so a job that called it often would
write its largest file again and again. Here a file is merged only with others of its own order of
magnitude, so a row is written at most once for each digit of `_SETTLED_ROWS`, and once at first.
"""

from collections import defaultdict
from collections.abc import Iterable

from nougat_ray.tables.files import FILE_BYTES, DataFile

_FAN_IN = 10
_MOST_FILES = 100
_MERGED_BYTES = FILE_BYTES * 3 // 4
_SETTLED_BYTES = FILE_BYTES // 4  # Well below that, since rows compress better together.
_SETTLED_ROWS = 100_000
_CHEAP_BYTES = 1 << 20


def due(files: Iterable[DataFile]) -> list[DataFile]:
    """The next merge of a run that goes on, if any."""
    tiers = defaultdict(list)
    for file in _unsettled(files):
        tiers[len(str(file.rows))].append(file)
    for _, tier in sorted(tiers.items()):
        if len(tier) >= _FAN_IN or _size(tier) >= _MERGED_BYTES:
            return _one_merge(tier)
    return []


def leftovers(files: Iterable[DataFile]) -> list[DataFile]:
    """The next merge at the end of a run. A large file is not written again to take in a crumb."""
    chosen = _one_merge(sorted(_unsettled(files), key=lambda file: file.size))
    while chosen and chosen[-1].size > max(_CHEAP_BYTES, _size(chosen[:-1])):
        chosen.pop()
    return chosen if len(chosen) > 1 else []


def _unsettled(files: Iterable[DataFile]) -> list[DataFile]:
    return [file for file in files if file.size < _SETTLED_BYTES and file.rows < _SETTLED_ROWS]


def _one_merge(files: list[DataFile]) -> list[DataFile]:
    chosen: list[DataFile] = []
    for file in files[:_MOST_FILES]:
        if _size(chosen) < _MERGED_BYTES and sum(each.rows for each in chosen) < _SETTLED_ROWS:
            chosen.append(file)
    return chosen


def _size(files: list[DataFile]) -> int:
    return sum(file.size for file in files)
