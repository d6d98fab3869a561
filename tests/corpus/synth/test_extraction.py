import gzip
from itertools import count
from random import Random

import pytest

from nougat_ray.corpus.splits import split_of
from nougat_ray.corpus.synth import extract_items
from nougat_ray.corpus.synth.extraction import items_in
from nougat_ray.corpus.synth.items import item_of
from nougat_ray.corpus.synth.stock import SOURCE
from nougat_ray.errors import UnreadableError


def contents(text, styles=()):
    return [item.content for item in items_in([text], list(styles))]


@pytest.mark.parametrize(
    ("typed", "cleaned"),
    [
        (r"x^2 \le y_\alpha b \label{a} % note" "\n", r"x^{2}\leq y_{\alpha}b"),
        (r"\frac12 + {a \over b} + x_\mathrm{i}", r"\frac{1}{2}+\frac{a}{b}+x_{\mathrm{i}}"),
        (r"{\rm d}x + {\cal L} + \bm\theta", r"\mathrm{d}x+\mathcal{L}+\boldsymbol{\theta}"),
        (
            r"\mathbf{\alpha} \not= \mbox{if $x$ is}",
            r"\boldsymbol{\alpha}\neq\text{if }{x}\text{ is}",
        ),
        (r"\left< a \right\rbrace", r"\left\langle a\right\}"),
        (
            r"\begin{split} a &= b \\[2pt] &= c \end{split}",
            r"\begin{aligned}a&=b\\ &=c\end{aligned}",
        ),
    ],
)
def test_math_has_one_spelling(typed, cleaned):
    assert contents(rf"\[{typed}\]") == contents(f"$${typed}$$") == [cleaned]


@pytest.mark.parametrize(
    "typed",
    [
        r"\mystery x",
        r"x \input{file}",
        r"\global\advance\hsize 1pt",
        r"x^a^b",
        r"\left( x",
        r"\mathbb{1}",
        r"^^5cend",
        r"\begin{cases} a & b & c \end{cases}",
    ],
)
def test_what_cannot_be_shown_as_labelled_costs_only_its_item(typed):
    assert contents(rf"\[{typed}\] \[a+b\]") == ["a+b"]


def test_the_authors_macros_are_expanded():
    source = r"""
    \newcommand{\norm}[2][2]{\|#2\|_{#1}} \def\be{\begin{equation}} \def\ee{\end{equation}}
    \let\size\norm \DeclareMathOperator*{\best}{arg\,max} \DeclarePairedDelimiter\abs{|}{|}
    \let\oldsqrt\sqrt \renewcommand{\sqrt}{\kern1pt\oldsqrt} \providecommand{\R}{wrong}
    \newenvironment{sum}{\[\sum}{\]}
    \be \norm{x}+\size[1]{y} \ee \[\best \abs*{\R} \sqrt2\] \begin{sum} n \end{sum}"""
    style = r"\newcommand\R{\mathbb R} \def\frac{\@internal} \renewcommand\label[1]{wrong}"
    assert contents(source + r"\[\frac ab\label{x}\]", [style]) == [
        r"\|x\|_{2}+\|y\|_{1}",
        r"\operatorname*{arg\,max}\left|\mathbb{R}\right|\sqrt{2}",
        r"\sum n",
        r"\frac{a}{b}",
    ]


@pytest.mark.parametrize(
    "definitions",
    [
        r"\def\a{\b\b}\def\b{\a\a}",
        r"\def\a{{\b}{\b}}\def\b{{\a}{\a}}",
        r"\def\a#1{\b{#1#1}}\let\b\a",
    ],
)
def test_macros_that_never_end_are_given_up(definitions):
    assert contents(definitions + r"\[x+y\] \[\a x\]") == ["x+y"]


def test_sentences_are_those_with_math_and_lose_their_keys_and_notes():
    source = r"""\title{Not $x$ at all} \begin{document}
    No math here. By Eq.~\eqref{key}, i.e. by~\cite[p. 2]{key}, the \emph{na\"ive} $n$ is
    ``5\%'' of {\bf all}\footnote{Or $m$ is.}. % Hidden is $y$ here.
    \iffalse Hidden too is $z$. \fi \begin{verbatim} Shown is $v$ here. \end{verbatim}
    \end{document} After it is $w$ here."""
    (sentence,) = contents(source)
    assert sentence == r"By Eq. (2), i.e. by [38], the _naïve_ \(n\) is “5%” of **all**."


