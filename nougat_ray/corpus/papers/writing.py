"""Write passages in Nougat's markup."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, groupby, pairwise

from nougat_ray.corpus.papers.manuscript import Atom, Insert, Passage
from nougat_ray.markup import mmd
from nougat_ray.markup.blocks import Formula, Heading, ListItem, Paragraph, Table
from nougat_ray.markup.mmd_inline import EQUATION_NUMBER

_CAPTION_LABEL = re.compile(
    r"((?:fig(?:ure)?|table|scheme)\.? ?(?:[A-Z]?\.?\d+(?:\.\d+)*[a-z]?|[IVXL]+))"
    r"(?: ?[.:|])?(?: |$)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"[1-9][0-9]{0,2}\. ")


def write(passages: Iterable[Passage]) -> str:
    return "\n\n".join(filter(None, map(_block, _grouped(passages))))


def write_insert(insert: Insert) -> str:
    captions = [passage for passage in insert.passages if passage.kind == "caption"]
    rest = [passage for passage in insert.passages if passage.kind != "caption"]
    if insert.kind == "table" and any(passage.kind == "row" for passage in rest):
        inside = "\n".join(filter(None, map(_block, _grouped(rest))))
        return f"\\begin{{table}}\n{inside}\n\\end{{table}}\n{write(captions)}".strip()
    return write(rest + captions if insert.kind == "algorithm" else insert.passages)


def reads_back(markup: str, passages: list[Passage]) -> bool:
    r"""The markup cannot escape a printed `\(` or code fence, nor a backslash in a table."""
    if any(p.kind == "row" and any(atom.text == "\\" for atom in p.atoms) for p in passages):
        return False
    count = 0
    for block in mmd.parse(markup):
        if isinstance(block, Table):
            count += sum(span.is_math for row in block.rows for c in row for span in c.content)
        elif isinstance(block, Paragraph | Heading | ListItem):
            count += sum(span.is_math for span in block.content)
        count += isinstance(block, Formula)
    atoms = (atom for passage in passages if passage.kind != "code" for atom in passage.atoms)
    return count == sum(atom.kind == "math" for atom in atoms)


def _grouped(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    group: list[Passage] = []
    for passage in passages:
        repeats = passage.kind in ("row", "code", "item", "reference") and not passage.is_first
        if group and not (repeats and passage.kind == group[0].kind):
            yield group
            group = []
        group.append(passage)
    if group:
        yield group


def _block(group: list[Passage]) -> str:
    first = group[0]
    match first.kind:
        case "row":
            cells = "".join(inline(row.atoms, "%&#$_") for row in group)
            return rf"\begin{{tabular}}{{{first.columns}}} {cells}\end{{tabular}}"
        case "code":
            lines = "\n".join(inline(line.atoms, is_code=True).rstrip() for line in group)
            return f"```\n{lines}\n```"
        case "item" | "reference":
            return "\n".join(filter(None, map(_item, group)))
        case "formula":
            number = "".join(atom.text for atom in first.atoms[1:])
            if number and not re.fullmatch(EQUATION_NUMBER, number):
                return rf"\[{first.atoms[0].text} \tag{{{number}}}\]"
            return rf"\[{first.atoms[0].text}\]" + (number and f" ({number})")
        case "heading":
            text = inline(first.atoms, in_heading=True).strip()
            return text and f"{'#' * first.level} {text}"
        case "caption":
            return _caption(first.atoms)
    return inline(first.atoms).strip()


def _item(item: Passage) -> str:
    text = inline(item.atoms).strip()
    marker = "" if item.kind == "item" and _NUMBERED.match(text) else "* "
    return text and "\t" * item.level + marker + text


def _caption(atoms: list[Atom]) -> str:
    """However the label is printed, it is written plain and with a colon."""
    label = _CAPTION_LABEL.match("".join(atom.text for atom in atoms[:12]))
    count = length = 0
    while label and length < label.end():
        length += len(atoms[count].text)
        count += 1
    text = inline(atoms[count:]).strip()
    return f"{label[1]}: {text}".strip() if label else text


def inline(
    atoms: list[Atom], escaped: str = "", is_code: bool = False, in_heading: bool = False
) -> str:
    """Emphasis opens and closes within what is given, so no cut leaves any open."""
    atoms = [atom for atom in atoms if atom.text]
    if not is_code:
        pairs = pairwise([Atom(""), *atoms])
        atoms = [atom for previous, atom in pairs if not previous.text == atom.text == " "]
    texts = [_text(atom, escaped) for atom in atoms]
    for index, (previous, atom) in enumerate(pairwise([Atom(""), *atoms])):
        is_in_word = previous.text.isalnum() and previous.style == atom.style
        if texts[index] == "_" and not is_code and (atom.style.is_italic or not is_in_word):
            texts[index] = r"\_"
    is_all_italic = in_heading and all(a.style.is_italic for a in atoms if a.text.isalpha())
    bold = [atom.style.is_bold and not in_heading for atom in atoms]
    italic = [atom.style.is_italic and not is_all_italic for atom in atoms]
    for first, last in _runs(atoms, list(zip(bold, italic, strict=True)), 1):
        # An underscore inside a word is no emphasis to the reader of this markup.
        beside = "".join(texts[first - 1 : first])[-1:] + "".join(texts[last + 1 : last + 2])[:1]
        if not any(map(str.isalnum, beside)) and "_" not in beside:
            texts[first] = "_" + texts[first]
            texts[last] += "_"
    for first, last in _runs(atoms, [(is_bold, False) for is_bold in bold], 0):
        before = "".join(atom.text for atom in atoms[first - 1 : first])[-1:]
        has_stars = any(atom.text == "*" for atom in atoms[max(first - 1, 0) : last + 2])
        if not (has_stars or before.isalnum() or before == ")"):  # As in x**2.
            texts[first] = "**" + texts[first]
            texts[last] += "**"
    return "".join(texts)


def _runs(atoms: list[Atom], styles: list[tuple[bool, bool]], which: int) -> list[tuple[int, int]]:
    """The first and last atom of each run in a style. Math and syntax end one; spaces do not."""
    shown = [index for index, atom in enumerate(atoms) if not atom.text.isspace()]
    runs = []
    for style, group in groupby(shown, lambda i: atoms[i].kind == "text" and styles[i]):
        run = list(dropwhile(lambda index: atoms[index].text in tuple(",;:.)"), group))
        if style and style[which] and any(atoms[index].letters for index in run):
            runs.append((run[0], run[-1]))
    return runs


def _text(atom: Atom, escaped: str) -> str:
    if atom.kind == "math":
        return rf"\({atom.text}\)"
    return "\\" + atom.text if atom.kind == "text" and atom.text in tuple(escaped) else atom.text
