import random

import pytest

from nougat_ray.corpus.papers import jats, jats_xml, pmc_licence, pmc_pages, writing
from nougat_ray.errors import UnreadableError
from nougat_ray.markup import mmd
from nougat_ray.markup.blocks import Table
from tests.corpus.papers.articles import prose, save_jats

DOCTYPE = '<!DOCTYPE article SYSTEM "{}" [{}]>'


@pytest.fixture
def markup_of(tmp_path):
    def convert(body, **parts):
        manuscript = jats.read(jats_xml.parse(save_jats(tmp_path / "a.xml", body, **parts)))
        inserts = map(writing.write_insert, manuscript.inserts)
        return "".join([writing.write(manuscript.body), *inserts])

    return convert


@pytest.mark.parametrize(
    ("mathml", "tex"),
    [
        ("<msup><mi/><mrow><mo>−</mo><mn>2</mn></mrow></msup>", "{}^{-2}"),
        ("<msub><mi>CO</mi><mn mathvariant='normal'>2</mn></msub>", r"\mathrm{CO}_{2}"),
        ("<mi>α</mi><mi>x</mi><mo>≤</mo><mi>sin</mi><mi>y</mi>", r"\alpha x\leq\sin y"),
        ("<mo>∼</mo><mn>5</mn><mo>%</mo><mtext>a_b</mtext>", r"\sim5\%\text{a\_b}"),
        ("<mfrac><msqrt><mi>a</mi></msqrt><mi>ℝ</mi></mfrac>", r"\frac{\sqrt{a}}{\mathbb{R}}"),
        ("<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover>", r"\sum_{i}^{n}"),
        ("<mover><mi mathvariant='bold'>x</mi><mo>^</mo></mover>", r"\hat{\mathbf{x}}"),
        ("<msup><msub><mi>a</mi><mi>i</mi></msub><mn>2</mn></msup>", "{a_{i}}^{2}"),
        ("<mfenced open='{' close='}'><mi>a</mi><mi>b</mi></mfenced>", r"\{a,b\}"),
        (
            "<mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts>",
            "{}^{14}C",
        ),
        (
            "<mrow><mo>{</mo><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mi>a</mi></mtd></mtr>"
            "<mtr><mtd><mn>0</mn></mtd></mtr></mtable></mrow>",
            r"\left\{\begin{array}{cc}1&a\\ 0\end{array}\right.",
        ),
        ("<semantics><mi>x</mi><annotation>junk</annotation></semantics>", "x"),
    ],
)
def test_mathml(markup_of, mathml, tex):
    formula = f'<inline-formula><math xmlns="http://www.w3.org/1998/Math/MathML">{mathml}</math>'
    assert markup_of(f"<p>{formula}</inline-formula></p>") == rf"\({tex}\)"


def test_tex_is_preferred_and_loses_its_document(markup_of):
    tex = (
        "\\documentclass[12pt]{minimal}\n\\usepackage{amsmath}\n\\begin{document}"
        "$$\\displaystyle a \\le 5\\% % why\n b$$\\end{document}"
    )
    forms = f"<mml:math><mml:mi>z</mml:mi></mml:math><tex-math>{tex}</tex-math><graphic/>"
    formula = f"<disp-formula><label>(3)</label><alternatives>{forms}</alternatives></disp-formula>"
    assert markup_of(f"<p>So {formula} holds</p>") == "So\n\n\\[a \\leq 5\\% b\\] (3)\n\nholds"


def test_scripts_become_math(markup_of):
    body = "<p>m<sup>−2</sup> V<sub>max</sub> 2<sup><italic>n</italic><sub>1</sub></sup></p>"
    assert markup_of(body) == r"m\({}^{-2}\) V\({}_{\text{max}}\) 2\({}^{n_{1}}\)"


def test_an_oasis_table_keeps_its_spans(markup_of):
    columns = "".join(f'<colspec colname="c{n}"/>' for n in range(3))
    rows = (
        '<row><entry morerows="1">A</entry><entry namest="c1" nameend="c2">B &amp; C</entry></row>'
        "<row><entry>1</entry><entry>2</entry></row>"
    )
    assert markup_of(f"<table><tgroup>{columns}<tbody>{rows}</tbody></tgroup></table>") == (
        r"\begin{tabular}{l l l} \hline \multirow{2}{*}{A} & \multicolumn{2}{l}{B \& C} \\  & 1 & 2"
        r" \\ \hline \end{tabular}"
    )


