"""Parse JATS without its DTD, and find an article's licence."""

import re
import unicodedata
from html.entities import html5
from pathlib import Path

from lxml import etree

from nougat_ray.errors import UnreadableError

_ENTITY = re.compile(rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&([A-Za-z][A-Za-z0-9]*);", re.DOTALL)
# ISO's first Greek set, from &agr; to &ohgr;, is the one in JATS that HTML lacks.
_GREEK = dict(
    zip(re.findall(r"\w+", "a b g d e z ee th i k l m n x o p r sf s t u ph kh ps oh"),
        "αβγδεζηθικλμνξοπρςστυφχψω", strict=True)
)  # fmt: skip
_CHARACTERS = {f"{name}gr;": letter for name, letter in _GREEK.items()}
_CHARACTERS |= {f"{name.upper()}gr;": letter.upper() for name, letter in _GREEK.items()} | html5
_LICENCE_ADDRESS = re.compile(r"creativecommons\.org/(?:licenses|publicdomain)/([a-z-]+)")
_TERMS = {"NC": r"non\W?commercial|\bby\W+nc\b", "SA": r"share\W?alike|\b(?:by|nc)\W+sa\b"}
_TERMS |= {"ND": r"no\W?deriv|\b(?:by|nc)\W+nd\b"}


def parse(path: Path) -> etree._Element:
    """Return the article, its tags without namespaces."""
    data = path.read_bytes()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = re.sub(r"^<\?xml[^>]*>", "", data.decode("utf-16", errors="replace")).encode()
    parser = etree.XMLParser(
        resolve_entities="internal",
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(_ENTITY.sub(_by_number, data.lstrip()), parser)
    except etree.XMLSyntaxError as error:
        raise UnreadableError(f"the XML is corrupt: {error.msg}") from None
    for node in root.iter(etree.Element):
        node.tag = node.tag.rpartition("}")[2]
    article = next(root.iter("article"), None)
    if article is None:
        raise UnreadableError("the XML is not JATS: it has no article")
    return article


def licence(article: etree._Element) -> str | None:
    """Figures may have licences of their own, so only the article's is read."""
    path = "front/article-meta//*[self::license or self::copyright-statement]"
    nodes = [node for node in article.xpath(path) if not node.xpath("ancestor::abstract")]
    text = " ".join(part for node in nodes for part in node.xpath(".//@* | .//text()"))
    text = unicodedata.normalize("NFKC", text).lower()
    # BioMed Central adds a waiver for the data to an article under CC BY.
    names = _LICENCE_ADDRESS.findall(text)
    if attributions := [name for name in names if name.startswith("by")]:
        text = max(attributions, key=len)
    elif not re.search(r"creative\W?commons\W+attribution|\bcc\W?by\b", text):
        if "zero" in names or re.search(r"\bcc0\b", text):
            return "CC0"
        return "public domain" if "mark" in names or "public domain" in text else None
    return "-".join(["CC BY", *(term for term, sign in _TERMS.items() if re.search(sign, text))])


def _by_number(entity: re.Match[bytes]) -> bytes:
    characters = entity[1] and _CHARACTERS.get(f"{entity[1].decode()};")
    return b"".join(b"&#%d;" % ord(c) for c in characters) if characters else entity[0]
