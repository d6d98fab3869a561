import tarfile

import pytest

from benchmarks.page_ends import end_errors, has_its_inserts
from benchmarks.typeset import typeset
from nougat_ray.corpus.papers import arxiv_pages, latexml, latexml_html, writing
from nougat_ray.corpus.records import PageMarkup
from nougat_ray.errors import UnreadableError
from tests.corpus.needs import needs

needs_tex = needs("pdflatex", "latexmlc")

PAPER = r"""\documentclass{article}\usepackage[latin1]{inputenc}
\usepackage{amsmath,amsthm,own}\newtheorem{theorem}{Theorem}
\title{Café}\begin{document}\maketitle\begin{abstract}Short.\end{abstract}
\section{One}\input{parts/text}
\begin{align}a&=b\\c&\le d\nonumber\end{align}
\begin{itemize}\item x \begin{enumerate}\item y\end{enumerate}\end{itemize}
\begin{theorem}True.\end{theorem}
\begin{verbatim}
if a_b:
  go
\end{verbatim}
\begin{table}\caption{Costs}\begin{tabular}{l|r}\hline\multicolumn{2}{c}{5\%}\\ a&$n$\\\hline
\end{tabular}\end{table}
\bibliography{refs}\end{document}"""
MARKUP = r"""# Café

###### Abstract

Short.

## 1 One

Some _slanted_ and **bold** \(\mathbb{R}^{2}\) text1 [1].

\[a=b\] (1)

\[c\leq d\]

* x
	1. y

**Theorem 1.** _True._

```
if a_b:
  go
```

## References

* [1] K. Abara. _Seals_.

Footnote 1: A note.

\begin{table}
\begin{tabular}{l|r} \hline \multicolumn{2}{c}{5\%} \\ a & \(n\) \\ \hline \end{tabular}
\end{table}
Table 1: Costs"""


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode("latin-1"))
    return folder


def markup_of(source):
    manuscript = latexml_html.read(latexml.to_html(source, 400))
    inserts = map(writing.write_insert, manuscript.inserts)
    return "\n\n".join([writing.write(manuscript.body), *inserts])


@needs_tex
def test_a_packed_source_becomes_nougat_markup(tmp_path):
    files = {
        "paper.tex": PAPER,
        "own.sty": r"\RequirePackage{amssymb}\newcommand{\R}{\mathbb{R}}",
        "parts/text.tex": r"Some \emph{slanted} and {\bf bold} $\R^2$ "
        r"text\footnote{A note.} \citep{k}.",
        "old.bbl": r"\begin{thebibliography}{1}\bibitem{k} K. Abara. {\em Seals}."
        r"\end{thebibliography}",
        "refs.bib": "@book{k, title={Not printed}}",
    }
    with tarfile.open(tmp_path / "1801.00001.gz", "w:gz") as archive:
        archive.add(save(tmp_path / "source", files), ".")
    assert markup_of(tmp_path / "1801.00001.gz") == MARKUP


@needs_tex
def test_a_source_reads_nothing_outside_and_runs_no_perl(tmp_path):
    perl = "use LaTeXML::Package; DefMacro('\\word', 'sesame'); 1;"
    outside = save(tmp_path / "outside", {"secret.tex": "sesame", "far.sty.ltxml": perl})
    main = (
        rf"\begin{{filecontents*}}{{made.sty.ltxml}}{chr(10)}{perl}{chr(10)}\end{{filecontents*}}"
        rf"{chr(10)}\documentclass{{article}}\usepackage{{own,made,{outside}/far}}"
        rf"\begin{{document}}Before \word\input{{{outside}/secret}}\input{{link}}\input{{inside}}"
        r"\end{document}"
    )
    files = {"main.tex": main, "inside.tex": "after", "own.sty.ltxml": perl, "main.latexml": perl}
    source = save(tmp_path / "source", files)
    (source / "link.tex").symlink_to(outside / "secret.tex")
    assert markup_of(source) == "Before after"


@needs_tex
def test_pages_are_those_that_tex_made(tmp_path):
    truth = typeset(1, tmp_path, sections=3)
    records = list(arxiv_pages(tmp_path / "source", tmp_path / "paper.pdf", 400))
    accepted = [record for record in records if isinstance(record, PageMarkup)]
    assert len(records) == len(truth) > 2 and len(accepted) >= len(records) - 2
    for record in accepted:
        assert max(end_errors(record.markup, truth[record.page])) <= 3
        assert has_its_inserts(record.markup, truth[record.page])


def test_the_main_file_is_the_document_that_includes_the_rest(tmp_path):
    whole = r"\documentclass{%s}\begin{document}%s\end{document}"
    files = {
        "a-letter.tex": whole % ("letter", "Dear editor, " * 20),
        "drawing.tex": whole % ("standalone", "line " * 500),
        "notes.tex": "% \\documentclass{article}\n" + "note " * 900,
        "paper.TEX": whole % ("article", r"\input{text}"),
        "text.tex": "word " * 100,
    }
    assert latexml.find_main(sorted(save(tmp_path, files).iterdir())).name == "paper.TEX"


def test_a_source_with_no_document_says_so(tmp_path):
    with pytest.raises(UnreadableError, match="no LaTeX file"):
        latexml.to_html(save(tmp_path, {"plain.tex": r"Hello \bye"}), 400)


def test_an_algorithm_is_fenced_above_its_caption():
    line = '<div class="ltx_listingline">\n<span class="ltx_tag">{}:</span>{}\n</div>'
    lines = line.format(1, '<span class="ltx_font_bold">for</span> <math alttext="i"></math>')
    lines += line.format(2, "&emsp;go")
    caption = '<figcaption class="ltx_caption"><b class="ltx_font_bold">Algorithm 1</b> Sort'
    html = f'<article><figure class="ltx_float">{caption}</figcaption><div>{lines}</div></figure>'
    (insert,) = latexml_html.read(html.encode()).inserts
    expected = "```\n1: **for** \\(i\\)\n2:  go\n```\n\n**Algorithm 1** Sort"
    assert writing.write_insert(insert) == expected
