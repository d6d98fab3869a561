"""Commits results: first the figures, then the pages, then the documents they complete."""

from collections.abc import Collection, Mapping
from dataclasses import asdict

from nougat_ray.records import Document, PageResult
from nougat_ray.tables import rows
from nougat_ray.tables.output import Output
from nougat_ray.tables.summary import Failure
from nougat_ray.tables.table import Groups, Row

_RANK = {"failed": 0, "suspect": 1, "blank": 2, "rescued": 2, "ok": 2}
_SCORE_NOISE = 0.01


class ResultWriter:
    """Buffers one run's results. For one thread; a commit that raised can be called again."""

    def __init__(self, output: Output, run_id: str) -> None:
        self.output = output
        self.run_id = run_id
        # Documents that failed in this run but keep the rows of an earlier one, by doc_id.
        self.unrecorded_failures: dict[str, Failure] = {}
        self._pages: Groups = {}
        self._figures: list[Row] = []
        self._unopened: dict[str, Row] = {}
        # The pages so far of changed sources. They wait here until they can replace a whole book.
        self._successors: Groups = {}

    def add(self, result: PageResult | Document) -> None:
        """Take a page, or a document that could not be opened."""
        if isinstance(result, Document):
            self._unopened[result.source.doc_id] = rows.unopened_row(result, self.run_id)
            self._pages.setdefault(result.source.doc_id, [])
        else:
            row = rows.page_row(result, self.run_id)
            self._pages.setdefault(row["doc_id"], []).append(row)
            if result.reading:
                self._figures += map(asdict, result.reading.figures)

    def commit(self) -> None:
        if not self._pages:
            return
        self.output.figures.add(self._figures)
        self._figures = []
        self.output.pages.write(self._pages, self._revise_pages)
        complete = write_documents(self.output, self._pages, self.run_id, self._unopened)
        self.output.pages.forget(complete - self._successors.keys())
        for doc_id in complete & self._unopened.keys():
            row = self._unopened[doc_id]
            self.unrecorded_failures[doc_id] = Failure(row["name"], row["error"])
        self._pages = {}

    def _revise_pages(self, held: Groups) -> Groups:
        revised = {doc_id: self._revise(doc_id, pages) for doc_id, pages in held.items()}
        # A document's row must not outlive the pages that it was made from.
        changing = [doc_id for doc_id in held if revised[doc_id] != held[doc_id]]
        self.output.documents.write(changing, lambda documents: {id_: [] for id_ in documents})
        return revised

    def _revise(self, doc_id: str, held: list[Row]) -> list[Row]:
        # Moved to the buffer, they are still there if this commit has to be repeated.
        new = self._pages[doc_id] = _merge(self._successors.pop(doc_id, []), self._pages[doc_id])
        is_good = rows.is_complete(held) and not rows.all_failed(held)
        if not (new and is_good and _version(new[0]) != _version(held[0])):
            return _merge(held, new)
        if not rows.is_complete(new):
            self._successors[doc_id] = new
            return held
        if rows.all_failed(new):
            cause = rows.describe_faults(new) or ""
            self.unrecorded_failures[doc_id] = Failure(new[0]["name"], cause)
            return held
        return new


def write_documents(
    output: Output, doc_ids: Collection[str], run_id: str, unopened: Mapping[str, Row]
) -> set[str]:
    """Give a row to each document that is complete or unopened. Returns the complete ones."""
    complete: set[str] = set()

    def revise(held: Groups) -> Groups:
        # Read after the documents' snapshot, so a job that got ahead of us causes a conflict.
        pages = output.pages.read(doc_ids)
        corrections = output.corrections.read(doc_ids) if output.corrections.exists() else {}
        output.corrections.forget(doc_ids)
        complete.clear()
        revised: Groups = {}
        for doc_id in doc_ids:
            if rows.is_complete(pages[doc_id]):
                complete.add(doc_id)
                row = rows.assembled_row(pages[doc_id], corrections.get(doc_id, []), run_id)
            elif doc_id in unopened:
                row = unopened[doc_id]
            else:
                continue
            if not any(_says_the_same(row, old) for old in held[doc_id]):
                revised[doc_id] = [row]
        return revised

    output.documents.write(doc_ids, revise)
    output.documents.forget(doc_ids)
    output.pages.forget(doc_id for doc_id in doc_ids if doc_id in unopened)
    return complete


def _merge(held: list[Row], new: list[Row]) -> list[Row]:
    """One row a page, all of one version of the source: that of the last to arrive."""
    if not new:
        return held
    version = _version(new[-1])
    pages: dict[int, Row] = {}
    for row in held + new:
        if _version(row) == version and _replaces(row, pages.get(row["page"])):
            pages[row["page"]] = row
    return list(pages.values())


def _replaces(new: Row, old: Row | None) -> bool:
    """The later reading wins unless it is worse, or says nothing new."""
    if old is None:
        return True
    if _RANK[new["status"]] != _RANK[old["status"]]:
        return _RANK[new["status"]] > _RANK[old["status"]]
    if old["status"] in ("ok", "rescued") and old["witness"] and not new["witness"]:
        return False
    drop = round((old["score"] or 0) - (new["score"] or 0), 9)
    return drop <= _SCORE_NOISE and not _says_the_same(new, old)


def _version(row: Row) -> tuple[str, str, int]:
    # The hash catches a file that changed between being listed and being fetched.
    return row["fingerprint"], row["sha256"], row["page_count"]


def _says_the_same(new: Row, old: Row) -> bool:
    return all(new[name] == old[name] for name in new.keys() - {"run_id", "converted_at"})
