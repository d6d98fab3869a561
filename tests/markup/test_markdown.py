import html
import random
import re

import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from nougat_ray.markup import plain
from nougat_ray.markup.blocks import Cell, Code, Formula, Heading, ListItem, Paragraph, Span, Table
from nougat_ray.markup.markdown import serialize

WITHOUT_MATH = MarkdownIt("commonmark").enable(["table", "strikethrough"])
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(dollarmath_plugin)
PIECES = [
    *"*_~`$\\|<>[]()!#&;:-+=. \n\t€é“a1",
    *["**", "__", "```", "~~~", "---", "1.", "2)", " ", " ", "word", "<b>", "</td>", "<!--", "<?"],
    *["&amp;", "&#35;", "[a](b)", "[a]: b", "<a@b.c>", "<1@b.c>", "<http://a.b>", "<script "],
]


def text(string):
    return (Span(string),)


def random_text(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 7)))


def shown(markdown):
    """Return the tags that a renderer makes of markdown, and the text that it shows."""
    page = RENDERER.render(markdown)
    tags = set(re.findall(r"<([^\s/>]+)", page))
    return tags, " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


@pytest.mark.parametrize(
    "prose",
    [
        "snake_case and other_name",
        "a < b > c and x<y, where p<0.05",
        "see [7] (twice) and [8]",
        "R&D; AT&T",
        "https://example.org/~ann/a_b?x=1&copy=2#top or https://example.org/~bo",
        "2 * 3 * 4, significant*",
        "from ~5 to ~10",
        r"C:\new | #1",
        "#1 seller",
        "1.5 litres",
        "-3 degrees",
        "sign here: ____ and here: ____",
    ],
)
def test_harmless_prose_is_untouched(prose):
    assert serialize([Paragraph(text(prose))]) == prose


@pytest.mark.parametrize(
    ("prose", "markdown"),
    [
        ("$5 or $6", r"\$5 or \$6"),
        ("<script>x</script>", "&lt;script>x&lt;/script>"),
        ("# one", r"\# one"),
        ("1. one", r"1\. one"),
        ("*a* &lt;", r"\*a\* \&lt;"),
        ("a\x00b\ud800c", "abc"),
    ],
)
def test_lookalikes_are_escaped(prose, markdown):
    assert serialize([Paragraph(text(prose))]) == markdown


@pytest.mark.parametrize(
    ("make_block", "tags"),
    [
        (Paragraph, {"p"}),
        (lambda content: Heading(content, 2), {"h2"}),
        (ListItem, {"ul", "li"}),
        (lambda content: Table(((Cell(content),),)), {"table", "thead", "tr", "th"}),
        (lambda content: Table(((Cell(content, columns=2),),)), {"table", "tr", "th"}),
        (lambda content: Code(content[0].text), {"pre", "code"}),
    ],
)
def test_any_text_renders_as_itself(make_block, tags):
    rng = random.Random(1)
    for _ in range(1000):
        original = random_text(rng)
        if original.strip():
            markdown = serialize([make_block(text(original))])
            assert shown(markdown) == (tags, " ".join(original.split())), markdown


def test_any_mix_of_styles_and_math_renders_its_text():
    rng = random.Random(2)
    for _ in range(2000):
        spans = []
        for _ in range(rng.randint(1, 4)):
            is_math, is_bold, is_italic = (rng.random() < 0.3 for _ in range(3))
            string = rng.choice(["x_1*y", "a`~b"]) if is_math else random_text(rng)
            spans.append(Span(string, is_math, is_bold, is_italic))
        markdown = serialize([Paragraph(tuple(spans))])
        tags, visible = shown(markdown)
        assert tags <= {"p", "em", "strong", "span"}, markdown
        assert visible.replace(" ", "") == "".join("".join(s.text for s in spans).split()), markdown


@pytest.mark.parametrize(
    ("spans", "markdown"),
    [
        ([Span("a "), Span(" b ", is_bold=True), Span("c")], "a **b** c"),
        ([Span("Note.", is_bold=True), Span("Next")], "**Note**.Next"),
        ([Span("a", is_bold=True, is_italic=True)], "***a***"),
        ([Span("a", is_math=True), Span("b", is_math=True)], "$a b$"),
        ([Span(r"\pm", is_math=True), Span("0.3 m")], r"$\pm 0.3$ m"),
        ([Span(" 5% $ ", is_math=True)], r"$5\% \$$"),
    ],
)
def test_delimiters_go_where_renderers_accept_them(spans, markdown):
    assert serialize([Paragraph(tuple(spans))]) == markdown


def test_math_is_inert_in_a_renderer_without_math():
    tex = "<img src=x> ![a](b) </p>"
    page = WITHOUT_MATH.render(serialize([Formula(tex), Paragraph((Span(tex, is_math=True),))]))
    assert re.findall("<[^>]*>", page) == ["<p>", "</p>"] * 2


def test_any_tex_stays_one_formula():
    rng = random.Random(3)
    for _ in range(500):
        tex = "x" + random_text(rng)
        markdown = serialize([Formula(tex), Paragraph((Span(tex, is_math=True), Span(" end")))])
        block, _, inline, _ = RENDERER.parse(markdown)
        kinds = [token.type for token in (block, *inline.children)]
        assert kinds == ["math_block", "math_inline", "text"], markdown


def test_lists_nest_and_keep_their_numbers():
    items = [(0, 9), (0, 10), (1, None), (2, 4), (0, 15), (0, 16)]
    page = RENDERER.render(serialize(ListItem(text("x"), depth, n) for depth, n in items))
    assert re.findall(r"</?[ou]l[^>]*>", page) == [
        *['<ol start="9">', "<ul>", '<ol start="4">', "</ol>", "</ul>", "</ol>"],
        *['<ol start="15">', "</ol>"],
    ]


def test_a_pipe_table_is_as_wide_as_its_widest_row():
    rows = ((Cell(text("a|b")),), (Cell((Span(r"|x|\|", is_math=True),)), Cell(text("c"))))
    assert serialize([Table(rows)]).splitlines() == [
        r"| a\|b |  |",
        "| --- | --- |",
        r"| $\vert{}x\vert{}\Vert{}$ | c |",
    ]


def test_spanning_cells_make_an_html_table():
    content = (Span("$1 ", is_bold=True), Span("a<1", is_math=True))
    assert serialize([Table(((Cell(text("A"), rows=2),), (Cell(content),)))]).splitlines() == [
        "<table>",
        '<tr><th rowspan="2">A</th></tr>',
        "<tr><td><b>&#36;1 </b>$a&lt;1$</td></tr>",
        "</table>",
    ]


def test_blocks_without_text_leave_nothing():
    tables = [Table(()), Table(((Cell(),),)), Table(((Cell(columns=2),),))]
    others = [Paragraph(text(" ")), Heading((), 1), ListItem(()), Formula(" "), Code("\n")]
    assert serialize(tables + others) == ""


def test_plain_text_splits_at_blank_lines():
    assert serialize(plain.parse("\none\r\ntwo\n \n\n* three\n")) == "one two\n\n\\* three"
