"""Write presentation MathML as TeX, spelled as an author would."""

import re
import unicodedata

from lxml.etree import _Element

from nougat_ray.corpus.papers.formulas import joined
from nougat_ray.corpus.papers.letters import FUNCTIONS, character_of
from nougat_ray.corpus.papers.manuscript import PLAIN, Atom, Style, math

# Unicode's tables give a sign many names, so these are the usual ones.
_NAMES = """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu
nu xi pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega Gamma Delta Theta
Lambda Xi Pi Sigma Upsilon Phi Psi Omega pm mp times div cdot circ bullet star oplus ominus otimes
odot cap cup wedge vee setminus leq geq neq ll gg sim simeq approx cong equiv propto prec succ
preceq succeq lesssim gtrsim leqslant geqslant triangleq subset supset subseteq supseteq in notin ni
perp parallel mid vdash models top rightarrow leftarrow leftrightarrow Rightarrow Leftarrow
Leftrightarrow mapsto longrightarrow longleftarrow uparrow downarrow rightleftharpoons sum prod
coprod int iint iiint oint bigcup bigcap bigoplus bigotimes bigwedge bigvee partial nabla infty
forall exists neg emptyset ell hbar aleph angle dagger ddagger ldots cdots vdots ddots langle rangle
lceil rceil lfloor rfloor"""
_SIGNS = {character_of(name): f"\\{name}" for name in _NAMES.split()}
_SIGNS |= {sign: f"\\{sign}" for sign in "{}%#&$_"} | dict.fromkeys("\u2061\u2062\u2063\u2064", "")
_SIGNS |= {"−": "-", "–": "-", "‐": "-", "∗": "*", "·": r"\cdot", "µ": r"\mu", "∆": r"\Delta"}
_SIGNS |= {"‖": r"\|", "∣": "|", "∕": "/", "\\": r"\backslash", "~": r"\sim", "°": r"{}^{\circ}"}
_SIGNS |= {"′": r"\prime", "″": r"\prime\prime", "\u2329": r"\langle", "\u232a": r"\rangle"}
_SIGNS |= {"\u3008": r"\langle", "\u3009": r"\rangle", "\u2126": r"\Omega", "^": r"\hat{}"}
_SIGNS |= {"\u00a0": r"\ ", "\u2009": r"\,", "\u200a": r"\,", "\u2003": r"\quad", " ": r"\ "}
_SIGNS |= {"∼": r"\sim", "⋅": r"\cdot", "⊥": r"\perp", "∖": r"\setminus", "∙": r"\bullet"}
_SIGNS |= {"⊨": r"\models", "≦": r"\leqq", "≧": r"\geqq", "√": r"\surd", "□": r"\square"}
_OVER = {"^ˆ\u0302": "hat", "~˜∼\u0303": "tilde", "¯‾―_\u0304\u0305": "overline", "˙.\u0307": "dot"}
_OVER |= {"¨\u0308": "ddot", "→⇀\u20d7": "vec", "ˇ": "check", "˘": "breve", "⏞︷": "overbrace"}
_UNDER = {"_¯‾―\u0332": "underline", "⏟︸": "underbrace"}
_FONTS = {"normal": "mathrm", "bold": "mathbf", "bold-italic": "bm", "double-struck": "mathbb"}
_FONTS |= {"script": "mathcal", "fraktur": "mathfrak", "sans-serif": "mathsf", "italic": "mathit"}
_FONTS |= {"monospace": "mathtt", "bold-script": "mathcal"}
_FONT_IN_NAME = re.compile(r"BOLD ITALIC|DOUBLE-STRUCK|SCRIPT|FRAKTUR|SANS-SERIF|MONOSPACE|BOLD")
_ENCLOSURES = {"box": "boxed", "top": "overline", "bottom": "underline", "radical": "sqrt"}
_LARGE = re.compile(r"\\(?:sum|prod|coprod|i*int|oint|big[a-z]+|lim|max|min|sup|inf|\w+brace\{.*)")
_ONE_TOKEN = re.compile(r"\\[A-Za-z]+(?:\{[^{}]*\})?|\\.|[^\\]|[0-9.]+")
_OPENERS, _CLOSERS = "([{|‖⟨⌈⌊", ")]}|‖⟩⌉⌋"
_TALL = ("mfrac", "mtable", "munderover")


