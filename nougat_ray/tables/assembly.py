"""Gives documents their rows."""

from collections.abc import Collection, Iterator, Mapping

from nougat_ray.tables import rows
from nougat_ray.tables.output import Output
from nougat_ray.tables.table import Groups, Row

_PAGES_PER_COMMIT = 10_000


def write_documents(
    output: Output, doc_ids: Collection[str], run_id: str, unopened: Mapping[str, Row]
) -> None:
    """Give a row to each of these documents that is complete or unopened."""

    def revise(held: Groups) -> Groups:
        # Read after the documents' snapshot, so a job that got ahead of us causes a conflict.
        pages = output.pages.outline(doc_ids)
        complete = {doc_id for doc_id in doc_ids if rows.is_complete(pages[doc_id].values())}
        has_corrections = complete and output.corrections.exists()
        corrections = output.corrections.read(complete) if has_corrections else {}
        revised: Groups = {}
        for doc_id in doc_ids:
            if doc_id in complete:
                corrected = corrections.get(doc_id, [])
                row = rows.assembled_row(pages[doc_id].values(), corrected, run_id)
            elif doc_id in unopened:
                row = unopened[doc_id]
            else:
                continue
            if not any(rows.say_the_same(row, old) for old in held[doc_id]):
                revised[doc_id] = [row]
        return revised

    output.documents.write(doc_ids, revise)
    output.pages.forget(doc_ids)


def remove_documents(output: Output, doc_ids: Collection[str]) -> None:
    output.documents.write(doc_ids, lambda held: {doc_id: [] for doc_id in held})


def batches(page_counts: Mapping[str, int]) -> Iterator[list[str]]:
    """These doc_ids, in groups whose text fits in memory."""
    batch, pages = [], 0
    for doc_id, page_count in page_counts.items():
        batch.append(doc_id)
        pages += max(page_count, 1)
        if pages >= _PAGES_PER_COMMIT:
            yield batch
            batch, pages = [], 0
    if batch:
        yield batch
