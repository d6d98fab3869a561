"""The documents as files."""

import os

from nougat_ray import storage
from nougat_ray.tables.names import distinct_names, export_path
from nougat_ray.tables.output import Output
from nougat_ray.tables.table import query


def export_markdown(output: Output, directory: str | os.PathLike[str]) -> int:
    """Write `vol1/book.pdf` as `directory/vol1/book.md`, and return the number of files."""
    directory = storage.normalize(directory)
    storage.require_folder(directory)
    snapshot = output.documents.load()
    sql = "SELECT doc_id, {} FROM documents WHERE status <> 'failed'"
    # Two jobs that ran at once could not see each other's names.
    names = distinct_names(
        {row["doc_id"]: row["name"] for row in query(sql.format("name"), documents=snapshot)}
    )
    for row in query(sql.format("markdown"), documents=snapshot):
        path = export_path(names[row["doc_id"]])
        storage.write_file(f"{directory}/{path}", row["markdown"].encode())
    return len(names)
