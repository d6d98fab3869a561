import random
from itertools import pairwise

import pytest

from nougat_ray.corpus.papers.matching import UNMATCHED, match
from tests.corpus.papers.articles import column, outcomes, prose

A, B, C, D = (prose(seed, 40) for seed in range(4))
MORE_IN_MARKUP, MORE_ON_PAGE = "markup has more than the page", "page has more than the markup"


def tex(formula):
    return f"<inline-formula><tex-math>{formula}</tex-math></inline-formula>"


@pytest.mark.parametrize("seed", range(20))
def test_matches_are_equal_letters_in_order_and_cover_what_is_shared(seed):
    rng = random.Random(seed)
    pieces = [prose(seed * 100 + index, 12).replace(" ", "") for index in range(20)]
    source, target = (
        "".join(piece + "".join(rng.choices(noise, k=rng.randrange(40))) for piece in pieces)
        for noise in ("123", "456")
    )
    where = match(source, target)
    found = [(index, place) for index, place in enumerate(where) if place != UNMATCHED]
    assert all(source[index] == target[place] for index, place in found)
    assert all(before[1] < after[1] for before, after in pairwise(found))
    assert len(found) == sum(map(len, pieces))


@pytest.mark.parametrize("seed", range(8))
def test_pages_break_at_the_very_word_under_running_heads(tmp_path, seed):
    rng = random.Random(seed)
    words = prose(seed, 900).split()
    cuts = [0, *(180 * page + rng.randint(-80, 80) for page in range(1, 5)), 900]
    texts = [" ".join(words[start:end]) for start, end in pairwise(cuts)]
    head = " ".join(words[:6])
    pages = [
        [(72, 70, head, 9), *column(text), (300, 730, str(number + 400), 10)]
        for number, text in enumerate(texts)
    ]
    assert outcomes(tmp_path, f"<p>{' '.join(words)}</p>", pages) == texts


def test_a_paragraph_that_repeats_is_not_taken_for_its_twin(tmp_path):
    body = "".join(f"<p>{text}</p>" for text in (A, B, A, A, C))
    pages = [f"{A}\n{B}", A, f"{A}\n{C}"]
    assert outcomes(tmp_path, body, pages) == [page.replace("\n", "\n\n") for page in pages]


def test_a_word_and_its_emphasis_are_broken_as_the_pages_break_them(tmp_path):
    body = f"<p>{A} <italic>quite interactive indeed</italic> {B}</p>"
    assert outcomes(tmp_path, body, [f"{A}\nquite inter-", f"active indeed {B}"]) == [
        f"{A} _quite inter-_",
        f"_active indeed_ {B}",
    ]


def test_a_formula_that_a_page_break_cuts_costs_both_pages(tmp_path):
    body = f"<p>{A} {tex('xyz=abc')} {B} {C}</p>"
    first, second, third = outcomes(tmp_path, body, [f"{A} xyz =", f"abc {B}", C])
    assert {first, second} == {MORE_IN_MARKUP, MORE_ON_PAGE} and third == C


@pytest.mark.parametrize(
    ("written", "printed", "reason"),
    [
        (f"{B} not {C}", f"{B} {C}", MORE_IN_MARKUP),
        (f"{B} {C}", f"{B} not {C}", MORE_ON_PAGE),
        (B, f"{B}\n{C}", MORE_ON_PAGE),
        (f"{B} 41.8 {C}", f"{B} 41.0 {C}", MORE_IN_MARKUP),
        (f"{B} {tex('p=0.25')} {C}", f"{B} p = 0.52 {C}", MORE_IN_MARKUP),
        (f"{B} {C}", f"{C} {B}", "text in another order"),
        (f"{B} <inline-graphic/> {C}", f"{B} {C}", "formula or table without markup"),
        (rf"{B} \(x\) {C}", rf"{B} \(x\) {C}", "text that looks like markup"),
        ("", C, "page not in the source"),
        ("", "", "no text on the page"),
    ],
    ids=range(10),
)
def test_a_page_that_differs_is_rejected_alone(tmp_path, written, printed, reason):
    body = f"<p>{A}</p><p>{written}</p><p>{D}</p>"
    assert outcomes(tmp_path, body, [A, printed, D]) == [A, reason, D]


def test_columns_are_read_in_order_however_they_are_drawn(tmp_path):
    page = column(B, x=320, width=45) + column(A, width=45)
    assert outcomes(tmp_path, f"<p>{A} {B} {C}</p>", [page, C]) == [f"{A} {B}", C]


def test_a_figure_ends_the_page_of_its_caption_and_its_labels_are_left_out(tmp_path):
    figure = f"<fig><label>Figure 1</label><caption><p>{C}</p></caption></fig>"
    label = " ".join(B.split()[:3])
    page = [(120, 150, label, 7), *column(f"Fig. 1. {C}", y=280), *column(B, y=400)]
    assert outcomes(
        tmp_path, f"<p>{A}{figure} {B}</p>", [A, page], [(2, (100, 100, 400, 250))]
    ) == [
        A,
        f"{B}\n\nFig. 1: {C}",
    ]


@pytest.mark.parametrize("printed", ["", "https://doi.org/10.5555/journal.0012345.g001"])
def test_a_figures_doi_is_written_only_if_it_is_printed(tmp_path, printed):
    doi = '<object-id pub-id-type="doi">10.5555/journal.0012345.g001</object-id>'
    figure = f"<fig>{doi}<label>Figure 1</label><caption><p>{C}</p></caption></fig>"
    pages = [A, f"Figure 1. {C}\n{printed}\n{B}"]
    assert outcomes(tmp_path, f"<p>{A} {B}</p>{figure}", pages) == [
        A,
        f"{B}\n\nFigure 1: {C}\n\n{printed}".strip(),
    ]


