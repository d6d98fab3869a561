"""The tables of one OUTPUT."""

import os

from nougat_ray import storage
from nougat_ray.tables import schemas
from nougat_ray.tables.table import Table


class Output:
    """A handle for one thread. Nothing is read or written until a method is called."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self.location = storage.normalize(location)
        storage.require_folder(self.location)
        self.documents = Table(f"{self.location}/documents", schemas.DOCUMENTS, ["doc_id"])
        self.pages = Table(f"{self.location}/pages", schemas.PAGES, ["doc_id", "page"])
        self.figures = Table(f"{self.location}/figures", schemas.FIGURES, ["name"])
        self.runs = Table(f"{self.location}/runs", schemas.RUNS, ["run_id"])
        self.corrections = Table(
            f"{self.location}/corrections", schemas.CORRECTIONS, ["doc_id", "revision"]
        )

    def create(self) -> None:
        """Make whichever tables are absent."""
        for table in (self.documents, self.pages, self.figures, self.runs, self.corrections):
            table.create()
