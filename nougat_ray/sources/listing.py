"""From the INPUT arguments to the documents that they hold."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from nougat_ray import storage
from nougat_ray.errors import UnreadableError, UsageError
from nougat_ray.records import Source
from nougat_ray.sources import manifest
from nougat_ray.sources.filenames import folder_of, kind_of, suffix_of
from nougat_ray.sources.grouping import Group, companion_names, group_files
from nougat_ray.storage import File

Notify = Callable[[str], None]


def list_sources(inputs: Sequence[str], notify: Notify = lambda message: None) -> list[Source]:
    """Each document once, in the order of the inputs and then by name or manifest row."""
    found: list[Source] = []
    for location in [storage.normalize(location) for location in inputs]:
        files = list(storage.list_files(location))
        if files and files[0].is_named and not files[0].error and manifest.is_manifest(location):
            found += _from_manifest(location, notify)
        else:
            found += _from_files(location, files, notify)
    return _once_each(found, notify)


def _from_files(location: str, files: list[File], notify: Notify) -> list[Source]:
    if not files:
        return []
    if files[0].is_named:
        groups = [Group(files[0].name, files[0])]
    else:
        groups = group_files(files)
        _report_leftovers(location, files, groups, notify)
    for group in groups:
        # Naming a book itself must give the same document as naming the folder that it is in.
        is_archive = files[0].is_named and not files[0].error and kind_of(location) == "archive"
        if is_archive or (not group.name and folder_of(location) != "s3:/"):
            candidates = map(storage.look_up, companion_names(location))
            group.companions += [file for file in candidates if not file.error]
    # A link to a file in the same folder tree gives way to the file's own name.
    order = {file.name: index for index, file in enumerate(files)}
    sources: dict[str, Source] = {}
    for group in sorted(groups, key=lambda group: order.get(group.name, -1)):
        source = _source(location, group)
        sources.setdefault(source.uri, source)
    return sorted(sources.values(), key=lambda source: source.name)


def _source(location: str, group: Group) -> Source:
    uri = group.file.uri if group.file else storage.join(location, group.name)
    name = storage.storable(group.name or location.rpartition("/")[2])
    if group.file and (group.file.error or not group.companions):
        return Source(_hash(uri), uri, name, group.file.fingerprint, group.file.error)
    prefix = f"{group.name}/" if group.name else ""
    members = {file.name.removeprefix(prefix): file for file in group.members}
    members |= {file.uri: file for file in group.companions}
    # Clutter comes and goes as people browse, and must not have a book read again.
    versions = sorted(
        (member, file.fingerprint)
        for member, file in members.items()
        if kind_of(file.name) not in ("clutter", "other")
    )
    fingerprint = _hash(json.dumps([group.file and group.file.fingerprint, versions]))
    return Source(_hash(uri), uri, name, fingerprint, members=tuple(sorted(members)))


def _report_leftovers(
    location: str, files: list[File], groups: list[Group], notify: Notify
) -> None:
    held = {file for group in groups for file in (group.file, *group.members, *group.companions)}
    left = [file.name for file in files if file not in held and kind_of(file.name) != "clutter"]
    if left:
        counts = Counter(suffix_of(name) or "no extension" for name in left).most_common(8)
        kinds = ", ".join(f"{suffix} ({count})" for suffix, count in counts)
        notify(storage.storable(f"Passed over in {location}, as not documents: {kinds}."))


def _from_manifest(location: str, notify: Notify) -> list[Source]:
    try:
        entries = manifest.read_manifest(location)
    except UnreadableError as error:
        raise UsageError(f"Cannot read {location}: {error}.") from error
    folder = folder_of(location) + "/"
    with ThreadPoolExecutor(storage.CONNECTIONS if storage.is_s3(entries[0].uri) else 1) as pool:
        found = pool.map(lambda entry: _from_entry(entry, folder, notify), entries)
        return [source for sources in found for source in sources]


def _from_entry(entry: manifest.Entry, folder: str, notify: Notify) -> list[Source]:
    is_file = kind_of(entry.uri) in ("pdf", "archive", "image") and storage.is_s3(entry.uri)
    files = [storage.look_up(entry.uri)] if is_file else list(storage.list_files(entry.uri))
    empty = File(entry.uri, "", error="the folder holds no documents", is_named=True)
    sources = _from_files(entry.uri, files, notify) or _from_files(entry.uri, [empty], notify)
    shown = entry.uri.removeprefix(folder if entry.uri.startswith(folder) else folder_of(entry.uri))
    described = []
    for source in sources:
        is_itself = source.uri == storage.join(entry.uri, "")
        below = "" if is_itself else f"/{source.name}"
        described.append(
            replace(
                source,
                doc_id=entry.doc_id + below * (len(sources) > 1) if entry.doc_id else source.doc_id,
                name=storage.storable(shown.lstrip("/")) + below,
                metadata=json.dumps(entry.metadata, ensure_ascii=False, default=str),
                languages=entry.languages,
            )
        )
    return described


def _once_each(found: list[Source], notify: Notify) -> list[Source]:
    """What a manifest says of a document wins over merely finding it."""
    given_ids = {source.uri for source in found if source.doc_id != _hash(source.uri)}
    sources: dict[str, Source] = {}
    for source in found:
        if source.uri in given_ids and source.doc_id == _hash(source.uri):
            continue
        first = sources.setdefault(source.doc_id, source)
        if first.uri != source.uri:
            raise UsageError(f"The id {source.doc_id} names both {first.uri} and {source.uri}.")
        if first.metadata == "{}" != source.metadata:
            sources[source.doc_id] = source
        elif source.metadata not in ("{}", first.metadata):
            notify(f"{source.uri} is listed twice with different columns. The first row is kept.")
    return list(sources.values())


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