def test_text_beside_a_figure_is_not_taken_for_its_labels(tmp_path):
    figure = f"<fig><label>Figure 1</label><caption><p>{C}</p></caption></fig>"
    page = [*column(B), *column(D, y=170), *column(f"Figure 1: {C}", y=400)]
    frames = [(2, (100, 220, 400, 380))]
    assert outcomes(tmp_path, f"<p>{A} {B}</p>{figure}", [A, page], frames) == [A, MORE_ON_PAGE]


def test_a_table_that_runs_over_has_its_header_on_both_pages(tmp_path):
    rows = [(prose(seed, 3), str(seed)) for seed in range(100, 112)]
    cells = "".join(f"<tr><td>{name}</td><td>{count}</td></tr>" for name, count in rows)
    table = (
        f"<table-wrap><label>Table 1</label><caption><p>{B}</p></caption><table><thead><tr>"
        f"<th>Compound</th><th>Share %</th></tr></thead><tbody>{cells}</tbody></table></table-wrap>"
    )
    lines = ["Compound Share %", *map(" ".join, rows)]
    pages = [
        "\n".join([A, f"Table 1. {B}", *lines[:8]]),
        "\n".join(["Table 1. Cont.", lines[0], *lines[8:], C]),
    ]
    start = "\\begin{table}\n" + r"\begin{tabular}{l l} \hline Compound & Share \% \\ \hline "
    above, below = ("".join(rf"{a} & {b} \\ " for a, b in part) for part in (rows[:7], rows[7:]))
    end = "\\end{tabular}\n\\end{table}\nTable 1: "
    assert outcomes(tmp_path, f"<p>{A}</p>{table}<p>{C}</p>", pages) == [
        f"{A}\n\n{start}{above}{end}{B}",
        f"{C}\n\n{start}{below}\\hline {end}Cont.",
    ]


def test_a_footnote_follows_its_paragraph_and_runs_over(tmp_path):
    body = f"<p>{A}<fn><label>1</label><p>{C} {D}</p></fn></p><p>{B} {prose(9, 30)}</p>"
    pages = [
        column(f"{A}1\n{B}") + column(f"1 {C}", y=600, size=8),
        column(prose(9, 30)) + column(D, y=600, size=8),
    ]
    assert outcomes(tmp_path, body, pages) == [
        f"{A}1\n\nFootnote 1: {C}\n\n{B}",
        f"{prose(9, 30)}\n\nFootnote †: {D}",
    ]


def test_a_list_runs_over_with_the_labels_that_are_printed(tmp_path):
    items = "".join(f"<list-item><p>{text}</p></list-item>" for text in (A, f"{B} {C}", D))
    pages = [f"1. {A}\n2. {B}", f"{C}\n3. {D}"]
    assert outcomes(tmp_path, f'<list list-type="order">{items}</list>', pages) == [
        f"1. {A}\n2. {B}",
        f"{C}\n\n3. {D}",
    ]


def test_numbers_citations_and_references_are_written_as_printed(tmp_path):
    cites = ",".join(f'<xref ref-type="bibr">{n}</xref>' for n in (1, 2, 3))
    formula = "<disp-formula><label>(1)</label><tex-math>y=ax</tex-math></disp-formula>"
    body = f"<sec><title>Methods used</title><p>{A} [{cites}]. {B}</p>{formula}</sec>"
    titles = [prose(seed, 14) for seed in (7, 8)]
    references = "".join(
        f"<ref><element-citation><name><surname>{name}</surname><given-names>K</given-names></name>"
        f"<article-title>{title}</article-title><year>1999</year><pub-id>55512</pub-id>"
        "</element-citation></ref>"
        for name, title in zip(("Abara", "Brandt"), titles, strict=True)
    )
    first, second = f"1. K. Abara (1999) {titles[0]}.", f"2. K. Brandt (1999) {titles[1]}."
    head, tail = second[:50].rsplit(" ", 1)[0], second[second[:50].rindex(" ") + 1 :]
    text = f"2.1 Methods used\n{A} [1-3]. {B}\ny = ax (2.1)\nBibliography\n{first}\n{head}"
    assert outcomes(tmp_path, body, [text, tail], back=f"<ref-list>{references}</ref-list>") == [
        f"## 2.1 Methods used\n\n{A} [1-3]. {B}\n\n\\[y=ax\\] (2.1)\n\n## Bibliography\n\n"
        f"* {first}\n* {head}",
        tail,
    ]


def test_a_title_page_has_its_credits_as_printed(tmp_path):
    front = (
        "<title-group><article-title>On the sleep of seals</article-title></title-group>"
        "<contrib><name><surname>Abara</surname><given-names>Ada</given-names></name></contrib>"
        f"<abstract><p>{A}</p></abstract>"
    )
    page = [(72, 100, "On the sleep of seals", 16), (72, 140, "Ada Abara", 10)]
    page += column(f"Abstract: {A}", y=180) + column(B, y=300) + [(72, 500, "Received 1 May", 10)]
    assert outcomes(tmp_path, f"<p>{B}</p>", [page], front=front) == [
        f"# On the sleep of seals\n\nAda Abara\n\n###### Abstract\n\n{A}\n\n{B}\n\nReceived 1 May"
    ]
