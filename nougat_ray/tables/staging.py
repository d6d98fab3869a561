"""What becomes of staged pages when the run that staged them has stopped."""

from collections.abc import Mapping

from nougat_ray.records import Source
from nougat_ray.tables.assembly import batches
from nougat_ray.tables.output import Output
from nougat_ray.tables.table import Row, query
from nougat_ray.tables.writer import ResultWriter

_STAGED = """
    SELECT doc_id, fingerprint, page_count, array_agg(page) AS numbers
    FROM staged GROUP BY doc_id, fingerprint, page_count
"""


def settle_staged(output: Output, run_id: str, sources: Mapping[str, Source]) -> dict[str, Row]:
    """Publish those that can be, and return the rest by doc_id. With no `run_id`, only look."""
    if not output.staged.exists():
        return {}
    found = output.patiently(lambda: list(query(_STAGED, staged=output.staged.load())))
    staged = {row["doc_id"]: row for row in found}
    outdated = [
        doc_id
        for doc_id, row in staged.items()
        if doc_id in sources and sources[doc_id].fingerprint not in ("", row["fingerprint"])
    ]
    sizes = {doc_id: len(staged.pop(doc_id)["numbers"]) for doc_id in outdated}
    if not run_id:
        return staged
    for doc_ids in batches(sizes):
        output.staged.write(doc_ids, lambda held: {doc_id: [] for doc_id in held})

    held = output.pages.read(staged, ["doc_id", "fingerprint"])
    ready = {
        doc_id: row["page_count"]
        for doc_id, row in staged.items()
        if len(row["numbers"]) == row["page_count"]
        or all(page["fingerprint"] == row["fingerprint"] for page in held[doc_id])
    }
    for doc_ids in batches(ready):
        ResultWriter(output, run_id).publish_staged(doc_ids)
    return {doc_id: row for doc_id, row in staged.items() if doc_id not in ready}
