"""Seeded LaTeX papers whose page breaks TeX itself reports.

The PDF is set from a twin of the source with an invisible `\\write` before every word, which TeX
carries out when it ships the word's page. The prose is that of Python's language reference.
"""

import random
import re
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

import pymupdf

from nougat_ray.corpus.programs import run_confined

FORMULA = "FORMULA"  # What any formula counts as: one word.

_MARK = re.compile(r"\\W\{\d+\}")
_RECORDER = r"""\newwrite\pages\immediate\openout\pages=pages.txt
\protected\def\W#1{\ifvmode\leavevmode\fi\write\pages{#1 \thepage}}"""
_FONTS = ["", "", r"\usepackage{mathptmx}", r"\usepackage{mathpazo}", r"\usepackage{charter}"]
_HEADS = [
    "",
    r"\pagestyle{headings}",
    r"\pagestyle{myheadings}\markboth{Draft of a study}{Submitted to a journal}",
    r"\usepackage{fancyhdr}\pagestyle{fancy}",
]
_VARIABLES = [*"xyznmkfAT", r"\alpha", r"\lambda", r"\Omega", r"\mathbf{v}", r"\hat{\theta}"]
_NAMES = ["Abara", "Brandt", "Castillo", "Dubois", "Eriksen", "Fujita", "Gupta", "Haddad", "Ivanov"]


@dataclass
class TruePage:
    words: list[str] = field(default_factory=list)  # Of the running text.
    inserts: list[list[str]] = field(default_factory=list)  # The first words of captions and notes.


def typeset(seed: int, folder: Path, sections: int = 7) -> dict[int, TruePage]:
    """Write `source/main.tex` and `paper.pdf`, and return what each page has."""
    author = _Author(seed)
    marked = author.paper(sections)
    (source := folder / "source").mkdir(parents=True)
    (source / "main.tex").write_text(_MARK.sub("", marked))
    (folder / "paper.tex").write_text(marked.replace("%recorder", _RECORDER))
    for place in (folder, source):
        _draw_plot(place / "plot.pdf", random.Random(seed))
    for _ in range(2):
        run = run_confined(["pdflatex", "-interaction=nonstopmode", "paper.tex"], folder, 120)
    if run.returncode:
        raise RuntimeError(run.stdout[-3000:])
    page_of = dict(map(int, line.split()) for line in (folder / "pages.txt").open())
    pages = {number: TruePage() for number in range(1, max(page_of.values()) + 1)}
    for index, (words, is_insert) in enumerate(author.marks):
        if is_insert:
            pages[page_of[index]].inserts.append(words)
        else:
            pages[page_of[index]].words += words
    return pages


def words_in(text: str) -> list[str]:
    return re.findall(r"[A-Za-z]+", text)


@cache
def _sentences() -> list[str]:
    text = " ".join(re.sub(r'["*]', "", " ".join(topic.split())) for topic in topics.values())
    pieces = re.split(r"(?<=\.) (?=[A-Z])", text.replace("’", "'"))
    plain = re.compile(r"[A-Z][A-Za-z0-9 ,;:'()-]{30,260}\.")
    return list(dict.fromkeys(filter(plain.fullmatch, pieces)))


def _draw_plot(path: Path, rng: random.Random) -> None:
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=260, height=150)
        page.draw_rect((35, 15, 250, 120))
        page.draw_polyline([(35 + 21 * step, rng.uniform(25, 115)) for step in range(11)])
        for step in range(5):
            page.insert_text((32 + 50 * step, 131), str(step * 25), fontsize=8)
            page.insert_text((18, 120 - 24 * step), f"0.{2 * step}", fontsize=8)
        page.insert_text((95, 145), "number of the objects", fontsize=9)
        page.insert_text((10, 100), "value of the class", fontsize=9, rotate=90)
        page.insert_text((45, 27), "the default method", fontsize=8)
        pdf.save(path)


