import pytest

from nougat_ray.markup.tex import mend


@pytest.mark.parametrize(
    "tex",
    [
        r"\left\{\frac{a}{b}\right. \rightarrow \{c\}",
        r"\begin{cases}1&x>0\\ 0&x\leq 0\end{cases}",
        r"\sum_{\substack{i\\ j}}\left(\begin{array}{c|c}a&b\end{array}\right)",
        r"x \tag{4}",
    ],
)
def test_sound_tex_is_unchanged(tex):
    assert mend(tex, is_display=True) == tex


@pytest.mark.parametrize(
    ("tex", "mended"),
    [
        (r"\mathbbm{1}\mbox{ if }x\label{eq:a}", r"\mathbb{1}\text{ if }x"),
        (r"\sqrt{a", r"\sqrt{a}"),
        ("a}+b", "a+b"),
        (r"{\left(a}", r"{\left(a\right.}"),
        (r"a\right)", r"a\big)"),
        (r"a&=b\\ &=c", r"\begin{aligned} a&=b\\ &=c \end{aligned}"),
        (r"\left[a\\ b\right]", r"\begin{gathered} \left[a\right.\\ b\big] \end{gathered}"),
        (r"\begin{eqnarray*}a&=b", r"\begin{aligned}a&=b\end{aligned}"),
        (r"\text{R&D #1 if $x$}", r"\text{R\&D \#1 if \(x\)}"),
        (r"a\tag{1}b\tag{2}", r"ab \tag{1, 2}"),
    ],
)
def test_broken_tex_is_mended(tex, mended):
    assert mend(tex, is_display=True) == mended


def test_an_inline_formula_shows_its_tag_as_text():
    assert mend(r"a\tag{1}", is_display=False) == r"a \quad\text{(1)}"
