"""The letters and digits that text or TeX prints: all that a source and its PDF agree on."""

import re
import unicodedata
from functools import cache

from latex2mathml.symbols_parser import convert_symbol

FUNCTIONS = frozenset(
    re.findall(
        r"\w+",
        "arccos arcsin arctan arg cos cosh cot coth csc deg det dim exp gcd hom inf ker lg lim "
        "liminf limsup ln log max min Pr sec sin sinh sup tan tanh",
    )
)
# The last five are what some publishers' fonts make of brackets, plus and equals.
_LOOK_ALIKES = {"ı": "i", "ȷ": "j", "∆": "δ", "ħ": "h", "ł": "l", "Ł": "l"}
_LOOK_ALIKES |= dict.fromkeys("ðÞþ¼½", "")
_COMMANDS = {"bmod": "mod", "pmod": "mod", "mod": "mod", "ell": "l", "hbar": "h", "Re": "R"}
_COMMANDS |= {"Im": "I", "imath": "i", "jmath": "j", "varGamma": "Γ", "varDelta": "Δ"}
_COMMANDS |= {"varliminf": "lim", "varlimsup": "lim", "varinjlim": "lim", "varprojlim": "lim"}
_LENGTH = r"-?[\d.]+\s*(?:pt|mu|em|ex|mm|cm|in)"
_ARGUMENT = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+\}"
_TEX_TOKEN = re.compile(
    rf"""\\begin\{{(?:array|subarray|tabular|alignedat)\}}(?:\[\w*\])?{_ARGUMENT}
    | \\begin\{{(?:aligned|gathered)\}}\[[tbc]\] | \\smash\[\w+\]
    | \\(?:begin|end|[hv]?phantom|[hvm]space\*?|raisebox|scalebox|cline)\s*{_ARGUMENT}
    | \\multicolumn{_ARGUMENT}{_ARGUMENT} | \\genfrac(?:{_ARGUMENT}){{4}}
    | \\(?:rule|hdotsfor)(?:\[[^\]]*\])?(?:{_ARGUMENT}){{1,2}}
    | \\(?:m?kern|[hvm]skip|raise|lower|\\\[)\s*{_LENGTH}
    | \\(?P<command>[A-Za-z@]+) | \\. | (?P<plain>.)""",
    re.VERBOSE | re.DOTALL,
)


@cache
def of_character(character: str) -> str:
    parts = unicodedata.normalize("NFKD", _LOOK_ALIKES.get(character, character)).casefold()
    return "".join(
        _LOOK_ALIKES.get(part, part)
        for part in parts
        if part.isalnum() and unicodedata.category(part) != "Lm"  # Lm has loose accents.
    )


def of_text(text: str) -> str:
    return "".join(map(of_character, text))


def of_tex(tex: str) -> str:
    return of_text(
        "".join(
            _printed(token["command"]) if token["command"] else token["plain"] or ""
            for token in _TEX_TOKEN.finditer(tex)
        )
    )


def character_of(command: str) -> str:
    """Return the character that a TeX command such as `alpha` prints, if it prints one."""
    code = convert_symbol(f"\\{command}")
    return chr(int(code, 16)) if code else ""


def _printed(command: str) -> str:
    return command if command in FUNCTIONS else _COMMANDS.get(command) or character_of(command)