class _Author:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.next_sentence = self.rng.randrange(len(_sentences()))
        self.marks: list[tuple[list[str], bool]] = []
        self.unmarked: list[str] = []  # Words that are on the page of the next mark.
        self.has_two_columns = seed % 2 == 1
        self.cites_by_name = self.rng.random() < 0.4
        self.math_rate = self.rng.choice([0.01, 0.04, 0.12])
        self.references = [
            (self.rng.choice(_NAMES), 1990 + index) for index in range(self.rng.randint(12, 30))
        ]

    def paper(self, sections: int) -> str:
        rng = self.rng
        options = [rng.choice(["10pt", "11pt"]), rng.choice(["a4paper", "letterpaper"])]
        options += ["twocolumn"] * self.has_two_columns + ["twoside"] * (rng.random() < 0.3)
        title = self.phrase(7)
        self.unmarked += [*words_in(title), *words_in("Ada Abara Bo Brandt May Abstract")]
        parts = [
            rf"\documentclass[{','.join(options)}]{{article}}",
            r"\usepackage{amsmath,amssymb,amsthm,booktabs,graphicx}",
            r"\usepackage[round]{natbib}" * self.cites_by_name,
            r"\usepackage[margin=1in]{geometry}" * (self.has_two_columns or rng.random() < 0.5),
            rng.choice(_FONTS) + rng.choice(_HEADS),
            r"\renewcommand{\labelitemi}{$\bullet$}",  # The usual one needs another package's font.
            "\\newtheorem{theorem}{Theorem}\\sloppy\n%recorder",
            rf"\title{{{title}}}\author{{Ada Abara \and Bo Brandt}}\date{{May 2020}}",
            rf"\begin{{document}}\maketitle\begin{{abstract}}{self.prose(4)}\end{{abstract}}",
        ]
        blocks = [self.paragraph, self.equation, self.items, self.theorem, self.figure, self.table]
        for _ in range(sections):
            for level in ["section", "subsection"][: rng.randint(1, 2)]:
                heading = self.phrase(rng.randint(2, 4))
                self.unmarked += words_in(heading)
                parts += [rf"\{level}{{{heading}}}", self.paragraph()]
                weights = [8, 1 + 30 * self.math_rate, 1, 1, 1.2, 1.2]
                parts += [block() for block in rng.choices(blocks, weights, k=rng.randint(4, 8))]
        return "\n\n".join([*filter(None, parts), self.bibliography(), r"\end{document}"])

    def mark(self, words: list[str], is_insert: bool = False) -> str:
        if not is_insert:
            words, self.unmarked = self.unmarked + words, []
        self.marks.append((words, is_insert))
        return rf"\W{{{len(self.marks) - 1}}}"

    def sentence(self) -> str:
        self.next_sentence += 1
        return _sentences()[self.next_sentence % len(_sentences())]

    def phrase(self, length: int) -> str:
        return " ".join(words_in(self.sentence())[-length:]).capitalize()

    def formula(self, terms: int) -> str:
        rng = self.rng
        shapes = ["A", "A_{i}", "A^{2}", "A_{j}^{N}", "A(B)", "N A", r"\log A", r"\sqrt{A}"]
        shapes += [r"\frac{A}{B+N}", r"\sum_{i=1}^{N} A_{i}", r"\int_0^N A\,dt"] * (terms > 2)
        fill = {"A": _VARIABLES, "B": _VARIABLES, "N": "23456789"}
        parts = [
            re.sub("[ABN]", lambda slot: rng.choice(fill[slot[0]]), shape)
            for shape in rng.choices(shapes, k=terms)
        ]
        relation = rng.choice([" = ", r" \le ", r" \approx "])
        return relation.join(filter(None, [parts[0], " + ".join(parts[1:])]))

    def prose(self, sentences: int, has_notes: bool = False) -> str:
        rng, written = self.rng, []
        for _ in range(sentences):
            words = []
            for word in self.sentence().split():
                if words and rng.random() < self.math_rate:
                    words.append(f"{self.mark([FORMULA])}${self.formula(rng.randint(1, 2))}$")
                words.append(self.mark(words_in(word)) + word)
            text = " ".join(words)
            if rng.random() < 0.08:
                text = rf"\{rng.choice(['emph', 'textbf'])}{{{text}}}"
            if rng.random() < 0.12:
                index = rng.randrange(len(self.references))
                name = [self.references[index][0]] * self.cites_by_name
                text += rf" {self.mark(name)}\cite{'p' * self.cites_by_name}{{r{index}}}"
            if has_notes and rng.random() < 0.04:
                text += rf"\footnote{{{self.insert(rng.randint(1, 3))}}}"
            written.append(text)
        return " ".join(written)

    def insert(self, sentences: int) -> str:
        text = " ".join(self.sentence() for _ in range(sentences))
        return self.mark(words_in(text)[:4], is_insert=True) + text

    def paragraph(self) -> str:
        return self.prose(self.rng.randint(2, 7), has_notes=True)

    def equation(self) -> str:
        before = self.prose(1)
        name = self.rng.choice(["equation", "equation*", "align", "align*"])
        rows = [
            self.mark([FORMULA]) + self.formula(self.rng.randint(3, 4))
            for _ in range(self.rng.randint(2, 3) if "align" in name else 1)
        ]
        rows = [row.replace(" = ", " &= ") if "align" in name else row for row in rows]
        body = r" \\ ".join(rows)
        return rf"{before} \begin{{{name}}}{body}\end{{{name}}} {self.prose(2)}"

    def items(self) -> str:
        name = self.rng.choice(["itemize", "enumerate"])
        items = [rf"\item {self.prose(self.rng.randint(1, 3))}" for _ in range(4)]
        return "\n".join([rf"\begin{{{name}}}", *items, rf"\end{{{name}}}"])

    def theorem(self) -> str:
        self.unmarked.append("Theorem")
        claim = self.prose(2)
        self.unmarked.append("Proof")
        return (
            rf"\begin{{theorem}}{claim}\end{{theorem}}\begin{{proof}}{self.prose(3)}\end{{proof}}"
        )

    def float(self, name: str, content: str) -> str:
        parts = [content, rf"\caption{{{self.insert(self.rng.randint(1, 2))}}}"]
        if name == "table" and self.rng.random() < 0.5:
            parts.reverse()
        is_wide = self.has_two_columns and self.rng.random() < 0.3
        place = "tp" if is_wide else self.rng.choice(["tp", "htbp", "bp"])
        name += "*" * is_wide
        return rf"\begin{{{name}}}[{place}]\centering {''.join(parts)}\end{{{name}}}"

    def figure(self) -> str:
        return self.float("figure", r"\includegraphics[width=7cm]{plot.pdf}")

    def table(self) -> str:
        rng, width = self.rng, self.rng.randint(2, 3)
        names = [word for _ in range(3) for word in words_in(self.sentence())]
        rows = [" & ".join(rng.choices(names, k=width + 1))]
        for _ in range(rng.randint(3, 9)):
            numbers = [f"{rng.uniform(0, 99):.1f}" for _ in range(width)]
            rows.append(" & ".join([rng.choice(names), *numbers]))
        columns, top, middle, bottom = rng.choice(
            [
                ("l" + "r" * width, r"\toprule", r"\midrule", r"\bottomrule"),
                ("|l|" + "c|" * width, r"\hline", r"\hline", r"\hline"),
            ]
        )
        body = rf"{top} {rows[0]} \\ {middle} " + r" \\ ".join(rows[1:]) + rf" \\ {bottom}"
        return self.float("table", rf"\begin{{tabular}}{{{columns}}}{body}\end{{tabular}}")

    def bibliography(self) -> str:
        self.unmarked.append("References")
        entries = [r"\begin{thebibliography}{99}"]
        for index, (name, year) in enumerate(self.references):
            label = f"[{name}({year})]" * self.cites_by_name
            text = f"{name}, K. {self.phrase(9)}. Journal of {self.phrase(2)}, {year}."
            marked = " ".join(self.mark(words_in(word)) + word for word in text.split())
            entries.append(rf"\bibitem{label}{{r{index}}} {marked}")
        return "\n".join([*entries, r"\end{thebibliography}"])
