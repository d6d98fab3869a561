"""People's corrections of pages. They are only ever added, and the newest of a page wins."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from nougat_ray.errors import UsageError
from nougat_ray.tables import rows
from nougat_ray.tables.assembly import remove_documents, write_documents
from nougat_ray.tables.output import Output
from nougat_ray.tables.table import Groups, Row, query

_CURRENT = """
    SELECT p.doc_id, p.source, p.name, p.fingerprint, p.sha256, p.page, c.markdown, c.author
    FROM (
        SELECT *, row_number() OVER (PARTITION BY doc_id, sha256, page ORDER BY revision DESC) AS n
        FROM corrections
    ) c JOIN pages p ON p.doc_id = c.doc_id AND p.sha256 = c.sha256 AND p.page = c.page
    WHERE c.n = 1 ORDER BY p.doc_id, p.page
"""


@dataclass(frozen=True, slots=True)
class CorrectedPage:
    doc_id: str
    source: str
    name: str
    fingerprint: str
    sha256: str
    page: int
    markdown: str
    author: str | None


def add_correction(
    output: Output, doc_id: str, sha256: str, page: int, markdown: str, author: str | None = None
) -> None:
    """Store a page's right text and assemble its document again.

    `sha256` is that of the source which the person saw: it may have been replaced since.
    """
    pages = output.pages.read([doc_id], ["doc_id", "name", "sha256", "page", "run_id"])[doc_id]
    if not any(row["page"] == page for row in pages):
        raise UsageError(f"{output.location} has no page {page} of the document {doc_id!r}.")
    if pages[0]["sha256"] != sha256:
        raise UsageError(f"{pages[0]['name']} has changed since this page was shown.")
    correction = rows.storable(
        {
            "doc_id": doc_id,
            "sha256": sha256,
            "page": page,
            "markdown": markdown.replace("\r\n", "\n").lstrip("\n").rstrip(),
            "author": author,
            "correction_id": uuid.uuid4().hex,
            "corrected_at": datetime.now(UTC),
        }
    )

    def append(held: Groups) -> Groups:
        earlier = held[doc_id]
        if any(row["correction_id"] == correction["correction_id"] for row in earlier):
            return {}
        # Numbered, because the clocks of two machines may disagree on which is the newer.
        revision = 1 + max((row["revision"] for row in earlier), default=0)
        return {doc_id: [*earlier, correction | {"revision": revision}]}

    output.corrections.create()
    # After a stop in between, the next run finds the row missing and assembles it.
    remove_documents(output, [doc_id])
    output.corrections.write([doc_id], append)
    write_documents(output, [doc_id], pages[0]["run_id"], unopened={})


def corrected_pages(output: Output) -> Iterator[CorrectedPage]:
    """The newest correction of each page of the sources as they now are, by document and page."""

    def find() -> list[Row]:
        pages = output.pages.load()
        if not output.corrections.exists():
            return []
        return list(query(_CURRENT, corrections=output.corrections.load(), pages=pages))

    return (CorrectedPage(**row) for row in output.patiently(find))
