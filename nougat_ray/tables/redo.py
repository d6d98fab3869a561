"""Which stored pages `redo=` selects."""

import re
from collections import defaultdict
from collections.abc import Collection

from nougat_ray.tables.output import Output
from nougat_ray.tables.table import Row, query

_KINDS_OF_PAGE = """
    SELECT doc_id, status, reader, flags, array_agg(page) AS numbers
    FROM pages GROUP BY doc_id, status, reader, flags
"""
_BARE_REVISION = re.compile(r"[0-9a-f]{6,}")


def select_pages(output: Output, terms: Collection[str]) -> dict[str, set[int]]:
    """By doc_id, the pages that have any of these statuses, flags or readers."""
    selected = defaultdict(set)
    for row in query(_KINDS_OF_PAGE, pages=output.pages.load()) if terms else ():
        if any(_matches(row, term) for term in terms):
            selected[row["doc_id"]].update(row["numbers"])
    return selected


def _matches(row: Row, term: str) -> bool:
    return term == row["status"] or term in row["flags"] or _is_reader(row["reader"] or "", term)


def _is_reader(label: str, term: str) -> bool:
    if _BARE_REVISION.fullmatch(term) and label.rpartition("@")[2].startswith(term):
        return True
    term = re.sub(r"^(https?://[^#]*?)/?#", r"\1@", term).rstrip("/")  # A server, as it is named.
    return bool(term) and f"{label}@".startswith(term if "@" in term else f"{term}@")
