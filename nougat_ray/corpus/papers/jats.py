"""Read a JATS article into a manuscript."""

import re
from dataclasses import replace

from lxml.etree import _Element

from nougat_ray.corpus.papers import formulas, jats_tables, mathml
from nougat_ray.corpus.papers.manuscript import (
    AS_PRINTED,
    GENERATED,
    PLAIN,
    Atom,
    Draft,
    Insert,
    Manuscript,
    Passage,
    Style,
    footnote_label,
    math,
    words,
)
from nougat_ray.corpus.papers.mathml import text_as_tex

_UNSEEN = {"object-id", "alt-text", "long-desc", "graphic", "media", "permissions", "sec-meta"}
_UNSEEN |= {"label", "index-term", "processing-meta"}
_SECTIONS = {"sec", "ack", "app", "notes", "glossary", "ref-list", "bio", "fn-group"}
_BLOCKS = {"p", "disp-quote", "caption", "attrib", "def-item", "verse-line", "table-wrap-foot"}
_BLOCKS |= {"statement", "list", "def-list"}
_ASIDES = {"boxed-text", "supplementary-material"}
_CITATIONS = ("mixed-citation", "element-citation", "citation", "nlm-citation")
# What follows each field of a reference that comes without punctuation.
_AFTER_FIELD = {"surname": " ", "given-names": "", "name": ", ", "volume": ":", "fpage": "–"}
_AFTER_FIELD |= {"person-group": " ", "year": " ", "source": " "}


def read(article: _Element) -> Manuscript:
    reader = _Reader()
    manuscript, draft = reader.manuscript, Draft()
    for title in article.xpath("front/article-meta/title-group/article-title"):
        draft.extend([Passage("heading", reader.atoms(title), level=1)])
    for abstract in article.xpath("front/article-meta/*[self::abstract or self::trans-abstract]"):
        reader.aside(abstract)
    for node in article.xpath("body"):
        reader.children(node, draft, PLAIN)
    # Publishers print the rest in an order of their own.
    for node in article.xpath("back/* | floats-group/* | floats-wrap/* | front/notes"):
        if node.tag in ("ref-list", "fig", "table-wrap", "fig-group", "table-wrap-group"):
            reader.element(node, draft, PLAIN)
        else:
            for part in node if node.tag in ("app-group", "fn-group") else [node]:
                reader.aside(part)
    credits = "front//text()[not(ancestor::abstract)] | back/fn-group//text()"
    manuscript.body, manuscript.credits = draft.finish(), " ".join(article.xpath(credits))
    return manuscript


