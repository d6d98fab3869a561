"""Divide the files of a listing into documents, mostly by their names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from os.path import commonprefix

from nougat_ray import storage
from nougat_ray.errors import UnreadableError
from nougat_ray.sources import filenames
from nougat_ray.sources.filenames import PageKey, folder_of, kind_of, page_key
from nougat_ray.sources.tiff import is_multi_page
from nougat_ray.storage import File

_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_INTERNET_ARCHIVE = re.compile(r"_(jp2|tif|jpg|images)$")


@dataclass(slots=True)
class Group:
    """One document: a file, or else a folder with its members. Either may have files beside it."""

    name: str
    file: File | None = None
    members: Sequence[File] = ()
    companions: Sequence[File] = ()


def companion_names(name: str) -> list[str]:
    """What HathiTrust and the Internet Archive keep beside an archive or a folder of pages."""
    stem = _ARCHIVE_SUFFIX.sub("", name)
    item = _INTERNET_ARCHIVE.sub("", stem)
    names = [item + ending for ending in (".mets.xml", "_mets.xml", "_scandata.xml", "_hocr.html")]
    return names + [f"{item}.pdf"] * (item != stem)


def group_files(files: list[File]) -> list[Group]:
    """Every PDF, archive and image but clutter and thumbnails is in one of the groups."""
    unclaimed = {file.name: file for file in files}
    image_folders, archives = set(), set()
    for name in unclaimed:
        if kind_of(name) == "image":
            image_folders.add(folder_of(name))
        elif kind_of(name) == "archive":
            archives.add(name)
    beside = {
        name: [unclaimed.pop(other) for other in companion_names(name) if other in unclaimed]
        for name in sorted(archives) + sorted(image_folders - {""})
    }
    groups = [Group(name, unclaimed.pop(name), companions=beside[name]) for name in archives]

    for group in _image_groups(list(unclaimed.values())) if image_folders else ():
        groups.append(group)
        held = [*group.members, *group.companions, *filter(None, [group.file])]
        for folder in {folder_of(file.name) for file in held} & image_folders:
            group.companions = [*group.companions, *beside.pop(folder, [])]
        for file in held:
            unclaimed.pop(file.name, None)
    rest = chain(unclaimed.values(), *(beside.get(folder, []) for folder in image_folders))
    return groups + [Group(file.name, file) for file in rest if _is_document(file)]


def _image_groups(files: list[File]) -> Iterator[Group]:
    shelves = [s for s in _shelves(files) if any(kind_of(file.name) == "image" for file in s)]
    # Telling pages from whole documents may read the headers of TIFFs.
    with_threads = storage.is_s3(files[0].uri)
    for groups in storage.in_parallel(lambda s: list(_Shelf(s).groups()), shelves, with_threads):
        yield from groups


def _is_document(file: File) -> bool:
    kind = kind_of(file.name)
    # A broken link with no extension may have led to a folder of documents.
    may_hide_documents = file.is_folder or (file.error and not filenames.suffix_of(file.name))
    return kind in ("pdf", "foreign") or (kind != "clutter" and bool(may_hide_documents))


def _shelves(files: list[File]) -> list[list[File]]:
    """Files by their book's folder. A folder with one METS or scandata file takes all below it."""
    structures: defaultdict[str, int] = defaultdict(int)
    for file in files:
        if filenames.is_structure(file.name) and kind_of(file.name) == "text":
            structures[folder_of(file.name)] += 1
    shelves = defaultdict(list)
    for file in files:
        folder = folder_of(file.name)
        while folder and folder not in structures:
            folder = folder_of(folder)
        is_governed = structures.get(folder) == 1
        shelves[filenames.book_folder(f"{folder}/" if is_governed else file.name)].append(file)
    return list(shelves.values())