def test_rows_lists_and_tables_keep_their_structure():
    source = r"""\begin{eqnarray} a &=& b \nonumber \\ &<& c \end{eqnarray}
    \begin{enumerate}[(a)] \item One \begin{itemize} \item $x$ \end{itemize} \item Two
    \end{enumerate} \begin{table}[t] \centering \caption{Costs.\label{t}} \resizebox{1cm}{!}{
    \begin{tabular}{@{}p{2cm}|*{2}{c}} \toprule \multirow{2}{*}{R\&D} & \multicolumn{2}{c}{\bf 5\%}
    \\ \cmidrule(lr){2-3} & \makecell{a\\b} \\ \bottomrule \end{tabular}} \end{table}"""
    assert [content.split("\n") for content in contents(source)] == [
        ["a\t=b", "\t<c"],
        ["1. One", r"  * \(x\)", "2. Two"],
        [
            *("Costs.", "l | c c", r"\hline"),
            r"\multirow{2}{*}{R\&D} & \multicolumn{2}{c}{**5\%**}",
            *(r"\cline{2-3}", " & a b & ", r"\hline"),
        ],
    ]


@pytest.mark.parametrize(
    "body",
    [
        r"""\begin{algorithmic}[1] \INPUT $n$ \FOR{$1$ \TO $n$} \IF{odd} \STATE go \ELSE
        \STATE $a\;b$ \ENDIF \ENDFOR \end{algorithmic}""",
        r"""\begin{algorithmic} \Input $n$ \For{$1$ \textbf{to} $n$} \If{odd} \State go \Else
        \State $a\;b$ \EndIf \EndFor \end{algorithmic}""",
        r"\SetKwInOut{Given}{Input} \Given{$n$} \For{$1$ \KwTo $n$}{\eIf{odd}{go\;}{$a\;b$\;}}",
    ],
)
def test_three_packages_give_the_same_algorithm(body):
    (content,) = contents(rf"\begin{{algorithm}}[H]\caption{{Walk}} {body} \end{{algorithm}}")
    assert content.split("\n") == [
        *("Walk", r"**Input:** \(n\)", r"**for** \(1\) **to** \(n\) **do**"),
        *("  **if** odd **then**", "    go", "  **else**", r"    \(a\;b\)", "  **end if**"),
        "**end for**",
    ]


def test_a_split_does_not_depend_on_spelling():
    for number in range(100):
        copies = (rf"A **big** \(x^{{{number}}}\).", rf"a big  \(x^{number}\),")
        assert len({item_of("sentence", copy).split for copy in copies}) == 1


def test_test_text_stays_on_one_side_of_an_arxiv_corpus(tmp_path):
    text = " ".join(rf"\[x={number}\]" for number in range(300))
    found = {}
    for split in "test", "train":
        paper = next(name for n in count() if split_of(name := f"2101.{n:05}") == split)
        (tmp_path / f"{paper}v2.gz").write_bytes(gzip.compress(text.encode()))
        found[split] = extract_items(tmp_path / f"{paper}v2.gz")
    assert {item.split for item in found["test"]} == {"test"}
    assert {item.split for item in found["train"]} == {"train", "validation"}
    assert len(found["test"] + found["train"]) == 300


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_files_are_read_as_people_save_them(tmp_path, encoding):
    (tmp_path / "A.TEX").write_bytes("Café $x$ is\r\nopen.\r\n\r\nShut".encode(encoding))
    assert [item.content for item in extract_items(tmp_path)] == [r"Café \(x\) is open."]


def test_a_source_without_latex_is_refused(tmp_path):
    with pytest.raises(UnreadableError, match=r"no \.tex file"):
        extract_items(tmp_path)


@pytest.mark.parametrize(
    "unit", ["{", "[", "$", r"\[", r"\begin{align}", r"\section[", r"\iffalse", r"\def\a", "a. "]
)
def test_nothing_that_is_left_open_hangs_or_overflows_the_stack(unit):
    assert contents(r"\[a+b\]" + unit * 30_000)[0] == "a+b"


def test_damaged_sources_give_items_or_nothing():
    random = Random(0)
    kinds = set()
    for _ in range(150):
        text = SOURCE
        for _ in range(40):
            at, other = random.randrange(len(text)), random.randrange(len(text))
            patch = random.choice(("", text[other : other + random.randrange(20)]))
            text = text[:at] + patch + text[at + random.randrange(4) :]
        kinds |= {item.kind for item in items_in([text], [])}
    assert len(kinds) == 6
