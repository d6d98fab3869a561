"""Page splitting as the Nougat paper describes it, for comparison.

It gets the same markup and PDF lines as ours. The paper finds floats with pdffigures2 and running
heads by their first words; here our own search does both, so only the page breaks differ.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline

from nougat_ray.corpus.papers import letters, writing
from nougat_ray.corpus.papers.manuscript import Manuscript, Passage
from nougat_ray.corpus.papers.printed import Sheet
from nougat_ray.corpus.papers.splitting import survey
from nougat_ray.corpus.records import PageMarkup, Rejection
from nougat_ray.markup.layout.wrapping import unwrap

EDGE_WORDS = 22
NEARBY_PARAGRAPHS = 5
LEAST_SCORE = 0.9


def split(
    manuscript: Manuscript, sheets: list[Sheet], as_printed: bool = False
) -> Iterator[PageMarkup | Rejection]:
    pages, paragraphs = survey(manuscript, sheets), manuscript.body
    lines = {number: [line.text for line in page.running_text] for number, page in pages.items()}
    lines = {number: texts for number, texts in lines.items() if texts}
    source = "".join(paragraph.letters for paragraph in paragraphs)
    starts = [0, *accumulate(len(paragraph.letters) for paragraph in paragraphs)]
    predicted = _predict(lines, paragraphs) if len(lines) > 1 else np.array([])
    numbers, breaks, start = list(lines), [(0, 1.0)], 0
    for number, following in pairwise(numbers):
        start = _coarse_break(predicted, start, number, following, as_printed)
        low = starts[max(start - NEARBY_PARAGRAPHS, 0)]
        high = starts[min(start + NEARBY_PARAGRAPHS, len(paragraphs))]
        cut, score = _fine_break(source[low:high], lines[number], lines[following])
        breaks.append((low + cut if score else starts[start], score))
    breaks.append((len(source), 1.0))
    for number, page in pages.items():
        if number not in lines:
            yield Rejection(number, "no running text")
            continue
        (first, opening), (last, closing) = breaks[(at := numbers.index(number)) : at + 2]
        if (score := (opening + closing) / 2) < LEAST_SCORE:
            yield Rejection(number, "page breaks not found")
            continue
        blocks = [writing.write(_between(paragraphs, starts, first, last))]
        blocks += [writing.write_insert(part.insert) for part in page.inserts]
        yield PageMarkup(number, "\n\n".join(blocks), score)


def _predict(lines: dict[int, list[str]], paragraphs: list[Passage]) -> np.ndarray:
    svm = SGDClassifier(loss="hinge", alpha=1e-3, max_iter=5, tol=None, random_state=42)
    model = make_pipeline(TfidfVectorizer(), svm)
    model.fit(
        [text for texts in lines.values() for text in texts],
        [number for number, texts in lines.items() for _ in texts],
    )
    return model.predict([writing.write([paragraph]) for paragraph in paragraphs])


def _coarse_break(
    predicted: np.ndarray, start: int, page: int, following: int, as_printed: bool
) -> int:
    """The paper's formula counts both pages on both sides, and so often skips a page.

    Its released code counts only this page before the cut, and only the next one after it.
    """

    def gini(part: np.ndarray, own: int) -> float:
        counted = (page, following) if as_printed else (own,)
        return len(part) and len(part) * (1 - sum(np.mean(part == n) ** 2 for n in counted))

    return min(
        range(start, len(predicted) + 1),
        key=lambda cut: gini(predicted[start:cut], page) + gini(predicted[cut:], following),
    )


def _fine_break(nearby: str, page: list[str], following: list[str]) -> tuple[int, float]:
    foot, head = (text.split() for text in unwrap([page, following]))
    _, end, foot_score = _find(" ".join(foot[-EDGE_WORDS:]), nearby)
    start, _, head_score = _find(" ".join(head[:EDGE_WORDS]), nearby)
    if foot_score and head_score and start == end:
        return end, 1.0
    return (end, foot_score) if foot_score > head_score else (start, head_score)


def _find(text: str, nearby: str) -> tuple[int, int, float]:
    wanted = letters.of_text(text)
    if not wanted or not nearby:
        return 0, 0, 0.0
    found = fuzz.partial_ratio_alignment(wanted, nearby)
    edits = Levenshtein.distance(wanted, nearby[found.dest_start : found.dest_end])
    is_near = edits <= 5 + 0.025 * len(wanted)
    return found.dest_start, found.dest_end, is_near * max(1 - edits / len(wanted), 0.0)


def _between(paragraphs: list[Passage], starts: list[int], first: int, last: int) -> list[Passage]:
    """Cuts fall between atoms, and so never inside math."""
    kept = []
    for paragraph, start in zip(paragraphs, starts, strict=False):
        ends = list(accumulate((len(atom.letters) for atom in paragraph.atoms), initial=start))[1:]
        low, high = bisect_left(ends, first + 1), bisect_left(ends, last + 1)
        if atoms := paragraph.atoms[0 if start >= first else low : high]:
            is_whole = len(atoms) == len(paragraph.atoms)
            if is_whole or any(atom.letters for atom in atoms):
                kept.append(replace(paragraph, atoms=atoms))
    return kept
