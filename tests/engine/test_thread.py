import pytest

from benchmarks.shapes import random_tiles
from nougat_ray.engine.engine import Engine
from nougat_ray.engine.sequence import Request
from nougat_ray.engine.thread import EngineThread
from nougat_ray.models.nougat import Nougat
from tests.checkpoints import tiny_nougat

PAGE = random_tiles(0, (100, 136))


def new_engine():
    return Engine(Nougat(tiny_nougat()), memory=2**30, max_slots=2, stops_loops=False)


def test_short_pages_pass_through_while_a_long_one_decodes():
    thread = EngineThread()
    engine, other = thread.call(new_engine).result(), thread.call(new_engine).result()
    long = thread.decode(engine, Request(PAGE, 690))
    for each in (engine, other, engine):
        assert len(thread.decode(each, Request(PAGE, 5)).result().tokens) == 5
    assert not long.done()
    assert len(long.result().tokens) == 690


def test_a_broken_step_fails_every_page_and_hangs_none():
    thread = EngineThread()
    engine = thread.call(new_engine).result()
    engine.model.layers = None
    for _ in range(2):
        with pytest.raises(TypeError):
            thread.decode(engine, Request(PAGE, 5)).result(timeout=30)
