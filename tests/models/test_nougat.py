import pytest
import torch

from benchmarks.baseline import generate
from benchmarks.shapes import random_nougat, random_tiles
from nougat_ray.engine.engine import Engine
from nougat_ray.engine.sequence import Request
from nougat_ray.engine.static_stepper import StaticStepper
from nougat_ray.errors import UsageError
from nougat_ray.models.nougat import END_TOKEN, UNKNOWN_TOKEN, Nougat
from tests.checkpoints import tiny_nougat
from tests.devices import DEVICES, use_gpu_cache_on_cpu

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
    pages = [random_tiles(i, (width, height)) for i in range(len(LENGTHS))]
    expected = [generate(reference, [page], n)[0] for page, n in zip(pages, LENGTHS, strict=True)]
    return reference, pages, expected


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["nougat-small", "nougat-base"])
def test_real_shapes_give_transformers_tokens(name, device):
    reference = random_nougat(name).to(device)
    lengths = [40, 12, 30] if name == "nougat-small" else [12, 12]
    pages = [random_tiles(seed) for seed in range(len(lengths))]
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
    with torch.inference_mode():
        for cache in engine.model.caches:
            cache.keys.fill_(torch.nan), cache.values.fill_(torch.nan)
    assert tokens_of(engine.run(map(Request, pages, LENGTHS))) == expected


def count_steps(reference, pages, slots, texts, **options):
    engine = new_engine(reference, slots, **options)
    sequences = [engine.add(request) for request in map(Request, pages, LENGTHS, texts)]
    steps = 0
    while not engine.scheduler.is_idle:
        engine.step()
        steps += 1
    return steps, [sequence.result.tokens for sequence in sequences]


@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize("slots", [1, 6])
def test_drafts_save_steps_and_change_nothing(tiny, slots, is_static, monkeypatch):
    reference, pages, expected = tiny
    if is_static and reference.device.type == "cpu":
        use_gpu_cache_on_cpu(monkeypatch)
    stepper = StaticStepper if is_static else None
    texts = [[7 if i % 17 == 16 else token for i, token in enumerate(row)] for row in expected]
    plain, tokens = count_steps(reference, pages, slots, texts, stepper=stepper, drafts=False)
    assert tokens == expected
    drafted, tokens = count_steps(reference, pages, slots, texts, stepper=stepper)
    assert tokens == expected and drafted < 0.7 * plain
    assert count_steps(reference, pages, slots, texts[::-1], stepper=stepper)[1] == expected


@pytest.mark.parametrize("limit", range(124, 130))
def test_a_draft_may_run_past_the_end_of_its_slot(tiny, limit, monkeypatch):
    reference, pages, expected = tiny
    if reference.device.type == "cpu":
        use_gpu_cache_on_cpu(monkeypatch)
    engine = new_engine(reference, 2, max_tokens=limit, stepper=StaticStepper)
    results = engine.run(Request(pages[i], draft=expected[i]) for i in (0, 2))
    assert tokens_of(results) == [expected[0][:limit], expected[2][:limit]]


def test_the_guard_sees_the_same_logits_with_drafts(tiny):
    reference, pages, expected = tiny
    logits = []
    for drafts in (False, True):
        engine = new_engine(reference, 1, drafts=drafts)
        sequence = engine.add(Request(pages[0], LENGTHS[0], expected[0]))
        engine.run([])
        logits.append(sequence.logits)
    assert logits[1] == pytest.approx(logits[0], abs=1e-3)


def test_running_out_of_memory_lowers_the_batch_and_loses_nothing(tiny):
    reference, pages, expected = tiny

    class Cramped(Nougat):
        """Its cache never fits with eight slots. After two pages, encoding needs room too."""

        encoded = 0

        def allocate(self, num_slots, length):
            if num_slots >= 8:
                raise torch.OutOfMemoryError
            super().allocate(num_slots, length)

        def prefill(self, slots, pages):
            if len(pages) > 2 or (self.encoded >= 2 and engine.num_slots > 2):
                raise torch.OutOfMemoryError
            self.encoded += len(pages)
            return super().prefill(slots, pages)

    engine = Engine(Cramped(reference), memory=2**30, max_slots=8, stops_loops=False)
    engine.prefill_batch = 4
    assert tokens_of(engine.run(map(Request, pages, LENGTHS))) == expected
    assert engine.num_slots == 2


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
    used = sum(cache.keys.nbytes + cache.values.nbytes for cache in model.caches)
    assert used <= 3_000_000 < used + model.slot_bytes(engine.length)
    with pytest.raises(UsageError, match=r"engine\.memory"):
        Engine(model, memory=1000, max_slots=1)
