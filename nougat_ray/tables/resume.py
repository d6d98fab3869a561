"""What is left to do, worked out from the tables without reading their text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from nougat_ray.records import Source, Work
from nougat_ray.tables.names import distinct_names
from nougat_ray.tables.output import Output
from nougat_ray.tables.table import query
from nougat_ray.tables.writer import write_documents

_DOCUMENTS_PER_COMMIT = 200
_PAGES_WITHOUT_A_DOCUMENT = """
    SELECT p.doc_id, min(p.name) AS name, p.fingerprint, p.page_count, array_agg(p.page) AS numbers
    FROM pages p LEFT ANTI JOIN documents d
    ON p.doc_id = d.doc_id AND p.fingerprint = d.fingerprint AND p.page_count = d.page_count
    GROUP BY p.doc_id, p.fingerprint, p.page_count
"""


class _Held(NamedTuple):
    name: str
    fingerprint: str
    page_count: int


def plan_work(
    output: Output, sources: Sequence[Source], run_id: str, retry_failed: bool = False
) -> list[Work]:
    """The sources that the tables do not hold in full. `retry_failed` covers failed pages too."""
    started, started_pages = _finish_complete_documents(output, run_id)
    sql = "SELECT doc_id, name, fingerprint, page_count FROM documents"
    documents = {
        row.pop("doc_id"): _Held(**row) for row in query(sql, documents=output.documents.load())
    }
    if not all(held.fingerprint for held in documents.values()):
        _clear_found_folders(output, sources)
    failed_pages = _failed_pages(output) if retry_failed else {}

    plan = []
    for source in sources:
        held = documents.get(source.doc_id)
        failed = failed_pages.get(source.doc_id, frozenset())
        is_current = held is not None and "" != source.fingerprint == held.fingerprint
        if held and is_current and held.page_count:
            if failed:
                plan.append(Work(source, frozenset(range(1, held.page_count + 1)) - failed))
        elif retry_failed or not is_current:
            done = started_pages.get((source.doc_id, source.fingerprint), frozenset())
            plan.append(Work(source, done - failed))

    # A source that was never found claims no name: a mistyped path must not rename the real one.
    names = {id_: held.name for id_, held in documents.items() if held.fingerprint} | started
    new = {w.source.doc_id: w.source.name for w in plan if w.source.fingerprint}
    names |= distinct_names({id_: new[id_] for id_ in new.keys() - names}, taken=names.values())
    return [
        replace(w, source=replace(w.source, name=names.get(w.source.doc_id, w.source.name)))
        for w in plan
    ]


def _finish_complete_documents(
    output: Output, run_id: str
) -> tuple[dict[str, str], dict[tuple[str, str], frozenset[int]]]:
    """For documents that had no row: names by doc_id, and pages by doc_id and fingerprint."""
    complete, names, pages = [], {}, {}
    snapshots = {"pages": output.pages.load(), "documents": output.documents.load()}
    for row in query(_PAGES_WITHOUT_A_DOCUMENT, **snapshots):
        key = row["doc_id"], row["fingerprint"]
        names[row["doc_id"]] = row["name"]
        pages[key] = frozenset(row["numbers"])
        if len(pages[key]) == row["page_count"]:
            complete.append(row["doc_id"])
    for start in range(0, len(complete), _DOCUMENTS_PER_COMMIT):
        doc_ids = complete[start : start + _DOCUMENTS_PER_COMMIT]
        output.pages.forget(write_documents(output, doc_ids, run_id, unopened={}))
    return names, pages


def _failed_pages(output: Output) -> dict[str, frozenset[int]]:
    sql = "SELECT doc_id, array_agg(page) AS found FROM pages WHERE status = 'failed' GROUP BY 1"
    return {row["doc_id"]: frozenset(row["found"]) for row in query(sql, pages=output.pages.load())}


def _clear_found_folders(output: Output, sources: Sequence[Source]) -> None:
    """A folder that was missing or unreadable loses its `failed` row once it gives documents."""
    parents = {source.uri.rpartition("/")[0] + "/" for source in sources}
    folders = {uri[:end] for uri in parents for end, letter in enumerate(uri) if letter == "/"}
    sql = "SELECT doc_id, source FROM documents WHERE fingerprint = '' AND page_count = 0"
    unreached = query(sql, documents=output.documents.load())
    found = [row["doc_id"] for row in unreached if row["source"] in folders]
    output.documents.write(found, lambda held: {doc_id: [] for doc_id in held})