class _Reader:
    def __init__(self) -> None:
        self.manuscript = Manuscript()

    def atoms(self, node: _Element | None, style: Style = PLAIN) -> list[Atom]:
        draft = Draft(is_flat=True)
        if node is not None:
            self.children(node, draft, style)
        return draft.atoms()

    def children(self, node: _Element, draft: Draft, style: Style) -> None:
        draft.text(node.text, style)
        for child in node:
            self.element(child, draft, style)
            draft.text(child.tail, style)

    def element(self, node: _Element, draft: Draft, style: Style) -> None:
        match node.tag:
            case tag if tag in _UNSEEN:
                pass
            case "bold":
                self.children(node, draft, style._replace(is_bold=True))
            case "italic":
                self.children(node, draft, style._replace(is_italic=True))
            case "sup" | "sub" if _text(node):
                draft.add(_script(node, GENERATED if node.find("xref") is not None else style))
            case "xref":
                draft.add(AS_PRINTED)
                self.children(node, draft, style._replace(is_generated=True))
            case "inline-formula" | "math" | "tex-math" | "inline-graphic":
                self.formula(node, draft, style)
            case "disp-formula":
                formula = formulas.math_or_lost(_tex(node))
                draft.extend([formulas.display(formula, _text(node.find("label")))])
            case "fig" | "table-wrap" | "fig-group" | "table-wrap-group":
                self.float(node)
            case "table" | "array":
                draft.extend(jats_tables.rows(node, self.atoms))
            case "title":
                self.title(node, draft)
            case "list-item":
                self.item(node, draft, style)
            case "ref":
                self.reference(node, draft)
            case "fn":
                self.note(node, draft)
            case "preformat" | "code":
                for index, line in enumerate("".join(node.itertext()).strip("\n").split("\n")):
                    draft.extend([Passage("code", words(line.rstrip()), is_first=index == 0)])
            case "term":
                self.children(node, draft, style)
                draft.run_in()
            case "break":
                draft.text(" ")
            case tag if tag in _ASIDES:
                self.aside(node)
            case tag if tag in _BLOCKS or tag in _SECTIONS:
                draft.end()
                if tag == "ref-list" and node.find("title") is None:
                    draft.extend([Passage("heading", words("References", GENERATED), level=2)])
                if tag == "statement":
                    self.label(node, draft, Style(is_bold=True))
                self.children(node, draft, style)
                draft.end()
            case _:
                self.children(node, draft, style)

    def formula(self, node: _Element, draft: Draft, style: Style) -> None:
        tex = _tex(node)
        if tex is None and _text(node):
            self.children(node, draft, style)  # Set as text, in italics.
        elif tex != "":
            draft.add(replace(formulas.math_or_lost(tex), style=style))

    def label(self, node: _Element, draft: Draft, style: Style = PLAIN) -> None:
        draft.add(AS_PRINTED)
        for atom in self.atoms(node.find("label"), style._replace(is_generated=True)):
            draft.add(atom)
        draft.run_in()

    def title(self, node: _Element, draft: Draft) -> None:
        parent = node.getparent()
        is_abstract = parent.tag.endswith("abstract")
        if node.xpath("ancestor::caption | ancestor::statement | parent::sec[parent::abstract]"):
            self.children(node, draft, Style(is_bold=parent.tag != "caption"))
            draft.add(AS_PRINTED)
            draft.run_in()
            return
        depth = sum(outer.tag in _SECTIONS for outer in node.iterancestors())
        draft.begin("heading", 6 if is_abstract else min(max(depth, 1) + 1, 5))
        self.label(parent, draft)
        for atom in self.atoms(node, GENERATED if is_abstract else PLAIN):
            draft.add(atom)
        draft.begin("paragraph")

    def item(self, node: _Element, draft: Draft, style: Style) -> None:
        draft.begin("item", sum(1 for _ in node.iterancestors("list-item")))
        is_ordered = re.match("order|alpha|roman", node.getparent().get("list-type", ""))
        if is_ordered or any(map(str.isalnum, _text(node.find("label")))):
            self.label(node, draft)
        draft.run_in()
        self.children(node, draft, style)
        draft.end()

    def reference(self, node: _Element, draft: Draft) -> None:
        draft.begin("reference")
        self.label(node, draft)
        citations = [child for child in node if child.tag in (*_CITATIONS, "note")]
        for citation in citations or node.xpath("citation-alternatives/*[1]"):
            # Even a punctuated one has identifiers that are not printed, and lacks some commas.
            self.fields(citation, draft, not "".join(citation.xpath("text()")).strip())
        draft.end()

    def fields(self, node: _Element, draft: Draft, needs_punctuation: bool) -> None:
        draft.text(node.text, GENERATED)
        for child in node:
            if child.tag in ("name", "person-group"):
                self.fields(child, draft, needs_punctuation or child.tag == "name")
            elif child.tag != "pub-id" or not needs_punctuation:
                self.element(child, draft, GENERATED)
            after = _AFTER_FIELD.get(child.tag, ". ") if needs_punctuation else ""
            draft.text(after + (child.tail or ""), GENERATED)

    def note(self, node: _Element, draft: Draft) -> None:
        if node.getparent().tag in ("table-wrap-foot", "fn-group"):
            draft.begin("paragraph")
            self.label(node, draft)
            self.children(node, draft, PLAIN)
            return
        mark = _text(node.find("label"))
        passage = Passage("paragraph", footnote_label(mark) + self.atoms(node))
        draft.add(AS_PRINTED)
        for atom in words(mark):
            draft.add(replace(atom, note=len(self.manuscript.inserts)))
        self.manuscript.inserts.append(Insert("footnote", [passage]))

    def float(self, node: _Element) -> None:
        label = self.atoms(node.find("label"), GENERATED)
        caption = [*label, Atom(" ")] * bool(label) + self.atoms(node.find("caption"))
        draft = Draft()
        for child in node:
            if child.tag != "caption":
                self.element(child, draft, PLAIN)
        for doi in node.xpath("object-id[@pub-id-type='doi']"):  # Some journals print it.
            draft.extend([Passage("paragraph", words(_text(doi), GENERATED))])
        is_table = node.tag == "table-wrap"
        if is_table and next(node.iter("table", "array"), None) is None:
            caption.append(Atom("", "lost"))  # It is only a picture.
        passages = [Passage("caption", caption)] * bool(caption) + draft.finish()
        self.manuscript.inserts.append(Insert("table" if is_table else "figure", passages))

    def aside(self, node: _Element) -> None:
        draft = Draft()
        if node.tag == "fn" and (mark := _text(node.find("label"))):
            passage = Passage("paragraph", footnote_label(mark) + self.atoms(node))
            self.manuscript.inserts.append(Insert("footnote", [passage]))
            return
        if node.tag == "abstract" and node.find("title") is None:
            draft.extend([Passage("heading", words("Abstract", GENERATED), level=6)])
        if node.tag == "ack" and not node.xpath("title | *[1][self::sec]/title"):
            draft.extend([Passage("heading", words("Acknowledgments", GENERATED), level=2)])
        if node.tag == "title":
            self.title(node, draft)
        else:
            if node.find("title") is None and node.find("label") is not None:
                self.label(node, draft)
            self.children(node, draft, PLAIN)
        self.manuscript.inserts.append(Insert("aside", draft.finish()))


def _text(node: _Element | None) -> str:
    return "" if node is None else " ".join("".join(node.itertext()).split())


def _script(node: _Element, style: Style) -> Atom:
    return math("{}" + _script_tex(node), style)


def _script_tex(node: _Element) -> str:
    """Raised or lowered text may have italics, formulas and scripts of its own."""
    pieces = [text_as_tex(node.text or "")]
    for child in node:
        if child.tag in ("sup", "sub"):
            pieces.append("{}" * (not any(pieces)) + _script_tex(child))
        else:
            pieces.append(_tex(child) or text_as_tex(_text(child), child.tag == "italic"))
        pieces.append(text_as_tex(child.tail or ""))
    return f"{'^' if node.tag == 'sup' else '_'}{{{formulas.joined(pieces)}}}"


def _tex(node: _Element) -> str | None:
    """The author's TeX, or else the MathML; None if there is only a picture."""
    for source in node.iter("tex-math"):
        if tex := formulas.unwrapped("".join(source.itertext())):
            return tex
    forms = list(node.iter("math"))
    return formulas.joined([mathml.to_tex(form) for form in forms]) if forms else None
