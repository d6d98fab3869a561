import random

import pytest

from nougat_ray.engine.scheduler import Scheduler
from nougat_ray.engine.sequence import Request, Sequence

END = -1


@pytest.mark.parametrize("seed", range(30))
def test_every_page_gets_its_own_tokens_and_no_slot_idles(seed):
    """Pages arrive at random, and each batch is recorded a launch late, as on a GPU."""
    chance = random.Random(seed)
    num_slots, burst = chance.randint(1, 6), chance.choice([1, 8])
    scheduler = Scheduler(num_slots)
    pages = {Sequence(Request(None), 50, END, None): (i, chance.randint(0, 60)) for i in range(25)}
    arrivals, written, order, results, late = list(pages), dict.fromkeys(pages, 0), [], {}, None
    while arrivals or not scheduler.is_idle:
        while arrivals and chance.random() < 0.4:
            scheduler.waiting.append(arrivals.pop(0))
        order += scheduler.admit(most=num_slots).values()
        assert not (scheduler.waiting and scheduler.free_slots)
        assert sorted([*scheduler.running, *scheduler.free_slots]) == list(range(num_slots))

        batch, tokens = dict(scheduler.running), []
        for sequence in batch.values():
            (name, length), at = pages[sequence], written[sequence]
            tokens.append([END if n == length else 1000 * name + n for n in range(at, at + burst)])
            written[sequence] += burst
        if late:
            for sequence, result in scheduler.record(*late):
                assert sequence not in results
                results[sequence] = result
        late = batch, tokens, [[0.0] * burst] * len(batch)

    assert order == list(pages)
    for sequence, (name, length) in pages.items():
        assert results[sequence].tokens == [1000 * name + n for n in range(min(length, 50))]
        assert results[sequence].ending == ("finished" if length < 50 else "truncated")
