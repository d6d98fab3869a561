"""From the INPUT arguments to the documents that they hold."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePosixPath

from nougat_ray import storage
from nougat_ray.records import Source


def list_sources(inputs: Sequence[str]) -> list[Source]:
    """Each document once, in the order of the inputs and then by name."""
    sources: dict[str, Source] = {}
    for location in [storage.normalize(location) for location in inputs]:
        found: dict[str, storage.File] = {}
        for file in storage.list_files(location):
            if _is_wanted(file):
                found.setdefault(file.uri, file)
        for file in sorted(found.values(), key=lambda file: file.name):
            doc_id = hashlib.sha256(file.uri.encode()).hexdigest()[:20]
            source = Source(doc_id, file.uri, file.name, file.fingerprint, file.error)
            sources.setdefault(file.uri, source)
    return list(sources.values())


def _is_wanted(file: storage.File) -> bool:
    if file.is_named:
        return True
    path = PurePosixPath(file.name)
    # macOS leaves resource forks under these names. They end in .pdf but are not PDFs.
    if "__MACOSX" in path.parts or path.name.startswith("._"):
        return False
    # A broken link with no extension may have led to a folder of documents.
    may_hide_documents = file.is_folder or (file.error is not None and not path.suffix)
    return path.name.lower().endswith(".pdf") or may_hide_documents
