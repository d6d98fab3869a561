import itertools

from nougat_ray.config import Config
from nougat_ray.pipeline.pools import size_pools
from nougat_ray.settings import load_config

GIB = 2**30


def pools(nodes, has_models=True, **settings):
    return size_pools(nodes, load_config(Config, settings), has_models, most_rasterizers=1000)


def test_two_cores_go_to_one_model_actor():
    found = pools([{"CPU": 2, "memory": 16 * GIB}])
    assert (found.device, found.model_actors, found.threads, found.rasterizers) == ("cpu", 1, 2, 1)


def test_each_gpu_gets_an_actor_and_the_other_cores_rasterize():
    found = pools([{"memory": GIB}, *[{"CPU": 16, "GPU": 2, "memory": 64 * GIB}] * 2])
    assert (found.device, found.model_actors, found.rasterizers) == ("cuda", 4, 24)


def test_a_cluster_with_no_workers_yet_gets_actors_that_wait():
    found = pools([{"memory": GIB}], engine={"device": "cuda"})
    assert (found.device, found.model_actors, found.rasterizers) == ("cuda", 1, 1)
    assert found.rasterizer_cpus > 0, "or it would land on the head"


def test_memory_limits_the_model_actors():
    assert pools([{"CPU": 32, "memory": 128 * GIB}]).model_actors == 4
    assert pools([{"CPU": 32, "memory": 8 * GIB}]).model_actors == 1


def test_both_pools_always_fit():
    cases = itertools.product([1, 2, 3, 8, 20, 96], [0, 1, 8], [1, 3], [True, False], [None, 1, 5])
    for cpus, gpus, count, has_models, actors in cases:
        nodes = [{"CPU": cpus, "GPU": gpus, "memory": 4 * cpus * GIB}] * count
        found = pools(nodes, has_models, pipeline={"model_actors": actors})
        free = [cpus] * count
        for need in [found.model_cpus] * found.model_actors + [
            found.rasterizer_cpus
        ] * found.rasterizers:
            free[free.index(max(free))] -= need
        assert min(free) >= 0, (nodes, found)
