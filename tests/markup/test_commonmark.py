import random

import pytest

from nougat_ray.markup import commonmark
from nougat_ray.markup.markdown import serialize
from tests.markup.test_markdown import PIECES, shown

TABLE = "| a | b |\n| --- | --- |\n| 1 | 2 |"


def convert(raw):
    return serialize(commonmark.parse(raw))


@pytest.mark.parametrize(
    "markdown",
    [
        "# Tides\n\nThey **rise** and *fall*, $x_{1}*y_{2}*z$.",
        "- a\n  1. b\n  2. c\n- d",
        "3. a\n7) b",
        "$$a=b \\tag{1}$$",
        "```c\nif (a<b) $x$ \\[ y \\] <td> ⸦0⸧\n```",
        "```\na\n```\n\ntext\n\n```\nb\n```",
        TABLE,
        '<table>\n<tr><th colspan="2">A</th></tr>\n<tr><td>$a&lt;1$</td><td>b</td></tr>\n</table>',
        "$ABC$, $a = bcd$ and snake_case, ⸦0⸧",
    ],
)
def test_our_own_dialect_is_unchanged_with_or_without_a_fence(markdown):
    assert convert(markdown) == markdown
    assert convert(f"```markdown\n{markdown}\n```\n") == markdown
    assert convert(f"```markdown\n{markdown}") == markdown


@pytest.mark.parametrize(
    ("raw", "markdown"),
    [
        ("```\n# A\n```", "# A"),
        ("<think>Hm.</think>\nOne\nline", "One line"),
        (r"so \( a_1 \) and \[a=b\] (2)" "\nholds", "so $a_1$ and\n\n$$a=b \\tag{2}$$\n\nholds"),
        ("$$\na\n- b\n=\nc\n$$", "$$a - b = c$$"),
        ("\\begin{align*}\na&=b\n\\end{align*}", r"$$\begin{aligned} a&=b \end{aligned}$$"),
        ("a\n```math\nx^2\n```", "a\n\n$$x^2$$"),
        ("H<sub>2</sub>O, 5<sup>th</sup>", r"H$_{2}$O, 5$^{\text{th}}$"),
        ("<h2>A</h2><ol start=4><li><p>b<br>c</li></ol>", "## A\n\n4. b c"),
        ("<table>\n  <tr><td>a<td>b\n\n<tr><td>\n1\n</td><td><p>2", TABLE),
        (
            "\\begin{table}[h]\n\\centering\n\\begin{tabular}{cc} \\textbf{a $x$} & 5\\% \\\\ "
            "$y_1$ & \\$2 \\end{tabular}\n\\caption{Of $z$}\n\\end{table}",
            "| **a $x$** | 5% |\n| --- | --- |\n| $y_1$ | \\$2 |\n\nOf $z$",
        ),
        ("![image](a.png) ![The bay](http://a.org/b.png)", "The bay"),
        ("[a.org](http://a.org) [tides](http://b.org)", "http://a.org tides (http://b.org)"),
    ],
)
def test_markup_is_translated(raw, markdown):
    assert convert(raw) == markdown


@pytest.mark.parametrize(
    ("raw", "text"),
    [
        ("2*3*4 = x**2 + y**2, in __init__", "2*3*4 = x**2 + y**2, in __init__"),
        (">" * 120 + " deep", ">" * 120 + " deep"),
        ("``` x = 1\ny\n```", "x = 1 y"),
        ("$5 and $6", "$5 and $6"),
        (r"see \[12\]", "see [12]"),
        ("[1]: Ames\n\nf[i](x)", "[1]: Ames f[i](x)"),
        ("if a <b and c> d, vector<int>", "if a <b and c> d, vector<int>"),
        ("    indented prose", "indented prose"),
        ("use `<td>` and `$x$`", "use <td> and $x$"),
        ("Text\n| a |\n|---|\n| $|x|$ | extra |\nCaption", r"Text a \vert{}x\vert{} extra Caption"),
        ("| $ | $ |\n|-|-|", "$ $"),
        ("<table>lost<tr><td>a<table><tr><td>b<td>c</table><td>d</table>", "lost a b c d"),
    ],
)
def test_correct_text_survives(raw, text):
    assert shown(convert(raw))[1] == text


def test_no_html_link_or_image_comes_out_live():
    rng = random.Random(8)
    pieces = [*PIECES, "<img src=x onerror=y>", "<a href=x>", "<td onclick=x>", "<table>", "<pre>"]
    pieces += ["![a](b)", "&lt;script&gt;", "<held n=9>", "⸦", "0⸧", r"\(", r"\)", "\n\n", "<sup>"]
    ours = {"p", "em", "strong", "span", "div", "pre", "code", "ul", "ol", "li", "h1", "h2", "h3"}
    ours |= {"table", "thead", "tbody", "tr", "th", "td"}
    for _ in range(1500):
        raw = "".join(rng.choices(pieces, k=12))
        assert shown(convert(raw))[0] <= ours, raw
