import random
from itertools import pairwise

import pytest

from nougat_ray.markup.blocks import Paragraph, Span
from nougat_ray.markup.document import assemble
from nougat_ray.markup.markdown import serialize
from tests.markup.test_markdown import random_text, shown


@pytest.mark.parametrize(
    ("pages", "markdown", "offsets"),
    [
        ([], "", []),
        (["", ""], "", [0, 0]),
        (["one", "two"], "one\n\ntwo", [0, 5]),
        (["", "one", "", "two", ""], "one\n\ntwo", [0, 0, 5, 5, 8]),
        (["𝔸é", "b"], "𝔸é\n\nb", [0, 4]),
    ],
)
def test_pages_are_joined_and_located(pages, markdown, offsets):
    assert assemble(pages) == (markdown, offsets)


PROSE = "The gauge at the harbour mouth was read each morning by the keeper of"


@pytest.mark.parametrize(
    ("pages", "parts"),
    [
        (["The tide", "rose."], ["The tide ", "rose."]),
        (["A meas-", "", "ure of the", "sea."], ["A meas", "", "ure of the ", "sea."]),
        (["Well-fed. A well-", "fed gull."], ["Well-fed. A well-", "fed gull."]),
        (["An Anglo-", "Saxon king."], ["An Anglo-", "Saxon king."]),
        (["Both pre-", "and post-war."], ["Both pre- ", "and post-war."]),
        (["*A meas-*", "*ure of* it."], ["*A meas", "ure of* it."]),
        (["# Ebb\n\nLet *the* $x$", "be *odd*."], ["# Ebb\n\nLet *the* $x$ ", "be *odd*."]),
        ([PROSE, "Leith, who wrote it down."], [PROSE + " ", "Leith, who wrote it down."]),
        (["潮" * 40, "汐很高。"], ["潮" * 40, "汐很高。"]),
    ],
)
def test_a_paragraph_runs_on(pages, parts):
    markdown, offsets = assemble(pages)
    assert [markdown[a:b] for a, b in pairwise([*offsets, None])] == parts


@pytest.mark.parametrize(
    "other",
    [
        *("## the tide", "- the tide", "- a\n  1. the tide", "| the tide |\n| --- |", "$$a b$$"),
        *("```\nthe tide\n```", "<table>\n<tr><td>a</td></tr>\n</table>", "![](figures/a.jpg)"),
        *(
            "Figure 2 The tide at noon, as seen from the",
            "Abbildung 2: Die Flut am Mittag, von der",
        ),
        *("Footnote 1: As seen by the", "1 See the tables of", "[7] Ames, on the", "a) the tide"),
        "TIDES AND CURRENTS",
    ],
)
def test_nothing_else_is_joined(other):
    pages = [PROSE, other, "rose and fell."]
    assert assemble(pages)[0] == "\n\n".join(pages)


@pytest.mark.parametrize(
    "pages",
    [
        ["It was low.”", "then it rose."],
        ["It was low.$^{2}$", "then it rose."],
        [PROSE, "The next morning was calm."],
        [PROSE, "Tides of the North Sea"],
        ["![](figures/a.jpg)\n\nThe harbour at noon", "rose and fell."],
    ],
)
def test_a_finished_paragraph_stays_apart(pages):
    assert assemble(pages)[0] == "\n\n".join(pages)


@pytest.mark.parametrize("gap", range(3))
def test_nothing_is_joined_where_text_may_be_missing(gap):
    assert assemble(["A meas-", "", "ure."], {gap}) == ("A meas-\n\nure.", [0, 9, 9])


def test_joining_makes_no_markup_and_loses_no_text():
    rng = random.Random(7)
    joins = 0
    for _ in range(1500):
        pages = [
            serialize(
                [Paragraph((Span(f"of the {random_text(rng)}"), Span(" sea", is_italic=style)))]
            )
            for style in rng.choices([False, True], k=3)
        ]
        markdown, offsets = assemble(pages)
        joins += 2 - markdown.count("\n\n")
        assert shown(markdown) == shown("\n\n".join(pages)), pages
        assert all(map(markdown.startswith, pages, offsets))
    assert joins > 2000
