import random

import pytest

from nougat_ray.markup import mmd
from nougat_ray.markup.markdown import serialize
from nougat_ray.readers.mending import mend
from tests.documents import PARAGRAPH

FRAME = "the clerk then wrote {} in the great ledger"


def mended(reading, layer):
    return serialize(mend(mmd.parse(reading), layer))


@pytest.mark.parametrize(
    ("read", "printed"),
    [
        ("1,784", "1,734"),
        ("Herve Jegou", "Hervé Jégou"),
        ("chandery", "chandlery"),
        ("Table1", "Table 1"),
        ("tide ,", "tide,"),
    ],
)
@pytest.mark.parametrize(
    "frame", [FRAME, "{} stands in the great ledger", "the clerk then wrote {}"]
)
def test_a_misread_word_takes_the_layers_letters(frame, read, printed):
    layer = f"A heading\n\n{frame.format(printed)}\n\nAnother paragraph"
    assert mended(frame.format(read), layer) == frame.format(printed)


@pytest.mark.parametrize(
    ("read", "layer"),
    [
        ("official", "ocial"),
        ("well-known", "wellknown"),
        ("Table", "T able"),
        ("Smith", "SMITH"),
        ("coal", "coal12"),
        ("n 2", "n2"),
        ("this/that", "thisàthat"),
        ("herring", "something else"),
        ("x is big", "x ≫ big"),
    ],
)
def test_a_layers_own_faults_are_not_copied(read, layer):
    assert mended(FRAME.format(read), FRAME.format(layer)) == FRAME.format(read)


def test_math_and_its_neighbours_are_left_alone():
    reading = r"the clerk then took the top-\(k\) of the great ledger"
    assert mended(reading, "the clerk then took the top-k of the great ledger") == serialize(
        mmd.parse(reading)
    )


@pytest.mark.parametrize("seed", range(20))
def test_scattered_slips_are_all_mended(seed):
    chance, words = random.Random(seed), PARAGRAPH.split()
    for place in chance.sample([i for i, word in enumerate(words) if len(word) > 4][::2], 5):
        words[place] = words[place][:2] + "q" + words[place][3:]
    assert mended(" ".join(words), PARAGRAPH) == PARAGRAPH
