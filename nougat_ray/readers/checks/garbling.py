"""Tell gibberish from text, with no dictionary: by its characters and the shapes of its words."""

import re
from collections import Counter
from functools import lru_cache

import regex

from nougat_ray.readers.checks.words import fold

BROKEN_SHARE = 0.2  # Of the characters.
MOJIBAKE_SHARE = 0.02
SIGN_SHARE, FEWEST_SIGNS = 0.5, 12
MISSHAPEN_SHARE, MISSHAPEN_ALLOWANCE = 0.15, 3  # Of the words, and beyond that.
# In languages written in Latin letters, these nine make up half of the text or more.
COMMON_LETTERS, COMMON_SHARE, FEWEST_LETTERS = "aeinorstl", 0.43, 150

_BROKEN = regex.compile(r"[\ufffd\p{Co}\p{Cn}\p{Cs}\x00-\x08\x0e-\x1f\x7f-\x9f]|\(cid:\d+\)")
# UTF-8 read as Windows-1252.
_MOJIBAKE = re.compile(
    r"[ÂÃÄÅÎÏÐÑØÙ][\x80-\xbfŒœŠšŸŽžƒˆ˜‚„†‡…‰‹›€™]|[à-é][\x80-\xbf€‚ƒ][^\x00-\x7f]"
)
_LONE_SIGN = re.compile(r"([!-/:-@\[-`{-~])(?! ?\1)")
_WORD = regex.compile(r"[^\s\-–—/\\_.,:()\[\]=*@+]{3,}")
_LETTER = regex.compile(r"\p{L}")
_MISSHAPEN = regex.compile(
    r"""^[b-df-hj-np-tv-xz]{3,}$ | [b-df-hj-np-tv-xz]{6} | q[a-tv-z]
    | \p{Ll}\p{Lu}(?!\p{Ll}{2}) | \p{Lu}{2}\p{Ll}{2}    # stray capitals, though not camelCase
    | \d[a-z]{3} | [a-z]\d++[a-z]                       # digits for letters
    | [a-zA-Z][!-&;-?^{-~]++[a-zA-Z]                    # signs for letters
    | ^[À-ÿ]{4,}$                                       # another alphabet, read as Latin-1
    | \p{Latin}\p{Cyrillic} | \p{Cyrillic}\p{Latin}
    """,
    regex.VERBOSE,
)


@lru_cache(maxsize=1024)  # A witness is asked about before and after its page is decoded.
def is_garbled(text: str) -> bool:
    """Whether the text is a font's raw codes, the wrong encoding, or OCR of what is no text."""
    num_characters = len("".join(text.split()))
    if sum(map(len, _BROKEN.findall(text))) > BROKEN_SHARE * num_characters:
        return True
    if len(_MOJIBAKE.findall(text)) > max(2, MOJIBAKE_SHARE * num_characters):
        return True
    # A run of one sign is a leader or a rule, and a table of numbers has few kinds of them.
    signs = _LONE_SIGN.findall(text)
    if len(set(signs)) >= FEWEST_SIGNS and len(signs) > SIGN_SHARE * num_characters:
        return True
    # Each word once, so that a table of one acronym or a formula's one name does not decide.
    words = [word for word in set(_WORD.findall(text)) if _LETTER.search(word)]
    misshapen = sum(1 for word in words if _MISSHAPEN.search(word))
    if misshapen > MISSHAPEN_SHARE * len(words) + MISSHAPEN_ALLOWANCE:
        return True
    letters = Counter(re.sub("[^a-z]+", "", fold("".join(words))))
    common = sum(letters[letter] for letter in COMMON_LETTERS)
    return letters.total() >= FEWEST_LETTERS and common < COMMON_SHARE * letters.total()
