import numpy as np
import pytest

from nougat_ray.engine.repetition import VARIANCE_THRESHOLD, RepetitionGuard, periodic_runs
from nougat_ray.engine.sequence import Request, Sequence

END, CELL, ZERO, ROW, DOT, LOC = 2, 3, 4, 5, 6, 7
NOUGAT = RepetitionGuard(variance_threshold=VARIANCE_THRESHOLD)
GRANITE = RepetitionGuard(coordinate_prefix=(LOC,))


def prose(count, seed=0):
    return np.random.default_rng(seed).integers(100, 5000, count).tolist()


def lively(count, seed=0):
    return np.random.default_rng(seed).normal(25, 6, count).tolist()


def steady(count):
    return np.random.default_rng(1).normal(25, 0.5, count).tolist()


def decode(guard, tokens, logits=None, limit=4000, burst=1, **request):
    tokens = [*tokens, END]
    logits = [*(logits or lively(len(tokens) - 1)), 0.0]
    sequence = Sequence(Request(None, **request), limit, END, guard)
    for i in range(0, len(tokens), burst):
        sequence.extend(tokens[i : i + burst], logits[i : i + burst])
        if sequence.result:
            break
    return sequence.result


@pytest.mark.parametrize("guard", [NOUGAT, GRANITE])
@pytest.mark.parametrize("period", [1, 2, 7, 60, 400])
def test_a_loop_stops_early_and_keeps_what_came_before(guard, period):
    result = decode(guard, prose(300) + prose(period, seed=5) * (3600 // period))
    assert result.ending == "looped"
    assert result.num_kept == 300 + period
    assert len(result.tokens) < 2000


@pytest.mark.parametrize("guard", [NOUGAT, GRANITE])
@pytest.mark.parametrize(
    "repeated",
    [[DOT] * 300, ([CELL, ZERO] * 12 + [ROW]) * 50, [CELL, ZERO, ROW] * 100],
    ids=["dots", "table", "column"],
)
def test_a_run_that_comes_to_an_end_is_no_loop(guard, repeated):
    tokens = prose(230) + repeated + prose(100, seed=1)
    result = decode(guard, tokens, lively(230) + steady(len(repeated)) + lively(100))
    assert (result.ending, result.tokens, result.num_kept) == ("finished", tokens, len(tokens))


def test_drifting_coordinates_do_not_hide_a_loop():
    lines = [token for i in range(300) for token in (LOC, 1000 + i, *prose(10, seed=3))]
    assert decode(GRANITE, lines).ending == "looped"
    assert decode(RepetitionGuard(), lines).ending == "finished"


def test_steady_logits_stop_a_loop_that_never_repeats_exactly():
    tokens, logits = prose(2000), lively(500) + steady(1500)
    result = decode(NOUGAT, tokens, logits)
    assert result.ending == "looped"
    assert 450 <= result.num_kept <= 510 and len(result.tokens) <= 750
    assert decode(GRANITE, tokens, logits).ending == "finished"


def test_steady_logits_do_not_stop_a_reading_that_follows_its_page():
    result = decode(NOUGAT, prose(900), steady(900), is_on_page=lambda tokens: True)
    assert result.ending == "finished"


def test_between_the_two_thresholds_only_the_final_check_finds_a_loop():
    wavering = np.random.default_rng(2).normal(25, 2.5, 3000)
    windows = np.lib.stride_tricks.sliding_window_view(wavering, 15).var(1)
    wavering *= (5.0 / windows[-200:].var()) ** 0.25
    tokens = np.array(prose(3000))
    assert NOUGAT.find_loop(tokens, wavering, is_cut_off=False) is None
    assert NOUGAT.find_loop(tokens[-200:], np.array(steady(200)), is_cut_off=True) == 0


def test_a_page_at_its_limit_is_looped_or_truncated():
    assert decode(GRANITE, prose(50) + [8, 9] * 300, limit=400).num_kept == 52
    result = decode(NOUGAT, prose(600), limit=400)
    assert (result.ending, result.num_kept) == ("truncated", 400)


def test_the_verdict_does_not_depend_on_how_tokens_arrive():
    tokens = prose(123) + [8, 9, 10] * 500
    assert decode(NOUGAT, tokens, burst=1) == decode(NOUGAT, tokens, burst=8)


def test_logits_that_are_not_numbers_break_the_reader():
    with pytest.raises(FloatingPointError):
        decode(None, prose(3), [1.0, float("nan"), 1.0])


@pytest.mark.parametrize("seed", range(40))
def test_the_longest_run_is_the_one_that_a_full_search_finds(seed):
    random = np.random.default_rng(seed)
    row = random.integers(0, 2, random.integers(1, 4)).tolist() * random.integers(1, 25) + [9]
    tokens = (prose(30) + row * random.integers(1, 7))[: -random.integers(1, 5)]
    longest = 0
    for period in range(1, len(tokens) // 3 + 1):
        length = period
        while length < len(tokens) and tokens[-1 - length] == tokens[-1 - length + period]:
            length += 1
        if length >= max(3 * period, 32):
            longest = max(longest, length)
    assert max((run.length for run in periodic_runs(np.array(tokens))), default=0) == longest
