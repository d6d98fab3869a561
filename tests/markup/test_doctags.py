from dataclasses import replace

import pytest

from nougat_ray.markup import doctags
from nougat_ray.markup.blocks import Picture
from nougat_ray.markup.markdown import serialize


def convert(body):
    """Convert a page's elements, in which @ stands for a location."""
    raw = f"<doctag>{body}\n</doctag>".replace("@", "<loc_1><loc_20><loc_300><loc_40>")
    return serialize(doctags.parse(raw))


@pytest.mark.parametrize(
    ("body", "markdown"),
    [
        ("<title>@Tides</title>", "# Tides"),
        ("<section_header_level_1>@1. Ebb</section_header_level_1>", "## 1. Ebb"),
        ("<page_header>@Tides</page_header><text>@A</text><page_footer>@9</page_footer>", "A"),
        ("<formula>@a < b ^ { 2 }</formula>", "$$a < b ^ { 2 }$$"),
        ("<code>@<_C++_>vector<int> a;\n  f();\n</code>", "```c++\nvector<int> a;\n  f();\n```"),
        ("<code>@<_unknown_>x<caption>@Listing</caption></code>", "```\nx\n```\n\nListing"),
        ("<picture>@<logo></picture>", ""),
        ("<picture>@<other><caption>@Figure 1</caption></picture>", "Figure 1"),
        ("<checkbox_selected>@Yes</checkbox_selected>", "☑ Yes"),
        (
            "<unordered_list><list_item>@· a</list_item><ordered_list><list_item>@b</list_item>"
            "<list_item>@c</list_item></ordered_list><list_item>@7. d</list_item></unordered_list>",
            "- a\n  1. b\n  2. c\n7. d",
        ),
        ("<ordered_list><list_item>@[4] Ames</list_item></ordered_list>", "- [4] Ames"),
    ],
)
def test_elements_are_translated(body, markdown):
    assert convert(body) == markdown


@pytest.mark.parametrize(
    ("body", "markdown"),
    [
        ("<text>@if a <b and c> d</text>", "if a &lt;b and c> d"),
        ("<text>@use <title>x</title> here</text>", "use &lt;title>x&lt;/title> here"),
        ("<text>@never closed<text>@next</text>", "never closed\n\nnext"),
        ("<page_header>@9<text>@body</text>", "body"),
        ("<text>no location</text>between<paragraph>@c</paragraph>", "no location\n\nbetween\n\nc"),
        ("<picture>@<map><text>@North Sea</text></picture>", "North Sea"),
        ("<list_item>@alone</list_item><footnote>@1 Note</footnote>", "- alone\n\n1 Note"),
        (
            "<key_value_region>@<key_0>@Port<link_1></key_0><value_1>@Leith</value_1>"
            "</key_value_region>",
            "Port\n\nLeith",
        ),
        (f"<page_footer>@{'word ' * 80}</page_footer>", "word " * 79 + "word"),
    ],
)
def test_no_body_text_is_lost(body, markdown):
    assert convert(body) == markdown


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("H$_{2}$O and $ x + 1 $", "H$_{2}$O and $x + 1$"),
        (r"$\alpha$, $n$ and $\sin(t)$ or $exp(t)$", r"$\alpha$, $n$ and $\sin(t)$ or $exp(t)$"),
        ("$5 and $6, $7-$8", r"\$5 and \$6, \$7-\$8"),
        ("$ 5 $ 6", r"\$ 5 \$ 6"),
        ("5$ or 6$ each", r"5\$ or 6\$ each"),
        ("US$/CA$ rates", r"US\$/CA\$ rates"),
        ("$40 per m$^{2}$", r"\$40 per m$^{2}$"),
        ("$HOME/bin:$PATH", r"\$HOME/bin:\$PATH"),
    ],
)
def test_math_is_told_from_money(text, markdown):
    assert convert(f"<text>@{text}</text>") == markdown


def test_a_table_keeps_odd_cells_and_its_caption():
    body = (
        "<otsl>@<ched>p<ched><nl><fcel><0.1<fcel>>$x$<fcel>extra<nl><caption>@T1</caption></otsl>"
    )
    assert convert(body) == "| p |  |  |\n| --- | --- | --- |\n| <0.1 | >$x$ | extra |\n\nT1"


@pytest.mark.parametrize("inside", ["<xcel>", "<lcel>", "<ucel>"])
def test_spanning_cells(inside):
    body = (
        f"<otsl>@<ched>A<lcel><ched>B<nl><ucel>{inside}<ched>C<nl><fcel>1<ecel><fcel>2<nl></otsl>"
    )
    assert convert(body).splitlines()[1:-1] == [
        '<tr><th colspan="2" rowspan="2">A</th><th>B</th></tr>',
        "<tr><th>C</th></tr>",
        "<tr><td>1</td><td></td><td>2</td></tr>",
    ]


def test_a_picture_has_its_box_and_shows_only_with_a_link():
    picture, caption = doctags.parse(
        "<chart><loc_50><loc_100><loc_250><loc_999><bar_chart>"
        "<caption><loc_1><loc_2><loc_3><loc_4>Figure 1</caption></chart>"
    )
    assert picture == Picture((0.1, 0.2, 0.5, 1.0))
    linked = replace(picture, link="figures/0a.jpg")
    assert serialize([linked, caption]) == "![](figures/0a.jpg)\n\nFigure 1"


@pytest.mark.parametrize("box", ["", "<loc_1><loc_2><loc_3>", "<loc_9><loc_2><loc_9><loc_4>"])
def test_a_picture_without_an_area_is_only_its_caption(box):
    assert len(doctags.parse(f"<picture>{box}<caption>Figure 1</caption></picture>")) == 1


def test_locations_part_the_elements_when_a_server_drops_the_tags():
    assert convert("@One.\n@<logo>\n@Two.") == "One.\n\nTwo."
