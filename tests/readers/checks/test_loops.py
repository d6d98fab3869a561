import pytest

from nougat_ray.readers.checks import Evidence, follows, judge
from tests.readers.checks.texts import CHINESE, PAGE, PARAGRAPHS, ink_of, page, prose

SENTENCE = "The tide comes in and the tide goes out."
LOOPS = {
    "one word": "frame " * 40,
    "sentence": f"{SENTENCE} " * 6,
    "paragraph": page(*[prose(20)] * 4),
    "counting": page(*(f"## 4.{n} The harbour" for n in range(30))),
    "drifting": " ".join(f"{SENTENCE} {SENTENCE} {word}" for word in prose(21, 8).split()),
    "formula": "$$" + r"x_{i}+\alpha y^{2}=" * 200 + "$$",
    "symbols": "$$" + r"\alpha\," * 900 + "$$",
    "rows": "| north | 12 | 7 |\n" * 150,
    "cell": f"| a | {f'{SENTENCE} ' * 12} |",
    "code": "```\n" + "x = step(x, rate)\n" * 100 + "```",
    "unspaced": CHINESE[:9] * 8,
}
REAL_REPEATS = {
    "equal cells": "\n".join(f"| {name} |" + " 0.0 |" * 15 for name in prose(22, 30).split()),
    "equal rows": "| yes | no | yes |\n" * 30,
    "dot leaders": page(*(f"{prose(n, 4)} {'. ' * 60} {n}" for n in range(30))),
    "contents": page(*(f"Chapter {n} {'.' * 40} {9 * n}" for n in range(1, 25))),
    "matrix": r"$$\begin{pmatrix}" + r"0&1&0&0&1&0\\" * 12 + r"\end{pmatrix}$$",
    "chorus": page(prose(23), SENTENCE, prose(24), SENTENCE, prose(25), SENTENCE),
}


@pytest.mark.parametrize("witness", [PAGE, ""], ids=["witness", "ink"])
@pytest.mark.parametrize("name", LOOPS)
def test_loops_are_found(name, witness):
    evidence = Evidence(witness, "text-layer" if witness else None, ink_of(PAGE))
    verdict = judge(page(PAGE, LOOPS[name]), evidence)
    assert "looped" in verdict.flags
    assert verdict.score < judge(PAGE, evidence).score


@pytest.mark.parametrize("name", REAL_REPEATS)
def test_patterns_of_real_pages_need_no_witness(name):
    markdown = page(PARAGRAPHS[0], REAL_REPEATS[name])
    assert "looped" not in judge(markdown, Evidence(ink=ink_of(markdown))).flags
    assert judge(markdown, Evidence()).flags == ()


@pytest.mark.parametrize("name", ["sentence", "counting", "rows", "code"])
def test_repeats_that_the_witness_has_are_no_loop(name):
    text = page(PAGE, LOOPS[name])
    assert judge(text, Evidence(text, "text-layer", ink_of(text))).flags == ()


def test_follows_new_text_of_the_witness_in_either_markup():
    witness = page(PAGE, "where x i is", SENTENCE)
    assert follows(rf"{PARAGRAPHS[4]} where \(\mathbf{{x}}_{{i}}\) is **{SENTENCE}**", witness)
    tagged = (f"<text><loc_1><loc_22><loc_3><loc_44>{word}</text>" for word in PAGE.split()[:20])
    assert follows("\n".join(tagged), witness)


@pytest.mark.parametrize("tail", [f"{SENTENCE} " * 15, prose(30, 100), "", ". " * 200])
def test_does_not_follow_a_repeat_or_other_text(tail):
    assert not follows(tail, page(PAGE, SENTENCE))
