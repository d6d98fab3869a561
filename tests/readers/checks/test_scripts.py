import random
import string

import pytest

from nougat_ray.readers.checks import can_write, is_garbled
from tests.readers.checks.texts import (
    ARABIC,
    CHINESE,
    CZECH,
    FRENCH,
    GREEK,
    HINDI,
    PAGE,
    RUSSIAN,
    shifted,
)

CODE = "rowCount = getRowCount(tableName); isEmpty = rowCount == 0; printLine(maxWidth, newValue)"
MATH = "Let α, β ∈ R and f(x) = αβ sin θx + Σ aij dxi dxj, where ∂f/∂x ≤ ε for all x."


@pytest.mark.parametrize(
    "text",
    [
        PAGE,
        PAGE.upper(),
        RUSSIAN,
        GREEK,
        CHINESE,
        ARABIC,
        HINDI,
        FRENCH,
        CZECH,
        CODE,
        MATH,
        "",
        "12.5 7 1987",
        "\uf0b7 Ropes \uf0b7 Sails",
        "mRNA kHz pH " * 30,
    ],
)
def test_text_is_not_garbled(text):
    assert not is_garbled(text)


@pytest.mark.parametrize(
    "text",
    [
        shifted(PAGE),
        shifted(PAGE).upper(),
        "".join(random.Random(0).choices(string.ascii_lowercase + " " * 5, k=600)),
        "".join(random.Random(0).choices(string.printable[:95], k=600)),
        "".join(random.Random(0).choices(string.punctuation + "12 ", k=600)),
        "".join(chr(0xE000 + ord(each)) for each in PAGE),
        "\ufffd\ufffd\ufffd a \ufffd\ufffd",
        "(cid:12)(cid:7) (cid:80)",
        FRENCH.encode().decode("latin-1"),
        RUSSIAN.encode().decode("latin-1"),
        RUSSIAN.encode("cp1251").decode("latin-1"),
        "Bu6nuoTeka xpaHuT cTapbie KHurM, KoTOpbIe YMTaTeNM MoryT M3yYaTb B 6onbWoM 3ane.",
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_gibberish_is_garbled(text):
    assert is_garbled(text)


@pytest.mark.parametrize(
    "text, nougat, granite",
    [
        ("", True, True),
        (FRENCH, True, True),
        (MATH, True, True),
        (f"{PAGE} {RUSSIAN}", True, True),
        (RUSSIAN, False, False),
        (GREEK, False, False),
        (CHINESE, False, True),
        (ARABIC, False, True),
        (RUSSIAN + "\ufffd" * 60, True, True),
    ],
    ids=range(9),
)
def test_a_reader_is_skipped_only_for_a_script_that_it_lacks(text, nougat, granite):
    assert (can_write("nougat", text), can_write("granite", text)) == (nougat, granite)
