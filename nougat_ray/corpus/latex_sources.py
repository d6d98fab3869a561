"""Find LaTeX sources, and the PDF of each, in arXiv's bulk tars and in people's folders."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from nougat_ray.corpus.names import PublicId, arxiv_id, base_of, pairing_key, place_of, stem_of
from nougat_ray.corpus.parts import Listing, fetch
from nougat_ray.corpus.records import Part
from nougat_ray.corpus.spool import Spool
from nougat_ray.corpus.unpacking import MOST_FILES
from nougat_ray.sources.filenames import folder_of, kind_of, suffix_of


@dataclass(frozen=True, slots=True)
class Paper:
    """Either side may be missing."""

    name: str  # The source's path, or else the PDF's.
    pdf: Part | None = None
    files: tuple[Part, ...] = ()  # One archive, or the files of `folder`.
    folder: str | None = None
    main: Part | None = None  # Where its name tells it from the folder's other .tex files.

    @property
    def arxiv(self) -> PublicId | None:
        names = [self.name, *([self.pdf.name] if self.pdf else []), folder_of(self.name)]
        return next(filter(None, (arxiv_id(base_of(name)) for name in names)), None)

    @property
    def key(self) -> str:
        return self.arxiv.doc_id if self.arxiv else pairing_key(self.name)

    def fetch_source(self, scratch: Path) -> Path:
        if self.folder is None:
            return fetch(self.files[0], scratch / "source")
        for part in self.files:
            path = fetch(part, scratch / part.name.removeprefix(f"{self.folder}/"))
            if path.is_symlink():  # TeX is given no link that leads out of its folder.
                target = path.readlink()
                path.unlink()
                shutil.copyfile(target, path)
        return scratch / self.main.name.removeprefix(f"{self.folder}/") if self.main else scratch


def find_papers(listing: Listing) -> Iterator[Paper]:
    """Papers are paired by arXiv id wherever they lie, and others by name and folder."""
    halves = []
    for paper in _found(listing):
        first = paper.pdf or paper.files[0]
        if (paper.pdf and paper.files) or (paper.arxiv and first.member):
            yield _with_neighbours(paper, listing)
        else:
            halves.append(paper)
    yield from (_with_neighbours(paper, listing) for paper in _paired_by_place(halves))


def _found(listing: Listing) -> Iterator[Paper]:
    named: Spool[Paper] = Spool()
    in_folders: Spool[Part] = Spool()
    loose: list[Part] = []
    for part in listing:
        if (arxiv := arxiv_id(base_of(part.name))) and (_is_pdf(part) or _is_packed(part)):
            named.add(arxiv.doc_id, _half(part))
        elif folder := _arxiv_folder(part.name):
            in_folders.add(folder, part)
        else:
            loose.append(part)
    for folder, parts in in_folders.groups():
        for paper in _in_arxiv_folder(folder, parts):
            named.add(Paper(folder).key, paper)
    folders = _Folders(loose)
    for paper in folders.papers():
        if paper.arxiv:
            named.add(paper.key, paper)
        else:
            yield paper
    listing.pass_over(part for part in loose if part not in folders.used)
    yield from (_joined(halves) for _, halves in named.groups())


def _in_arxiv_folder(folder: str, parts: list[Part]) -> Iterator[Paper]:
    """All of it is one paper. A PDF in it is taken only if none is named after the id."""
    packed = [part for part in parts if _is_packed(part) and folder_of(part.name) == folder]
    if any(map(_is_tex, parts)):
        yield Paper(folder, files=tuple(parts), folder=folder)
    elif packed:
        yield Paper(folder, files=(packed[0],))
    stems = {stem_of(part.name) for part in parts if _is_tex(part) or part in packed}
    pdfs = [
        part for part in parts if _is_pdf(part) and place_of(part.name) == place_of(f"{folder}/")
    ]
    for pdf in [pdf for pdf in pdfs if stem_of(pdf.name) in stems] or pdfs[: len(pdfs) == 1]:
        yield Paper(folder, pdf)


def _paired_by_place(halves: list[Paper]) -> Iterator[Paper]:
    """A source and a PDF that are alone in a folder, or in the whole input, are one paper."""
    places: defaultdict[str, list[Paper]] = defaultdict(list)
    for half in halves:
        place = place_of(f"{half.folder}/" if half.folder else half.name)
        places[place if len(halves) > 2 else ""].append(half)
    for group in places.values():
        source, *others = sorted(group, key=lambda half: not half.files)
        is_couple = len(others) == 1 and source.files and others[0].pdf
        if is_couple and not (source.arxiv and others[0].arxiv):
            yield replace(source, pdf=others[0].pdf)
        else:
            yield from group


def _with_neighbours(paper: Paper, listing: Listing) -> Paper:
    """A .tex that is itself an INPUT needs the files of its folder, which were not listed."""
    main = paper.main or next(iter(paper.files), None)
    if not (main and paper.folder and main.name in listing.locations):
        return paper
    neighbours = islice(Listing([paper.folder]), MOST_FILES + 1)
    files = (part for part in neighbours if not part.member and not _is_packed(part))
    return replace(paper, files=tuple(files), main=main)


def _joined(halves: list[Paper]) -> Paper:
    """The newest version that has both a source and a PDF, or else the newest of each."""

    def version(paper: Paper) -> int:
        return paper.arxiv.version if paper.arxiv else 0

    def rank(paper: Paper) -> tuple[bool, int, str]:
        is_unnamed = bool(paper.pdf and not arxiv_id(base_of(paper.pdf.name)))
        return is_unnamed, -version(paper), paper.name

    halves = sorted(halves, key=rank)
    sources = [paper for paper in halves if paper.files]
    pdfs = [paper for paper in halves if paper.pdf]
    if not sources or not pdfs:
        return halves[0]
    alike = ((s, p) for p in pdfs for s in sources if version(s) == version(p) > 0)
    source, pdf = next(alike, (sources[0], pdfs[0]))
    return replace(source, pdf=source.pdf or pdf.pdf)


class _Folders:
    """Files that no id ties together."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = sorted(parts, key=lambda part: (part.name.count("/"), part.name))
        self.used: set[Part] = set()
        self.below: defaultdict[str, list[Part]] = defaultdict(list)
        for part in self.parts:
            folder = part.name
            while folder := folder_of(folder):
                self.below[folder].append(part)
        self.tex_folders = {f for f, below in self.below.items() if any(map(_is_tex, below))}
        self._support: dict[str, tuple[Part, ...]] = {}

    def papers(self) -> Iterator[Paper]:
        yield from self._by_name()
        yield from self._halves()

    def _by_name(self) -> Iterator[Paper]:
        """`x.pdf` goes with `x.tar.gz`, the folder `x` or `x.tex`, as does `x.tex` named by id."""
        packed = {pairing_key(part.name): part for part in self.parts if _is_packed(part)}
        tex = {pairing_key(part.name): part for part in self.parts if _is_tex(part)}
        folders = {pairing_key(f"{f}.tex"): f for f in sorted(self.tex_folders, reverse=True)}
        mains: list[tuple[Part, Part | None]] = []
        for pdf in filter(_is_pdf, self.parts):
            key = pairing_key(pdf.name)
            if pdf in self.used:  # A figure in a folder that is another PDF's source.
                continue
            if key in packed:
                self.used |= {pdf, packed[key]}
                yield Paper(packed[key].name, pdf, (packed[key],))
            elif key in tex and tex[key] not in self.used:
                self.used |= {pdf, tex[key]}
                mains.append((tex[key], pdf))
            elif key in folders:
                files = tuple(part for part in self.below[folders[key]] if part != pdf)
                self.used |= {pdf, *files}
                yield Paper(folders[key], pdf, files, folders[key])
        named = [t for t in tex.values() if t not in self.used and arxiv_id(base_of(t.name))]
        self.used.update(named)
        mains += [(main, None) for main in named]
        # Innermost first, so that a paper does not take along the papers in its subfolders.
        for main, its_pdf in sorted(mains, key=lambda pair: -pair[0].name.count("/")):
            folder = folder_of(main.name)
            if folder not in self._support:
                self._support[folder] = self._take(folder)
            yield Paper(main.name, its_pdf, (main, *self._support[folder]), folder, main)

    def _halves(self) -> Iterator[Paper]:
        for part in self.parts:
            if part in self.used or not _is_tex(part):
                continue
            folder = folder_of(part.name)
            # A lone PDF beside the .tex files may be their paper, and is never their figure.
            beside = [p for p in self.below[folder] if _is_pdf(p) and folder_of(p.name) == folder]
            yield from map(_half, self._claim(beside if len(beside) == 1 else []))
            yield Paper(folder, files=self._take(folder), folder=folder)
        yield from map(_half, self._claim([p for p in self.parts if _is_pdf(p) or _is_packed(p)]))

    def _take(self, folder: str) -> tuple[Part, ...]:
        return self._claim([part for part in self.below[folder] if not _is_packed(part)])

    def _claim(self, parts: list[Part]) -> tuple[Part, ...]:
        free = tuple(part for part in parts if part not in self.used)
        self.used.update(free)
        return free


def _half(part: Part) -> Paper:
    return Paper(part.name, part) if _is_pdf(part) else Paper(part.name, files=(part,))


def _arxiv_folder(name: str) -> str | None:
    folder = name
    while folder := folder_of(folder):
        if arxiv_id(base_of(folder)):
            return folder
    return None


def _is_pdf(part: Part) -> bool:
    return suffix_of(part.name) == "pdf"


def _is_tex(part: Part) -> bool:
    return suffix_of(part.name) == "tex"


def _is_packed(part: Part) -> bool:
    """arXiv's own downloads have no suffix: `1706.03762v5`."""
    name = base_of(part.name)
    is_bare = bool(arxiv_id(name)) and stem_of(name) == name and not suffix_of(name).isalpha()
    is_gzip = suffix_of(name) == "gz" and not name.endswith((".synctex.gz", "ps.gz"))
    return is_bare or is_gzip or kind_of(name) == "archive"
