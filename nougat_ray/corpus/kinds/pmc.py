"""PubMed Central articles: the open-access bucket's layouts, its packages, and loose files."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz.distance import Prefix

from nougat_ray import storage
from nougat_ray.corpus.config import CorpusConfig
from nougat_ray.corpus.names import (
    PublicId,
    base_of,
    content_id,
    pairing_key,
    place_of,
    pmc_id,
    stem_of,
)
from nougat_ray.corpus.papers import jats_xml, pmc_licence, pmc_pages
from nougat_ray.corpus.parts import Listing, bundle_of, source_of
from nougat_ray.corpus.records import Document, Outcome, Part, Rejection, Source
from nougat_ray.corpus.spool import Spool
from nougat_ray.corpus.workbench import Workbench
from nougat_ray.errors import UnreadableError
from nougat_ray.sources.filenames import kind_of, suffix_of

PROGRAMS = ()
SETTINGS = ("pixels", "licences")
WANTED = "JATS file (.xml or .nxml) with its PDF"

COMMERCIAL = ("CC0", "CC BY", "CC BY-SA", "CC BY-ND")
_JATS = ("nxml", "xml")


@dataclass(frozen=True, slots=True)
class Article:
    doc_id: str | None
    xml: Part | None  # With no XML and PDF, the metadata says where they are.
    pdf: Part | None
    metadata: Part | None


def find(listing: Listing, config: CorpusConfig) -> Iterator[Source]:
    named: Spool[Part] = Spool()
    unnamed: Spool[Part] = Spool()  # By folder.
    for part in listing:
        is_archive = kind_of(part.name) == "archive"
        if not is_archive and suffix_of(part.name) not in (*_JATS, "pdf", "json"):
            listing.pass_over([part])
        elif article := _article_of(part):
            named.add(article.doc_id, part)
        elif is_archive:
            yield bundle_of(part)
        else:
            unnamed.add(place_of(part.name), part)
    for doc_id, parts in named.groups():
        if len(_couples(parts)) > 1:  # A folder of several articles only looks like an id.
            for part in parts:
                unnamed.add(place_of(part.name), part)
            continue
        versions: dict[PublicId | None, list[Part]] = {}
        for part in parts:
            versions.setdefault(_article_of(part), []).append(part)
        newest_first = [versions[v] for v in sorted(filter(None, versions), reverse=True)]
        # An XML from one layout may have its PDF in another.
        sources = [_source(doc_id, files, doc_id) for files in [*newest_first, parts]]
        yield next((s for s in sources if not isinstance(s.content, Rejection)), sources[0])
    for _, parts in unnamed.groups():
        listing.pass_over(part for part in parts if suffix_of(part.name) == "json")
        parts = [part for part in parts if suffix_of(part.name) != "json"]
        articles = [part for part in parts if suffix_of(part.name) in _JATS]
        is_alone = len(articles) == 1 or [suffix_of(a.name) for a in articles].count("nxml") == 1
        groups: dict[str, list[Part]] = {}
        for part in parts:
            groups.setdefault(pairing_key(part.name), []).append(part)
        if is_alone:  # The folder is one article's, with any supplements.
            groups = {pairing_key(min(articles, key=_xml_rank).name): parts}
        yield from (_source(key, files, None) for key, files in groups.items())


def read(content: Article, bench: Workbench) -> Iterator[Outcome]:
    metadata = _metadata(bench.fetch(content.metadata)) if content.metadata else {}
    xml_part = content.xml or _linked(content.metadata, metadata.get("xml_url"))
    pdf_part = content.pdf or _linked(content.metadata, metadata.get("pdf_url"))
    if not xml_part or not pdf_part:
        yield Rejection(None, "no PDF" if xml_part else "no XML")
        return
    xml = bench.fetch(xml_part, "article.xml")
    licence = metadata.get("license_code") or pmc_licence(xml)
    doc_id = content.doc_id or _stated_id(xml)
    if not is_allowed(licence, bench.config.licences):
        yield Document(doc_id or "", licence=licence)
        yield Rejection(None, "licence", licence or "it states none")
        return
    pdf = bench.fetch(pdf_part, "article.pdf")
    scan = bench.scan(pdf)
    yield Document(doc_id or content_id(scan.sha256), licence=licence)
    yield from bench.pairs(scan, list(bench.sandbox.stream(pmc_pages, xml, pdf)))


def is_allowed(licence: str | None, wanted: Sequence[str]) -> bool:
    names = {_plain(name) for each in wanted for name in each.split(",")}
    if "commercial" in names:
        names.update(map(_plain, COMMERCIAL))
    return not wanted or (licence is not None and _plain(licence) in names)


def _plain(licence: str) -> str:
    """`CC BY`, `cc-by` and `CC-BY-4.0` are one."""
    return re.sub(r"[\W_]+", "", re.sub(r"[1-9]\.[0-9]", "", licence)).lower()


def _article_of(part: Part) -> PublicId | None:
    *_, folder, name = ["", *part.name.split("/")]
    own, shared = pmc_id(name), pmc_id(folder)
    return max(own, shared) if own and shared and own.doc_id == shared.doc_id else own or shared


def _couples(parts: list[Part]) -> set[str]:
    """The names, other than ids, that both an XML and a PDF have."""
    xmls, pdfs = (
        {stem_of(part.name) for part in parts if suffix_of(part.name) in suffixes}
        for suffixes in (_JATS, ("pdf",))
    )
    return {stem for stem in xmls & pdfs if not pmc_id(stem)}


def _source(key: str, parts: list[Part], doc_id: str | None) -> Source:
    def having(*suffixes: str) -> list[Part]:
        return [part for part in parts if suffix_of(part.name) in suffixes]

    metadata = next((part for part in having("json") if pmc_id(base_of(part.name))), None)
    xml = min(having(*_JATS), key=_xml_rank, default=None)
    pdf = xml and _pdf_of(xml, having("pdf"))
    is_linked = not xml and metadata and storage.is_s3(metadata.uri)
    if pdf or is_linked:
        return source_of(key, Article(doc_id, xml, pdf, metadata), [xml, pdf, metadata], doc_id)
    for part in parts:
        if kind_of(part.name) == "archive" and pmc_id(base_of(part.name)):
            return bundle_of(part, key, doc_id)
    return source_of(key, Rejection(None, "no PDF" if xml else "no XML"), [xml, *parts], doc_id)


def _xml_rank(part: Part) -> tuple[bool, bool, str]:
    return not pmc_id(base_of(part.name)), suffix_of(part.name) != "nxml", part.name


def _pdf_of(xml: Part, pdfs: list[Part]) -> Part | None:
    """The article's own, among its supplements."""
    stem = stem_of(xml.name)
    if (article := pmc_id(stem)) and article.version:  # The bucket names it so, or has none.
        pdfs = [pdf for pdf in pdfs if stem_of(pdf.name) == stem]

    def distance(pdf: Part) -> tuple[int, int, str]:
        name = stem_of(pdf.name)
        return -Prefix.similarity(stem, name), len(name), pdf.name

    return min(pdfs, key=distance, default=None)


def _metadata(path: Path) -> dict[str, str]:
    try:
        return {k: v for k, v in json.loads(path.read_bytes()).items() if isinstance(v, str)}
    except (ValueError, AttributeError) as error:
        raise UnreadableError(f"the metadata is not a JSON object: {error}") from error


def _linked(metadata: Part | None, url: str | None) -> Part | None:
    """Only within the metadata's own bucket: a file does not choose where the job goes."""
    if not (metadata and url and storage.is_s3(metadata.uri) and storage.is_s3(url)):
        return None
    uri = url.partition("?")[0]
    return Part(uri, uri) if uri.split("/")[2] == metadata.uri.split("/")[2] else None


def _stated_id(xml: Path) -> str | None:
    for node in jats_xml.parse(xml).iterfind("front/article-meta/article-id"):
        number = re.fullmatch(r"\s*(?:PMC)?([0-9]{1,10})\s*", node.text or "")
        if number and node.get("pub-id-type") in ("pmc", "pmcid"):
            return f"PMC{int(number[1])}"
    return None
