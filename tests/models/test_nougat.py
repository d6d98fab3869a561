import pytest
import torch

from benchmarks.baseline import generate
from benchmarks.shapes import random_nougat, random_page
from nougat_ray.engine.engine import Engine
from nougat_ray.engine.sequence import Request
from nougat_ray.engine.static_cache import StaticCache
from nougat_ray.engine.stepper import StaticStepper
from nougat_ray.errors import UsageError
from nougat_ray.imaging.prepare import NougatRecipe
from nougat_ray.models.nougat import END_TOKEN, UNKNOWN_TOKEN, Nougat
from tests.checkpoints import tiny_nougat
from tests.devices import DEVICES

LENGTHS = [140, 5, 300, 129, 1, 128, 64]  # Either side of a cache block's edge.


def new_engine(reference, slots, **options):
    return Engine(Nougat(reference), memory=2**30, max_slots=slots, stops_loops=False, **options)


def tokens_of(results):
    return [result.tokens for result in results]


@pytest.fixture(scope="module", params=DEVICES)
def tiny(request):
    """A small model, some pages, and what transformers writes for each alone."""
    reference = tiny_nougat().to(request.param)
    height, width = reference.config.encoder.image_size
    pages = [NougatRecipe(width, height).prepare(random_page(i)) for i in range(len(LENGTHS))]
    expected = [generate(reference, [page], n)[0] for page, n in zip(pages, LENGTHS, strict=True)]
    return reference, pages, expected


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["nougat-small", "nougat-base"])
def test_real_shapes_give_transformers_tokens(name, device):
    reference = random_nougat(name).to(device)
    lengths = [40, 12, 30] if name == "nougat-small" else [12, 12]
    pages = [NougatRecipe().prepare(random_page(seed)) for seed in range(len(lengths))]
    expected = [generate(reference, [page], n)[0] for page, n in zip(pages, lengths, strict=True)]
    assert len({tuple(tokens[:12]) for tokens in expected}) == len(pages), "the image must matter"
    assert len(set(expected[0])) > 5
    assert tokens_of(new_engine(reference, 2).run(map(Request, pages, lengths))) == expected


@pytest.mark.parametrize("slots", [1, 3, 8])
def test_batch_mates_and_used_slots_do_not_matter(tiny, slots):
    reference, pages, expected = tiny
    engine = new_engine(reference, slots)
    assert tokens_of(engine.run(map(Request, pages, LENGTHS))) == expected
    assert tokens_of(engine.run(map(Request, pages[::-1], LENGTHS[::-1]))) == expected[::-1]


def test_what_a_slot_held_before_is_never_read(tiny):
    reference, pages, expected = tiny
    engine = new_engine(reference, 3)
    stale = torch.nan if reference.device.type == "cpu" else 1e4
    with torch.inference_mode():
        for cache in (engine.model.text, engine.model.image):
            cache.keys.fill_(stale), cache.values.fill_(stale)
    assert tokens_of(engine.run(map(Request, pages, LENGTHS))) == expected


def test_the_static_step_gives_the_same_tokens(tiny, monkeypatch):
    reference, pages, expected = tiny
    monkeypatch.setattr("nougat_ray.models.nougat.new_cache", StaticCache)
    engine = new_engine(reference, 6, max_tokens=300)
    engine.stepper = StaticStepper(engine.model, engine.num_slots, engine.length)
    assert tokens_of(engine.run(map(Request, pages, LENGTHS))) == expected


@pytest.mark.parametrize("slots", [1, 7])
def test_drafts_save_steps_and_change_nothing(tiny, slots):
    reference, pages, expected = tiny
    drafts = [[7 if i % 17 == 16 else token for i, token in enumerate(row)] for row in expected]
    engine = new_engine(reference, slots)
    sequences = [engine.add(request) for request in map(Request, pages, LENGTHS, drafts)]
    steps = 0
    while not engine.scheduler.is_idle:
        engine.step()
        steps += 1
    assert [sequence.result.tokens for sequence in sequences] == expected
    assert steps < (sum(LENGTHS) if slots == 1 else max(LENGTHS)) * 0.7


def test_a_page_ends_at_the_end_token_and_never_writes_unknown(tiny):
    reference, pages, expected = tiny
    changed = tiny_nougat().to(reference.device)
    head = changed.decoder.lm_head.weight
    head[END_TOKEN], head[UNKNOWN_TOKEN] = 1.01 * head[expected[0][20]], 2 * head[expected[0][0]]
    [result] = new_engine(changed, 1).run([Request(pages[0], 100)])
    assert result.ending == "finished"
    assert [result.tokens] == generate(changed, pages[:1], 100)
    assert UNKNOWN_TOKEN not in result.tokens


def test_a_page_stops_at_the_models_last_position(tiny):
    reference, pages, _ = tiny
    [result] = new_engine(reference, 1, max_tokens=10**6).run([Request(pages[0])])
    assert result.ending == "truncated"
    assert len(result.tokens) == reference.config.decoder.max_position_embeddings - 1


def test_the_cache_stays_within_its_budget(tiny):
    model = Nougat(tiny[0])
    engine = Engine(model, memory=3_000_000, max_slots=1000)
    used = sum(cache.keys.nbytes + cache.values.nbytes for cache in (model.text, model.image))
    assert used <= 3_000_000 < used + used / engine.num_slots
    with pytest.raises(UsageError, match=r"engine\.memory"):
        Engine(model, memory=1000, max_slots=1)