class _Shelf:
    """The files of one folder, with those of its `master`, `alto` and such subfolders."""

    def __init__(self, files: list[File]) -> None:
        self.by_key: defaultdict[PageKey, list[File]] = defaultdict(list)
        self.by_folder: defaultdict[str, list[File]] = defaultdict(list)
        images = [file for file in files if kind_of(file.name) == "image" and not file.is_folder]
        self.pdfs = {page_key(file.name): file for file in files if kind_of(file.name) == "pdf"}
        thumbnails = filenames.thumbnails_among([file.name for file in images], self.pdfs)
        self.images = [file for file in images if file.name not in thumbnails]
        self.extras = [file for file in files if not _is_document(file)]
        self.is_governed = any(filenames.is_structure(file.name) for file in self.extras)
        for file in self.extras if self.images else []:
            self.by_key[page_key(file.name)].append(file)
            self.by_folder[folder_of(file.name)].append(file)

    def groups(self) -> Iterator[Group]:
        books, singles = [], []
        for images in [self.images] if self.is_governed and self.images else self._clusters():
            pages = self._pages_of_a_book(images)
            books += [pages] if pages else []
            singles += list(set(images) - set(pages))
        yield from self._singles(singles)
        taken = set(self.images)
        for pages in books:
            if len(books) == 1:
                near = self.extras
            else:
                near = [f for folder in _folders(pages) for f in self.by_folder[folder]]
                near += [f for page in pages for f in self.by_key[page_key(page.name)]]
            yield self._book(pages, [file for file in dict.fromkeys(near) if file not in taken])

    def _clusters(self) -> list[list[File]]:
        """The images by folder. Folders that have a page in common hold copies of one book."""
        by_folder = defaultdict(list)
        for image in self.images:
            by_folder[folder_of(image.name)].append(image)
        clusters: list[list[File]] = []
        for images in by_folder.values():
            keys = _keys(images)
            related = [cluster for cluster in clusters if keys & _keys(cluster)]
            clusters = [cluster for cluster in clusters if cluster not in related]
            clusters.append([*chain(*related), *images])
        return clusters

    def _pages_of_a_book(self, images: list[File]) -> list[File]:
        if self.is_governed:
            return images
        if _folders(images) & _folders(list(self.pdfs.values())):
            # Among PDFs an image is a document too, unless it is one of a numbered series.
            series = defaultdict(set)
            for key in _keys(images):
                series[re.sub(r"\d+", "#", key[1])].add(key)
            if all(len(keys) == 1 for keys in series.values()):
                return []
        return images if len(_keys(images)) > 1 and not _are_whole_documents(images) else []

    def _book(self, pages: list[File], near: list[File]) -> Group:
        keys = _keys(pages)
        # Newspaper batches keep a PDF of every page beside its master.
        has_page_pdfs = len(keys) > 1 and keys <= self.pdfs.keys()
        derived = [self.pdfs[key] for key in keys if has_page_pdfs]
        needed = [file for file in near if kind_of(file.name) == "text"]
        needed = [f for f in needed if filenames.is_structure(f.name) or page_key(f.name) in keys]
        # Not commonpath, which would tidy away the `//` and `./` that S3 keys may hold.
        folder = folder_of(commonprefix([file.name for file in pages + derived + needed]))  # noqa: RUF071
        inside = [file for file in near if f"{folder_of(file.name)}/".startswith(f"{folder}/")]
        return Group(folder, members=pages + derived + (inside if folder else near))

    def _singles(self, images: list[File]) -> Iterator[Group]:
        copies = defaultdict(list)
        for image in sorted(images, key=lambda file: (filenames.copy_rank(file.name), file.name)):
            copies[page_key(image.name)].append(image)
        for key, (best, *others) in copies.items():
            texts = [file for file in self.by_key[key] if kind_of(file.name) == "text"]
            yield Group(best.name, best, companions=others + texts)


def _keys(files: list[File]) -> set[PageKey]:
    return {page_key(file.name) for file in files}


def _folders(files: list[File]) -> set[str]:
    return {folder_of(file.name) for file in files}


def _are_whole_documents(images: list[File]) -> bool:
    """Whether they are mostly multi-page TIFFs, judged on three so that listing stays quick."""
    tiffs = [file for file in images if filenames.suffix_of(file.name) in ("tif", "tiff")]
    if 2 * len(_keys(tiffs)) <= len(_keys(images)):
        return False
    first, last = _has_several_pages(tiffs[0]), _has_several_pages(tiffs[-1])
    return first if first == last else _has_several_pages(tiffs[len(tiffs) // 2])


def _has_several_pages(file: File) -> bool:
    try:
        with storage.open_file(file.uri) as stream:
            return is_multi_page(stream)
    except UnreadableError:
        return False