@pytest.mark.parametrize("seed", range(30))
def test_any_table_reads_back_cell_for_cell(markup_of, seed):
    rng = random.Random(seed)
    height, width = rng.randint(1, 6), rng.randint(2, 6)
    free = {(row, column) for row in range(height) for column in range(width)}
    rows = [[] for _ in range(height)]
    for row, column in sorted(free):
        if (row, column) in free:
            down, across = rng.randint(1, 2), rng.randint(1, 2)
            area = {(row + i, column + j) for i in range(down) for j in range(across)}
            if column == 0 or not area <= free:
                area, down, across = {(row, column)}, 1, 1
            free -= area
            rows[row].append((prose(rng.random(), 1) + rng.choice("%&#$_x"), across, down))
    body = "".join(
        "<tr>{}</tr>".format(
            "".join(f'<td colspan="{c}" rowspan="{r}"><![CDATA[{t}]]></td>' for t, c, r in row)
        )
        for row in rows
    )
    (table,) = mmd.parse(markup_of(f"<table>{body}</table>"))
    assert isinstance(table, Table)
    cells = [cell for row in table.rows for cell in row]
    assert [("".join(s.text for s in c.content), c.columns, c.rows) for c in cells] == [
        cell for row in rows for cell in row
    ]


@pytest.mark.parametrize("seed", range(60))
def test_any_emphasis_reads_back_with_no_mark_left_over(markup_of, seed):
    rng = random.Random(seed)
    texts = rng.choices(["ab", "cd ", " ef", "g h.", "(i)", "j_k", " ", ", l", "5%", "_m"], k=12)
    tags = ["{}", "<bold>{}</bold>", "<italic>{}</italic>", "<bold><italic>{}</italic></bold>"]
    body = "".join(rng.choice(tags).format(text) for text in texts)
    (paragraph,) = mmd.parse(markup_of(f"<p>{body}</p>"))
    assert "".join(span.text for span in paragraph.content).split() == "".join(texts).split()


@pytest.mark.parametrize("prologue", ["", DOCTYPE.format("absent.dtd", "")])
def test_named_entities_survive_without_the_dtd(markup_of, prologue):
    body = "<p>&alpha;&ndash;&bgr; &lt;&eacute; <![CDATA[&alpha;]]></p>"
    assert markup_of(body, prologue=prologue) == "α–β <é &alpha;"


def test_no_file_is_read_for_an_entity(markup_of, tmp_path):
    (tmp_path / "secret.txt").write_text("sesame")
    (tmp_path / "own.dtd").write_text('<!ENTITY word "sesame">')
    for prologue in (
        DOCTYPE.format("absent.dtd", f'<!ENTITY word SYSTEM "{tmp_path}/secret.txt">'),
        DOCTYPE.format(tmp_path / "own.dtd", ""),
        DOCTYPE.format("absent.dtd", f'<!ENTITY % own SYSTEM "{tmp_path}/own.dtd"> %own;'),
    ):
        with pytest.raises(UnreadableError, match="not defined"):
            markup_of("<p>&word;</p>", prologue=prologue)
    assert markup_of("<p>&word;</p>", prologue=DOCTYPE.format("a", '<!ENTITY word "own">')) == "own"


@pytest.mark.parametrize(
    ("xml", "cause"), [("", "corrupt"), ("<article><p>", "corrupt"), ("<html/>", "not JATS")]
)
def test_bad_xml_names_its_cause(tmp_path, xml, cause):
    (tmp_path / "a.xml").write_text(xml)
    with pytest.raises(UnreadableError, match=cause):
        list(pmc_pages(tmp_path / "a.xml", tmp_path / "a.pdf"))


@pytest.mark.parametrize(
    ("licence", "expected"),
    [
        (
            '<license xlink:href="https://creativecommons.org/licenses/by-nc-nd/4.0/"/>',
            "CC BY-NC-ND",
        ),
        ("<license><p>Creative Commons Attribution Non-Commercial</p></license>", "CC BY-NC"),
        ("<license><p>under a CC BY-SA licence</p></license>", "CC BY-SA"),
        (
            "<license><p>creativecommons.org/licenses/by/4.0, even for non-commercial use."
            " Data: creativecommons.org/publicdomain/zero/1.0</p></license>",
            "CC BY",
        ),
        ('<license xlink:href="http://creativecommons.org/publicdomain/zero/1.0/"/>', "CC0"),
        ("<license><p>All rights reserved.</p></license>", None),
        ("", None),
    ],
)
def test_licence(tmp_path, licence, expected):
    figure = '<fig><license xlink:href="http://creativecommons.org/licenses/by-sa/4.0"/></fig>'
    xml = save_jats(tmp_path / "a.xml", figure, front=f"<permissions>{licence}</permissions>")
    assert pmc_licence(xml) == expected
