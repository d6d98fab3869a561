import pytest

from nougat_ray.markup import mmd
from nougat_ray.markup.markdown import serialize


def convert(raw):
    return serialize(mmd.parse(raw))


@pytest.mark.parametrize(
    ("raw", "markdown"),
    [
        ("# Tides\nThey rise\nand fall.", "# Tides\n\nThey rise and fall."),
        (r"**Lemma 1**.: _Let \(x_{1}\) be odd._", "**Lemma 1**.: *Let $x_{1}$ be odd.*"),
        ("_Call_ high_tide _twice._", "*Call* high_tide *twice.*"),
        (r"It costs \$4, or 5\% of $80.", r"It costs \$4, or 5% of \$80."),
        (r"so \[a=b\] (2.1)" "\nholds", "so\n\n$$a=b \\tag{2.1}$$\n\nholds"),
        (r"(3a) \[a\]", r"$$a \tag{3a}$$"),
        (r"\[a\] (1) \[b\] (2)", "$$a \\tag{1}$$\n\n$$b \\tag{2}$$"),
        (r"\[a\] (1) follows", "$$a$$\n\n(1) follows"),
        ("* one\n  * two\n* [7] Ames\n\n3. three", "- one\n  - two\n- [7] Ames\n3. three"),
        ("```\nif a:\n  # \\[b\\]\n```\nafter", "```\nif a:\n  # \\[b\\]\n```\n\nafter"),
        ("``` x = 1 ```", "```\nx = 1\n```"),
        ("Text.\nFootnote 2: A note.", "Text.\n\nFootnote 2: A note."),
        ("[http://a.org/_b_c](http://a.org/_b_c)", "http://a.org/_b_c"),
        (r"where \(\frac{a", r"where \\(\frac{a"),
    ],
)
def test_markup_is_translated(raw, markdown):
    assert convert(raw) == markdown


@pytest.mark.parametrize(
    ("raw", "markdown"),
    [
        ("* Depth - metres below datum", "- Depth - metres below datum"),
        ("* takes 4 * k turns", "- takes 4 * k turns"),
        ("* Ebb 2 - 4", "- Ebb 2 - 4"),
        ("[tides](http://a.org/b)", r"[tides\](http://a.org/b)"),
        ("Text.\n\n## 5 Gauges", "Text.\n\n## 5 Gauges"),
        ("## 12", "## 12"),
        ("Zeros:" + " 0" * 50, "Zeros:" + " 0" * 50),
        ("x**2 + (y+1)**(3)", r"x\*\*2 + (y+1)\*\*(3)"),
        ("call __len__ on it", r"call \_\_len\_\_ on it"),
        (r"\[a\] * b", "$$a$$\n\n\\* b"),
    ],
)
def test_correct_text_survives(raw, markdown):
    assert convert(raw) == markdown


def test_a_long_table_of_similar_rows_keeps_them_all():
    rows = "".join(f"{n} & 2.5 \\\\\n" for n in range(40))
    raw = f"\\begin{{table}}\n\\begin{{tabular}}{{l r}} \\hline\n{rows}\\end{{tabular}}\n"
    lines = convert(raw + "\\end{table}\nTable 1: Levels.").splitlines()
    assert lines[2:] == [*(f"| {n} | 2.5 |" for n in range(1, 40)), "", "Table 1: Levels."]


def test_cells_end_only_at_their_own_separators():
    raw = (
        r"\begin{tabular}{|p{2cm}|l|} A \& B & \(\begin{matrix}a&b\\ c&d\end{matrix}\) \\[2pt]"
        r" \cline{1-2} \begin{tabular}[c]{@{}c@{}}two\\ lines\end{tabular} & \makecell{x\\ {y}}"
        r" \\ \hline \end{tabular}"
    )
    assert convert(raw).splitlines() == [
        r"| A & B | $\begin{matrix}a&b\\ c&d\end{matrix}$ |",
        "| --- | --- |",
        "| two lines | x {y} |",
    ]


def test_spans_cover_only_empty_cells():
    raw = (
        r"\begin{tabular}{ccc} \multirow{3}{*}{Port} & \multicolumn{2}{c|}{**Tide**} \\"
        r" & low & high \\ Leith & 1 & 5 \\ \end{tabular}"
    )
    assert convert(raw).splitlines()[1:-1] == [
        '<tr><th rowspan="2">Port</th><th colspan="2"><b>Tide</b></th></tr>',
        "<tr><th>low</th><th>high</th></tr>",
        "<tr><td>Leith</td><td>1</td><td>5</td></tr>",
    ]


def test_an_unclosed_table_does_not_swallow_the_page():
    raw = "\\begin{tabular}{cc} a & b \\\\\n\n## Next"
    assert convert(raw) == "| a | b |\n| --- | --- |\n\n## Next"
