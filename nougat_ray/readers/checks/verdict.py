"""Weigh a reading against the evidence of its page."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from nougat_ray.imaging.ink import Ink
from nougat_ray.readers.checks.garbling import is_garbled
from nougat_ray.readers.checks.loops import count_looped
from nougat_ray.readers.checks.scripts import count_lost_accents, has_wrong_script
from nougat_ray.readers.checks.witness import compare
from nougat_ray.readers.checks.words import size, transcribe

WitnessKind = Literal["text-layer", "ocr-layer", "ocr"]


class Tolerance(NamedTuple):
    dropped: float  # Shares of the witness.
    invented: float
    accents: int  # Words.


EXACT = Tolerance(dropped=0.08, invented=0.10, accents=2)
NOISY = Tolerance(dropped=0.10, invented=0.12, accents=5)
FEWEST_CHARACTERS = 30  # A smaller difference is a heading or a running head.
MOST_CHARACTERS = 200  # A greater one is a paragraph, however full the page.
LEAST_OF_INK, MOST_OF_INK = 0.85, 1.2
INK_SLACK = 60  # Characters.
PARTIAL_WITNESS = 0.75  # Of the ink.


@dataclass(frozen=True, slots=True)
class Evidence:
    witness: str = ""
    kind: WitnessKind | None = None
    ink: Ink | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    flags: tuple[str, ...]  # Empty if the reading passes.
    score: float  # From 0 to 1: the share of the page that it has, less what it adds.
    used_witness: bool


def judge(markdown: str, evidence: Evidence) -> Verdict:
    reading, ink = transcribe(markdown), evidence.ink
    length = size(reading.words)
    witness = "" if is_garbled(evidence.witness) else evidence.witness.strip()
    if not length:
        return Verdict(("empty",), 0.0, bool(witness))
    faults: dict[str, bool] = {}
    known: list[str] = []
    trusts_ink = ink is not None
    room, score = 0.0, length / (length + 1000)
    if witness:
        found = compare(reading, witness)
        known, expected = found.words, size(found.words)
        is_exact = evidence.kind == "text-layer"
        tolerance = EXACT if is_exact else NOISY
        trusts_ink = ink is not None and expected < PARTIAL_WITNESS * ink.in_lines - INK_SLACK
        faults = {
            "dropped_text": _exceeds(found.dropped, tolerance.dropped, expected),
            "invented_text": not trusts_ink
            and _exceeds(found.invented, tolerance.invented, expected),
            "altered_numbers": is_exact and found.altered_numbers > 0,
            "wrong_script": not trusts_ink and has_wrong_script(reading.text, witness),
            "lost_accents": count_lost_accents(reading.text, witness) >= tolerance.accents,
        }
        room = 1.05 * expected
        score = found.shared / max(1, found.shared + found.dropped + found.invented)
    if ink and trusts_ink:
        room = MOST_OF_INK * ink.characters + INK_SLACK
        faults["dropped_text"] = (
            faults.get("dropped_text") or length < LEAST_OF_INK * ink.in_lines - INK_SLACK
        )
        faults["invented_text"] = length > room
        score = min(length, ink.characters) / max(length, ink.characters)
    faults["looped"] = count_looped(reading, known, length <= room) > 0
    faults["garbled"] = is_garbled(reading.text)
    return Verdict(
        tuple(flag for flag, is_found in faults.items() if is_found), score, bool(witness)
    )


def _exceeds(characters: int, share: float, whole: int) -> bool:
    return characters > min(max(share * whole, FEWEST_CHARACTERS), MOST_CHARACTERS)
