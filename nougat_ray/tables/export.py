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
    paths = output.patiently(lambda: _paths(output, directory))
    folders = output.patiently(lambda: _figure_folders(output, paths))
    for figure in output.figures.stream() if folders else ():
        for folder in folders.get(figure["name"], ()):
            name = posixpath.basename(figure["name"])
            storage.write_file(f"{folder}/figures/{name}", figure["image"])
    written = 0
    for row in output.documents.stream(["doc_id", "markdown"]):
        if row["doc_id"] in paths:
            storage.write_file(paths[row["doc_id"]], row["markdown"].encode())
            written += 1
    return written


def _paths(output: Output, directory: str) -> dict[str, str]:
    sql = "SELECT doc_id, name, is_folder FROM documents WHERE status <> 'failed'"
    listed = query(sql, documents=output.documents.load())
    # Two jobs that ran at once could not see each other's names.
    names = distinct_names({row["doc_id"]: Name(row["name"], row["is_folder"]) for row in listed})
    return {doc_id: f"{directory}/{name.export_path}" for doc_id, name in names.items()}


def _figure_folders(output: Output, paths: Mapping[str, str]) -> dict[str, set[str]]:
    """A figure is saved once for every folder with a document that shows it."""
    folders = defaultdict(set)
    sql = "SELECT doc_id, unnest(figures) AS name FROM pages"
    for row in query(sql, pages=output.pages.load()):
        if row["doc_id"] in paths:
            folders[row["name"]].add(posixpath.dirname(paths[row["doc_id"]]))
    return folders
