"""Read LaTeXML's HTML into a manuscript."""

import re
from dataclasses import replace

from lxml import html
from lxml.html import HtmlElement

from nougat_ray.corpus.papers import formulas
from nougat_ray.corpus.papers.grids import GridCell, span_of, to_rows
from nougat_ray.corpus.papers.latexml_math import formula_of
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
    words,
)
from nougat_ray.corpus.papers.mathml import script
from nougat_ray.errors import UnreadableError

_UNSEEN = {"ltx_ERROR", "ltx_picture", "ltx_listing_data", "ltx_note_type", "ltx_phantom"}
_UNSEEN |= {"ltx_bib_cited", "ltx_rdf", "ltx_tag_note", "ltx_TOC", "ltx_pagination", "ltx_rule"}
_CREDITS = {"ltx_authors", "ltx_dates", "ltx_date", "ltx_role_thanks", "ltx_note_frontmatter"}
_CREDITS |= {"ltx_keywords", "ltx_classification"}
_GENERATED = {"ltx_tag", "ltx_cite", "ltx_ref_tag", "ltx_missing_label", "ltx_title_abstract"}
_GENERATED |= {"ltx_title_bibliography", "ltx_title_acknowledgements"}
_LEVELS = {"document": 1, "part": 1, "chapter": 2, "section": 2, "appendix": 2, "bibliography": 2}
_LEVELS |= {"subsection": 3, "subsubsection": 4, "abstract": 6, "acknowledgements": 2}
_BLOCK_TAGS = {"p", "div", "section", "blockquote", "dd", "ul", "ol", "dl"}
_RULES = {"t": 1, "tt": 2, "T": 1, "b": 1, "bb": 2, "B": 1, "l": 1, "ll": 2, "r": 1, "rr": 2}


def read(page: bytes) -> Manuscript:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    article = html.document_fromstring(page, parser).find(".//article")
    if article is None:
        raise UnreadableError("LaTeXML failed: it made no document")
    reader = _Reader()
    manuscript, body = reader.manuscript, reader.draft_of(article).finish()
    # What comes before the abstract is addresses, or the debris of commands that LaTeXML lacks.
    headings = [(at, p.level) for at, p in enumerate(body) if p.kind == "heading" and p.level > 1]
    start = headings[0][0] if headings and headings[0][1] == _LEVELS["abstract"] else 0
    manuscript.body = [passage for passage in body[:start] if passage.kind == "heading"]
    manuscript.body += body[start:]
    manuscript.credits += " ".join("".join(atom.text for atom in p.atoms) for p in body[:start])
    return manuscript


