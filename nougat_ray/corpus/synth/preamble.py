r"""The TeX that sets many samples in one run, each on a page of its own.

LaTeX's page builder and floats are not used. A sample is a group in which blocks are set one by
one and kept only if they fit, so nothing is clipped, moves, or reaches the next sample.
"""

from nougat_ray.corpus.synth.composing import Sample
from nougat_ray.corpus.synth.config import FONTS

_MARGIN = 24  # Points around a crop's box, for ink that stands out of it.

_PREAMBLE = r"""\RequirePackage{fix-cm}
\documentclass{article}
\usepackage{amsmath,amssymb,PACKAGE,mathrsfs,graphicx}
\pdfcompresslevel=0 \pdfobjcompresslevel=0 \pdfhorigin=0pt \pdfvorigin=0pt
\newbox\galley \newbox\block \newbox\rest \newbox\wide \newdimen\size \newcount\columns
\newif\iffits
\def\Say#1{\immediate\write16{@#1}}
\def\Size#1{\fontsize{\dimexpr#1\size}{\dimexpr#1\baselineskip}\selectfont}

% A font's widths in the PDF are rounded from the size at which it was first used, which would
% let a neighbour move a glyph. These are the fonts whose widths are not round numbers.
\def\Pin#1#2{\ForEach{#2}{\font\pinned=#1##1 at 64pt \count255=\pdffontobjnum\pinned\relax}}
\ExplSyntaxOn \let\ForEach\clist_map_inline:nn \ExplSyntaxOff
\ForEach{cmr,cmbx,cmmi}{\Pin{#1}{5,6,7,8,9,10,12}}
\ForEach{cmsy,cmmib,cmbsy}{\Pin{#1}{5,6,7,8,9,10}}
\ForEach{msam,msbm,eufm,eufb,rsfs}{\Pin{#1}{5,7,10}} \ForEach{cmss,cmtt}{\Pin{#1}{8,9,10,12}}
\Pin{cmti}{7,8,9,10,12} \Pin{cmex}{7,8,9,10} \Pin{cm}{r17,ss17,bxti10,ssbx10,u10}

% family, size, leading, width, height, columns
\def\Begin#1#2#3#4#5#6{\Say{begin}\begingroup
  \size=#2pt \fontfamily{#1}\fontsize{#2}{#3}\selectfont
  \hsize=#4bp \linewidth=\hsize \vsize=#5bp \columns=#6 \splittopskip=0pt \parindent=0pt
  \parskip=0pt \sloppy \hfuzz=2pt \hbadness=10000 \vbadness=10000 \vfuzz=\maxdimen
  \setbox\galley=\vbox{}}
\def\Block#1{\Say{block}\global\fitstrue \setbox\block=\vbox{#1}%
  \iffits \setbox\block=\vbox{\unvcopy\galley
    \ifdim\ht\galley>0pt \unvbox\block \else \setbox0=\vsplit\block to0pt \unvbox\block\fi}%
    \ifdim\ht\block>\vsize \setbox\rest=\copy\block \Column \ifnum\columns>1 \Column\fi
      \ifvoid\rest\else \global\fitsfalse \fi\fi\fi
  \iffits \setbox\galley=\box\block \Say{kept}\fi}
\def\Column{\setbox\wide=\vsplit\rest to\vsize \setbox\wide=\vbox{\unvbox\wide}%
  \ifdim\ht\wide>\vsize \global\fitsfalse \fi}
% Each block begins with a break at which its space above can be cut off.
\def\Gap#1{\hbox{}\penalty0 \vskip#1\baselineskip \nointerlineskip}
\def\Ship#1#2#3{\pdfpagewidth=#1\relax \pdfpageheight=#2\relax
  \setbox0=\vbox to\pdfpageheight{\vss\hbox to\pdfpagewidth{\hss#3\hss}\vss}%
  \pdfprimitive\shipout\box0 \endgroup \Say{end}}
\def\Crop#1{\Ship{\dimexpr\hsize+#1bp*2}{\dimexpr\ht\galley+\dp\galley+#1bp*2}{\box\galley}}
\def\Page#1#2#3{\setbox\rest=\box\galley
  \Ship{#1bp}{#2bp}{\Fill \ifnum\columns>1 \kern#3bp\Fill\fi}}
\def\Fill{\global\setbox\wide=\vsplit\rest to\vsize
  \hbox to\hsize{\vbox to\vsize{\unvbox\wide\vss}\hss}}

% Shrink \wide to the column, unless that would make it too small to read.
\def\Fit{\ifdim\wd\wide>1.6\hsize \global\fitsfalse \else \hbox to\hsize{\hss
  \ifdim\wd\wide>\hsize \resizebox{\hsize}{!}{\box\wide}\else\box\wide\fi\hss}\fi}
\def\Ragged{\rightskip=0pt plus 6em \hyphenpenalty=10000 }
\def\Indented{\Gap{0}\hskip1.5em\relax}
\def\Spaced{\Gap{.5}\leavevmode}
\def\Text#1#2{#1\strut#2\strut\par}
\def\Heading#1#2{\Gap{1}\Size{#1}\bfseries\Ragged\interlinepenalty=10000
  \leavevmode\strut#2\strut\par\kern.3\baselineskip}
\def\Entry#1#2#3{\leftskip=\dimexpr2em*#1\relax
  \leavevmode\strut\llap{#2\enspace}#3\strut\par\vskip.2\baselineskip}
\def\List#1{\Gap{.5}#1\kern.2\baselineskip}

\def\Row#1#2#3{#1&{}#2&#3\cr}
\def\Line#1#2{\multispan2\hfil\strut$\displaystyle#1$\hfil&#2\cr}
\def\Rows#1#2{\setbox\wide=\vbox{\openup3pt \tabskip=0pt plus 1fil
  \halign#1{\strut\hfil$\displaystyle##$\tabskip=0pt&$\displaystyle##$\hfil\tabskip=0pt plus 1fil
    &\hfil\quad##\tabskip=0pt\cr#2}}}
\def\Display#1{\Gap{.6}\Rows{}{#1}\ifdim\wd\wide<\hsize \Rows{to\hsize}{#1}\fi
  \Fit\kern.5\baselineskip}

\def\multirow#1#2#3{\smash{\lower\dimexpr(\ht\strutbox+\dp\strutbox)*(#1-1)*115/200\hbox{#3}}}
\def\arraystretch{1.15}
\def\Caption#1{\kern.3\baselineskip\nointerlineskip
  \vbox{\leftskip=0pt plus 1fil \rightskip=0pt plus -1fil \parfillskip=0pt plus 2fil
    \leavevmode\strut#1\strut\par}\kern.3\baselineskip\nointerlineskip}
\def\Table#1#2#3{\Gap{.8}\vbox{#1\setbox\wide=\hbox{#2}\Fit#3}\kern.8\baselineskip}
\def\Step#1#2#3{\leftskip=\dimexpr2em+1.4em*#2\relax
  \leavevmode\strut\llap{#1\kern\dimexpr.5em+1.4em*#2}#3\strut\par}
\def\Algorithm#1#2{\Gap{.8}\vbox{\Ragged\hrule height.8pt\kern2pt\leavevmode\strut#1\strut\par
  \kern2pt\hrule\kern2pt#2\kern2pt\hrule}\kern.8\baselineskip}
\begin{document}
"""


def document(samples: list[Sample]) -> str:
    """The samples' fonts share one package."""
    parts = [_PREAMBLE.replace("PACKAGE", FONTS[samples[0].layout.font][0])]
    for sample in samples:
        layout = sample.layout
        family = FONTS[layout.font][1]
        measures = family, layout.size, layout.leading, layout.width, layout.height, layout.columns
        parts.append(_call("Begin", *measures))
        parts += [_call("Block", block.tex) for block in sample.blocks]
        paper = layout.paper
        parts.append(_call("Page", *paper, layout.gutter) if paper else _call("Crop", _MARGIN))
    return "\n".join([*parts, r"\end{document}", ""])


def _call(command: str, *arguments: object) -> str:
    return f"\\{command}" + "".join(f"{{{argument}}}" for argument in arguments) + "%"
