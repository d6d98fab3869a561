"""Commits results: first the figures, then the pages, then the documents they complete.

Pages that replace those of a finished document wait in the `staged` table until all have come.
So the old document can be read meanwhile, and is taken apart once however many commits it takes.
"""

from collections.abc import Collection

from nougat_ray.records import Document, PageResult
from nougat_ray.tables import rows
from nougat_ray.tables.assembly import remove_documents, write_documents
from nougat_ray.tables.merging import best_pages, merge_pages, would_lose_a_book
from nougat_ray.tables.output import Output
from nougat_ray.tables.summary import Failure
from nougat_ray.tables.table import Change, Groups, Key, Outlines, Row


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
        self._changed: set[str] = set()  # Documents whose rows do not yet follow their pages.

    def add(self, result: PageResult | Document) -> None:
        """Take a page, or a document that could not be opened."""
        if isinstance(result, Document):
            row = rows.unopened_row(result, self.run_id)
            self._unopened[row["doc_id"]] = row
            self._pages.setdefault(row["doc_id"], [])
            return
        row = rows.page_row(result, self.run_id)
        self._pages.setdefault(row["doc_id"], []).append(row)
        if (still_to_come := self.output.awaited.pop(row["doc_id"], 0) - 1) > 0:
            self.output.awaited[row["doc_id"]] = still_to_come
        if result.reading:
            self._figures += ({"name": f.name, "image": f.image} for f in result.reading.figures)

    def commit(self) -> None:
        output = self.output
        output.figures.add(self._figures)
        self._figures = []
        new = {doc_id: best_pages(pages) for doc_id, pages in self._pages.items() if pages}
        held, staged = output.pages.outline(new), output.staged.outline(new)
        waiting = {
            doc_id: pages
            for doc_id, pages in new.items()
            if self._must_wait(pages, held[doc_id].values(), staged[doc_id])
        }
        output.staged.change(waiting, lambda held: merge_pages(output.staged, held, waiting))
        ready = {doc_id: pages for doc_id, pages in new.items() if doc_id not in waiting}
        self._publish(ready, [doc_id for doc_id in ready if staged[doc_id]])
        self._pages = {}

    def publish_staged(self, doc_ids: Collection[str]) -> None:
        """Move the staged pages of these documents into place, waiting for no more."""
        self._publish({}, doc_ids)

    def _must_wait(self, new: list[Row], held: Collection[Row], staged: dict[Key, Row]) -> bool:
        if would_lose_a_book(held, new):
            earlier = staged if rows.version(staged.values()) == rows.version(new) else {}
            unseen = sum(self.output.staged.key_of(row) not in earlier for row in new)
            return len(earlier) + unseen < new[0]["page_count"]
        is_read_again = rows.is_complete(held) and rows.version(held) == rows.version(new)
        return is_read_again and new[0]["doc_id"] in self.output.awaited

    def _publish(self, new: Groups, staged_ids: Collection[str]) -> None:
        output = self.output
        staged = {
            doc_id: found for doc_id, found in output.staged.read(staged_ids).items() if found
        }
        new = new | {id_: best_pages(found + new.get(id_, [])) for id_, found in staged.items()}
        output.pages.change(new, lambda held: self._decide(held, new, staged))
        self._changed |= staged.keys()  # Whoever staged them may have stopped before their rows.
        self._assemble({*new, *(id_ for id_ in self._pages if id_ in self._unopened)})
        moved = {output.staged.key_of(row) for found in staged.values() for row in found}

        def clear(held: Outlines) -> Change:
            return Change([], {key for key in moved if key in held[key[0]]})

        output.staged.change(staged, clear)
        output.staged.forget(new)

    def _decide(self, held: Outlines, new: Groups, staged: Groups) -> Change:
        """What it stages is added to `staged`."""
        accepted = dict(new)
        for doc_id, pages in new.items():
            if not would_lose_a_book(held[doc_id].values(), pages):
                continue
            if not rows.is_complete(pages):  # Another job has just finished another version.
                del accepted[doc_id]
            elif rows.all_failed(pages):
                del accepted[doc_id]
                cause = rows.describe_faults(pages) or ""
                self.unrecorded_failures[doc_id] = Failure(pages[0]["name"], cause)
        change = merge_pages(self.output.pages, held, accepted)
        # A document's row must not outlive the pages that it was made from.
        changing = {row["doc_id"] for row in change.added}
        self._changed |= changing
        # Another job may put the row back before our pages land. If we then stop, the staged
        # pages tell the next run to assemble it again.
        marks = {
            doc_id: accepted[doc_id]
            for doc_id in changing
            if doc_id not in staged and rows.is_complete(held[doc_id].values())
        }
        self.output.staged.change(marks, lambda old: merge_pages(self.output.staged, old, marks))
        staged |= marks
        remove_documents(self.output, changing)
        return change

    def _assemble(self, doc_ids: Collection[str]) -> None:
        output = self.output
        pages = output.pages.outline(doc_ids)
        complete = {doc_id for doc_id, held in pages.items() if rows.is_complete(held.values())}
        for doc_id in complete & self._unopened.keys():
            row = self._unopened[doc_id]
            self.unrecorded_failures[doc_id] = Failure(row["name"], row["error"])
        # Another job may have stored these very pages, and have stopped before their document.
        unchanged = output.documents.outline(complete - self._changed)
        output.documents.forget(unchanged)
        current = {doc_id for doc_id, row in unchanged.items() if row}
        due = sorted(complete.union(id_ for id_ in pages if id_ in self._unopened) - current)
        write_documents(output, due, self.run_id, self._unopened)
        output.pages.forget(current)
        self._changed = set()