class _Reader:
    def __init__(self) -> None:
        self.manuscript = Manuscript()
        self.is_in_float = False

    def draft_of(self, node: HtmlElement, style: Style = PLAIN, is_flat: bool = False) -> Draft:
        draft = Draft(is_flat)
        self.children(node, draft, style)
        return draft

    def children(self, node: HtmlElement, draft: Draft, style: Style) -> None:
        draft.text(node.text, style)
        for child in node:
            self.element(child, draft, _styled(child, style))
            draft.text(child.tail, style)

    def element(self, node: HtmlElement, draft: Draft, style: Style) -> None:
        classes = _classes(node)
        if classes & _UNSEEN or node.tag in ("svg", "img", "nav", "script", "style"):
            return
        if classes & _CREDITS:
            self.manuscript.credits += " ".join(node.itertext()) + " "
            if "ltx_note" in classes:
                draft.add(AS_PRINTED)  # For its mark.
        elif node.tag == "math":
            if (atom := formula_of([node])).text or atom.kind == "lost":
                draft.add(replace(atom, style=style))
        elif "ltx_note" in classes:
            self.note(node, draft)
        elif node.tag in ("sup", "sub") and node.text_content().strip():
            self.script(node, draft, style)
        elif node.tag == "figure" or classes & {"ltx_figure", "ltx_table", "ltx_float"}:
            self.float(node, draft)
        elif "ltx_tabular" in classes:
            draft.extend(self.rows(node, style))
        elif "ltx_eqn_table" in classes:
            self.equations(node, draft)
        elif "ltx_title" in classes:
            self.title(node, draft, style)
        elif "ltx_caption" in classes:
            draft.extend([Passage("caption", self.draft_of(node, is_flat=True).atoms())])
        elif classes & {"ltx_item", "ltx_bibitem"} and node.tag != "dd":
            self.item(node, draft, style)
        elif node.tag == "pre":
            for index, line in enumerate(node.text_content().strip("\n").split("\n")):
                draft.extend([Passage("code", words(line.rstrip()), is_first=index == 0)])
        elif "ltx_listingline" in classes:
            self.listing_line(node, draft, style)
        elif node.tag == "br":
            draft.text(" ")
        elif node.tag in _BLOCK_TAGS or "ltx_p" in classes:
            draft.end()
            self.children(node, draft, style)
            draft.end()
        else:
            self.children(node, draft, style)

    def script(self, node: HtmlElement, draft: Draft, style: Style) -> None:
        sign = "^" if node.tag == "sup" else "_"
        if (inner := node.find(".//math")) is None:
            draft.add(script(node.text_content(), sign, style))
        else:
            draft.add(formulas.math_or_lost(f"{{}}{sign}{{{formula_of([inner]).text}}}"))

    def note(self, node: HtmlElement, draft: Draft) -> None:
        classes = _classes(node)
        mark = "".join(node.xpath("./*[contains(@class, 'ltx_note_mark')]//text()")).strip()
        index = None
        if (contents := node.find_class("ltx_note_content")) and not any(
            name.endswith("mark") for name in classes
        ):
            for repeated in contents[0].xpath("./*[contains(@class, 'ltx_note_mark')]"):
                repeated.drop_tree()
            text = self.draft_of(contents[0], is_flat=True).atoms()
            index = len(self.manuscript.inserts)
            passage = Passage("paragraph", footnote_label(mark) + text)
            self.manuscript.inserts.append(Insert("footnote", [passage]))
        style = GENERATED if index is None else PLAIN
        for atom in words("" if "ltx_role_footnotetext" in classes else mark, style):
            draft.add(replace(atom, note=index))

    def float(self, node: HtmlElement, draft: Draft) -> None:
        is_nested, self.is_in_float = self.is_in_float, True
        passages = self.draft_of(node).finish()
        self.is_in_float = is_nested
        # LaTeXML may set a caption both above and below a figure of several parts.
        last = {p.letters: p for p in passages if p.kind == "caption"}
        passages = [p for p in passages if p.kind != "caption" or last[p.letters] is p]
        classes = _classes(node)
        if not is_nested:
            draft.interrupt()
        if is_nested and not node.xpath("./figcaption/*[contains(., ':')][@class]"):
            draft.extend(passages)  # A part of a figure, and no float in its own right.
        elif "ltx_table" in classes:
            if passages and node.find(".//img") is not None:
                passages[0].atoms.append(Atom("", "lost"))  # Some of it is only a picture.
            self.manuscript.inserts.append(Insert("table", passages))
        elif "ltx_figure" in classes:
            if node.xpath(".//img | .//svg"):  # Any other text labels the pictures.
                passages = [passage for passage in passages if passage.kind != "paragraph"]
            self.manuscript.inserts.append(Insert("figure", passages))
        else:
            self.manuscript.inserts.append(Insert("algorithm", passages))

    def rows(self, node: HtmlElement, style: Style) -> list[Passage]:
        cells, header_rows = [], 0
        for row in node.xpath("(.|./*)/*[contains(concat(@class, ' '), 'ltx_tr ')]"):
            header_rows += "ltx_thead" in _classes(row.getparent())
            cells.append([self.cell(cell, _styled(cell, style)) for cell in row])
        return to_rows(cells, header_rows)

    def cell(self, node: HtmlElement, style: Style) -> GridCell:
        names = node.get("class", "")
        rules = {
            side[0].lower(): _RULES.get(side, 1) for side in re.findall(r"_border_(\w+)", names)
        }
        spans = (
            span_of(node.get(name) or "".join(re.findall(rf"ltx_{name}_(\d+)", names)))
            for name in ("colspan", "rowspan")
        )
        return GridCell(
            self.draft_of(node, style, is_flat=True).atoms(),
            next(spans),
            next(spans),
            "c" if "align_center" in names else "r" if "align_right" in names else "l",
            *(rules.get(side, 0) for side in "tblr"),
        )

    def equations(self, node: HtmlElement, draft: Draft) -> None:
        numbers = {}
        for index, row in enumerate(node.find_class("ltx_eqn_row")):
            for tag in row.find_class("ltx_eqn_eqno"):  # One for several rows is on the last.
                numbers[index + span_of(tag.get("rowspan")) - 1] = tag.text_content()
            cells = [cell for cell in row if "ltx_eqn_eqno" not in _classes(cell)]
            if "ltx_equation" not in _classes(row) and not row.xpath("./*/math[not(../text())]"):
                draft.extend([p for cell in cells for p in self.draft_of(cell).finish()])
                continue
            formula = formula_of([part for cell in cells for part in cell])
            if formula.text or formula.kind == "lost":
                draft.extend([formulas.display(formula, numbers.get(index, ""))])

    def title(self, node: HtmlElement, draft: Draft, style: Style) -> None:
        kind = "".join(re.findall(r"ltx_title_(\w+)", node.get("class", ""))[:1])
        if kind in _LEVELS:
            draft.begin("heading", _LEVELS[kind])
            if kind != "document":
                draft.add(AS_PRINTED)
            for atom in self.draft_of(node, style, is_flat=True).atoms():
                draft.add(atom)
            draft.end()
        else:
            draft.begin("paragraph")
            draft.add(AS_PRINTED)
            self.children(node, draft, style._replace(is_bold=kind.endswith("paragraph")))
            draft.run_in()

    def item(self, node: HtmlElement, draft: Draft, style: Style) -> None:
        is_reference = "ltx_bibitem" in _classes(node)
        depth = sum("ltx_item" in _classes(outer) for outer in node.iterancestors())
        draft.begin("reference" if is_reference else "item", depth)
        if len(node) and "ltx_tag" in _classes(tag := node[0]):
            label = tag.text_content().strip()
            if is_reference:
                # The label of an author-year reference is not printed.
                draft.add(AS_PRINTED)
                draft.text("" if " " in label else label, GENERATED)
            elif any(map(str.isalnum, label)):
                self.children(tag, draft, style._replace(is_generated=node.tag != "dt"))
            tag.drop_tree()
        draft.run_in()
        if "ltx_bib_" in node.get("class", ""):  # Set from a .bib, in LaTeXML's own style.
            style = GENERATED
            for links in node.find_class("ltx_bib_links"):
                links.getparent().drop_tree()
        self.children(node, draft, style)
        draft.end()

    def listing_line(self, node: HtmlElement, draft: Draft, style: Style) -> None:
        for part in node.iter():  # The line ends in the HTML are not the listing's.
            part.text = part.text and part.text.replace("\n", "")
            part.tail = part.tail and part.tail.replace("\n", "")
        for tag in node.find_class("ltx_tag"):
            tag.tail = " " + (tag.tail or "")
        previous = node.getprevious()
        draft.begin("code", is_first=previous is None or previous.get("class") != node.get("class"))
        self.children(node, draft, style)
        draft.end()


def _classes(node: HtmlElement) -> set[str]:
    return set(node.get("class", "").split())


def _styled(node: HtmlElement, style: Style) -> Style:
    classes = _classes(node)
    is_slanted = style.is_italic or bool(classes & {"ltx_font_italic", "ltx_font_slanted"})
    return Style(
        (style.is_bold or "ltx_font_bold" in classes) and "ltx_font_medium" not in classes,
        is_slanted and "ltx_font_upright" not in classes,
        style.is_generated or bool(classes & _GENERATED),
    )
