"""The documents as files."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Mapping

from nougat_ray import storage
from nougat_ray.tables.names import Name, distinct_names
from nougat_ray.tables.output import Output
from nougat_ray.tables.table import query


def export_markdown(output: Output, directory: str | os.PathLike[str]) -> int:
    """Write `vol1/book.pdf` as `directory/vol1/book.md`, and return the number of documents."""
    directory = storage.normalize(directory)
    storage.require_folder(directory)
    snapshot = output.documents.load()
    sql = "SELECT doc_id, {} FROM documents WHERE status <> 'failed'"
    listed = query(sql.format("name, is_folder"), documents=snapshot)
    # Two jobs that ran at once could not see each other's names.
    names = distinct_names({row["doc_id"]: Name(row["name"], row["is_folder"]) for row in listed})
    paths = {doc_id: f"{directory}/{name.export_path}" for doc_id, name in names.items()}
    _export_figures(output, paths)
    for row in query(sql.format("markdown"), documents=snapshot):
        storage.write_file(paths[row["doc_id"]], row["markdown"].encode())
    return len(paths)


def _export_figures(output: Output, paths: Mapping[str, str]) -> None:
    """Save each figure once for every folder with a document that shows it."""
    folders = defaultdict(set)
    sql = "SELECT doc_id, unnest(figures) AS name FROM pages"
    for row in query(sql, pages=output.pages.load()):
        if row["doc_id"] in paths:
            folders[row["name"]].add(posixpath.dirname(paths[row["doc_id"]]))
    for figure in output.figures.stream() if folders else ():
        for folder in folders.get(figure["name"], ()):
            name = posixpath.basename(figure["name"])
            storage.write_file(f"{folder}/figures/{name}", figure["image"])
