"""What is left to do, worked out from the tables without reading their text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from nougat_ray.records import Source, Work
from nougat_ray.tables.names import Name, distinct_names, is_folder
from nougat_ray.tables.output import Output
from nougat_ray.tables.redo import select_pages
from nougat_ray.tables.table import Groups, Row, query
from nougat_ray.tables.writer import write_documents

_DOCUMENTS_PER_COMMIT = 200
_NO_METADATA = "{}"


class _Held(NamedTuple):
    source: str
    name: str
    is_folder: bool
    fingerprint: str
    page_count: int
    metadata: str
    numbers: Sequence[int] = ()  # The pages so far of a document that has no row.


_DOCUMENTS = """
    SELECT doc_id, source, name, is_folder, fingerprint, page_count, metadata FROM documents
"""
_PAGES_WITHOUT_A_DOCUMENT = """
    SELECT p.doc_id, min(p.source) AS source, min(p.name) AS name, p.is_folder, p.fingerprint,
        p.page_count, min(p.metadata) AS metadata, array_agg(p.page) AS numbers
    FROM pages p LEFT ANTI JOIN documents d
    ON p.doc_id = d.doc_id AND p.fingerprint = d.fingerprint AND p.page_count = d.page_count
    GROUP BY p.doc_id, p.is_folder, p.fingerprint, p.page_count
"""


def plan_work(
    output: Output,
    sources: Sequence[Source],
    run_id: str,
    retry_failed: bool = False,
    redo: Sequence[str] = (),
) -> list[Work]:
    """The sources that the tables do not hold in full, or that have pages to be read again.

    `redo` names those pages by status, flag or reader. `retry_failed` adds `failed` to it.
    """
    terms = {*redo, "failed"} if retry_failed else {*redo}
    started = _finish_complete_documents(output, run_id)
    rows = query(_DOCUMENTS, documents=output.documents.load())
    documents = {row.pop("doc_id"): _Held(**row) for row in rows}
    if not all(held.fingerprint for held in documents.values()):
        _clear_found_folders(output, sources)
    # A source that was never found claims no name: a mistyped path must not rename the real one.
    known = {doc_id: held for doc_id, held in documents.items() if held.fingerprint} | started
    sources = [_with_held_metadata(source, known.get(source.doc_id)) for source in sources]
    _update_catalogue(output, sources, known)
    again = select_pages(output, terms)

    plan = []
    for source in sources:
        held = known.get(source.doc_id)
        if held is None or held.fingerprint != source.fingerprint:
            plan.append(Work(source))
        elif held.page_count:
            stored = held.numbers or range(1, held.page_count + 1)
            if len(stored) < held.page_count or source.doc_id in again:
                plan.append(Work(source, frozenset(stored) - again.get(source.doc_id, set())))
        elif "failed" in terms:
            plan.append(Work(source))
    return _with_distinct_names(plan, known)


def _finish_complete_documents(output: Output, run_id: str) -> dict[str, _Held]:
    """Returns all the documents that had no row."""
    snapshots = {"pages": output.pages.load(), "documents": output.documents.load()}
    rows = query(_PAGES_WITHOUT_A_DOCUMENT, **snapshots)
    started = {row.pop("doc_id"): _Held(**row) for row in rows}
    complete = [doc_id for doc_id, held in started.items() if len(held.numbers) == held.page_count]
    for doc_ids in _batches(complete):
        output.pages.forget(write_documents(output, doc_ids, run_id, unopened={}))
    return started


def _with_held_metadata(source: Source, held: _Held | None) -> Source:
    """Naming a file itself must not wipe out what a manifest once said of it."""
    is_bare = source.metadata == _NO_METADATA
    return replace(source, metadata=held.metadata) if held and is_bare else source


def _update_catalogue(output: Output, sources: Sequence[Source], known: dict[str, _Held]) -> None:
    """Store what a manifest now says of documents that have not changed themselves."""
    changes: dict[str, Row] = {
        source.doc_id: {"source": source.uri, "metadata": source.metadata}
        for source in sources
        if (held := known.get(source.doc_id))
        and held.fingerprint == source.fingerprint
        and (held.source, held.metadata) != (source.uri, source.metadata)
    }

    def revise(held: Groups) -> Groups:
        return {doc_id: [row | changes[doc_id] for row in rows] for doc_id, rows in held.items()}

    for doc_ids in _batches(list(changes)):
        # Documents go last: after a stop in between, the next run still sees the difference.
        for table in (output.pages, output.documents):
            table.write(doc_ids, revise)
            table.forget(doc_ids)


def _with_distinct_names(plan: list[Work], known: Mapping[str, _Held]) -> list[Work]:
    names = {doc_id: Name(held.name, held.is_folder) for doc_id, held in known.items()}
    new = {
        source.doc_id: Name(source.name, is_folder(source))
        for source in (work.source for work in plan)
        if source.fingerprint and source.doc_id not in names
    }
    names |= distinct_names(new, taken=names.values())
    return [
        replace(work, source=replace(work.source, name=name.text))
        if (name := names.get(work.source.doc_id))
        else work
        for work in plan
    ]


def _clear_found_folders(output: Output, sources: Sequence[Source]) -> None:
    """A folder that was missing or unreadable loses its `failed` row once it gives documents."""
    parents = {source.uri.rpartition("/")[0] + "/" for source in sources}
    folders = {uri[:end] for uri in parents for end, letter in enumerate(uri) if letter == "/"}
    sql = "SELECT doc_id, source FROM documents WHERE fingerprint = '' AND page_count = 0"
    unreached = query(sql, documents=output.documents.load())
    found = [row["doc_id"] for row in unreached if row["source"] in folders]
    output.documents.write(found, lambda held: {doc_id: [] for doc_id in held})


def _batches(doc_ids: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(doc_ids), _DOCUMENTS_PER_COMMIT):
        yield doc_ids[start : start + _DOCUMENTS_PER_COMMIT]