def to_tex(node: _Element, variant: str | None = None) -> str:
    """Tags must have lost their namespace. One that is unknown is read as a row."""
    variant = node.get("mathvariant", variant)
    if node.tag in ("mi", "mn", "mo", "mtext", "ms"):
        return _token(node.tag, "".join(node.itertext()), variant)
    if node.tag in ("annotation", "annotation-xml", "none", "mprescripts"):
        return ""
    parts = [to_tex(child, variant) for child in node]
    first, second, third = [*parts, "", "", ""][:3]
    match node.tag:
        case "msub" | "msup" | "msubsup":
            below, above = ("", second) if node.tag == "msup" else (second, third)
            return _base(first) + _scripts(below, above)
        case "munder" | "mover" | "munderover" if len(node) > 1:
            return _stacked(node, first, second, third)
        case "mmultiscripts":
            tags = [child.tag for child in node]
            split = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
            before, after = (
                _scripts(joined(side[::2]), joined(side[1::2]))
                for side in (parts[split + 1 :], parts[1:split])
            )
            return (before and "{}" + before) + _base(first) + after
        case "mfrac" if re.fullmatch(r"0[.0]*[a-z]*", node.get("linethickness", "")):
            return rf"\genfrac{{}}{{}}{{0pt}}{{}}{{{first}}}{{{second}}}"
        case "mfrac":
            return rf"\frac{{{first}}}{{{second}}}"
        case "msqrt":
            return rf"\sqrt{{{joined(parts)}}}"
        case "mroot":
            return rf"\sqrt[{second}]{{{first}}}"
        case "mfenced":
            separators = "".join(node.get("separators", ",").split())
            inner = [first]
            for index, part in enumerate(parts[1:]):
                inner += [separators[index : index + 1] or separators[-1:], part]
            return _fenced(node, node.get("open", "("), inner, node.get("close", ")"))
        case "mtable":
            width = max((len(row) for row in node), default=1)
            align = (node.get("columnalign", "").strip() or "center")[0]
            return rf"\begin{{array}}{{{align * width}}}" + r"\\ ".join(parts) + r"\end{array}"
        case "mtr":
            return "&".join(parts)
        case "mlabeledtr":
            return "&".join(parts[1:]) + rf"\quad {first}"
        case "mspace":
            return _space(node.get("width", ""))
        case "mphantom":
            return rf"\phantom{{{joined(parts)}}}"
        case "menclose" if node.get("notation") in _ENCLOSURES:
            return rf"\{_ENCLOSURES[node.get('notation', '')]}{{{joined(parts)}}}"
        case "semantics" | "maction":
            return first
    if len(node) > 1 and (opener := _fence(node[0], _OPENERS)):
        closer = _fence(node[-1], _CLOSERS)
        if (closer and len(node) == 3) or (len(node) == 2 and not closer and opener == "{"):
            return _fenced(node, opener, [second], closer)
    return joined(parts)


def text_as_tex(text: str, is_italic: bool = False) -> str:
    """For text that is raised or lowered, which Nougat writes as math."""
    pieces = [
        rf"\text{{{word}}}" if word and not is_italic else joined([*map(_character, word + sign)])
        for word, sign in re.findall(r"([A-Za-zÀ-ÖØ-öø-ž]+)|(\S)", text)
    ]
    return joined(pieces)


def script(text: str, sign: str, style: Style = PLAIN) -> Atom:
    return math(f"{{}}{sign}{{{text_as_tex(text)}}}", style)


def _token(tag: str, text: str, variant: str | None) -> str:
    if tag in ("mtext", "ms") and text.strip():
        text = re.sub(r"[%#&$_{}]", r"\\\g<0>", re.sub(r"\s+", " ", text.replace("\\", "∖")))
        return rf"\text{'bf' if variant == 'bold' else ''}{{{text}}}"
    text = re.sub(r"[ \t\r\n]+", " ", text).strip(" ")
    if text in FUNCTIONS:
        return f"\\{text}"
    tex = joined([_character(character) for character in text])
    if variant is None and len(text) > 1 and tag != "mn":
        variant = "normal"
    has_latin = any(character.isascii() and character.isalpha() for character in text)
    is_default = (variant == "normal" and not has_latin) or (
        variant == "italic" and (len(text) == 1 or not has_latin)
    )
    if variant == "bold" and not text.isascii():
        variant = "bold-italic"  # \mathbf leaves Greek as it is.
    return rf"\{_FONTS[variant]}{{{tex}}}" if tex and variant in _FONTS and not is_default else tex


def _character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if not unicodedata.decomposition(character).startswith("<font>"):
        return character
    plain = _character(unicodedata.normalize("NFKC", character))
    font = _FONT_IN_NAME.search(unicodedata.name(character).replace("BLACK-LETTER", "FRAKTUR"))
    return rf"\{_FONTS[font[0].lower().replace(' ', '-')]}{{{plain}}}" if font else plain


def _base(tex: str) -> str:
    is_fenced = tex.endswith((")", "]", "|"))
    return tex if is_fenced or _ONE_TOKEN.fullmatch(tex) else f"{{{tex}}}"


def _scripts(below: str, above: str) -> str:
    return (below and f"_{{{below}}}") + (above and f"^{{{above}}}")


def _stacked(node: _Element, base: str, second: str, third: str) -> str:
    below, above = ("", second) if node.tag == "mover" else (second, third)
    mark = "".join(node[1].itertext()).strip()
    accents = {"mover": _OVER, "munder": _UNDER}.get(str(node.tag), {})
    for marks, name in accents.items():
        if len(mark) == 1 and mark in marks:
            is_bar = name == "overline" and _ONE_TOKEN.fullmatch(base)
            return rf"\{'bar' if is_bar else name}{{{base}}}"
    if _LARGE.fullmatch(base):
        return base + _scripts(below, above)
    base = rf"\underset{{{below}}}{{{base}}}" if below else base
    return rf"\overset{{{above}}}{{{base}}}" if above else base


def _fence(node: _Element, signs: str) -> str:
    text = (node.text or "").strip()
    return text if node.tag == "mo" and len(text) == 1 and text in signs else ""


def _fenced(node: _Element, opener: str, inner: list[str], closer: str) -> str:
    opener, closer = (joined([_character(sign) for sign in side]) for side in (opener, closer))
    if next(node.iter(*_TALL), None) is None:
        return joined([opener, *inner, closer])
    return joined([rf"\left{opener or '.'}", *inner, rf"\right{closer or '.'}"])


def _space(width: str) -> str:
    size = re.fullmatch(r"(\d*\.?\d+)\s*(em|pt|ex)", width)
    if not size:
        return r"\," if width.endswith("mathspace") and "negative" not in width else ""
    ems = float(size[1]) / {"em": 1, "pt": 10, "ex": 2}[size[2]]
    return "" if not ems else r"\," if ems < 0.25 else r"\ " if ems < 0.8 else r"\quad"
