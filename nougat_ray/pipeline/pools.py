"""How many actors of each kind a cluster gets, and what each reserves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nougat_ray.config import SLOTS, Config

MOST_THREADS = 8  # A decode step is too short to share between more cores.
CPU_ACTOR_BYTES = 6 * 2**30
# Enough to keep an actor off a head with no CPUs. Only one pool reserves real cores: if both did,
# two jobs on one cluster could each hold what the other waits for.
TOKEN_CPUS = 0.001


@dataclass(frozen=True, slots=True)
class Pools:
    device: str
    model_actors: int
    threads: int
    slots: int
    model_cpus: float
    rasterizers: int
    rasterizer_cpus: float

    @property
    def actors(self) -> int:
        return self.model_actors + self.rasterizers


def size_pools(
    nodes: Sequence[Mapping[str, float]], config: Config, has_models: bool, most_rasterizers: int
) -> Pools:
    """`nodes` holds each node's Ray resources. Reservations always leave room for both pools."""
    workers = [node for node in nodes if node.get("CPU", 0) >= 1] or [{"CPU": 1}]
    cpus = int(sum(node["CPU"] for node in workers))
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    device = config.engine.device
    if device == "auto" or not has_models:
        device = "cuda" if gpus and has_models else "cpu"

    threads = 1
    if device == "cuda":
        # With no GPU yet, the one actor that waits is what has an autoscaler add a node.
        model_actors = max(1, min(config.pipeline.model_actors or gpus, gpus))
        rasterizers = max(1, cpus - 2 * model_actors)
    elif has_models:
        threads = min(_threads(node) for node in workers)
        if wanted := config.pipeline.model_actors:
            per_node = -(-wanted // len(workers))
            threads = max(1, min(int(node["CPU"]) for node in workers) // per_node)
        rasterizers = model_actors = wanted or sum(_fitting(node, threads) for node in workers)
    else:
        model_actors, rasterizers = config.pipeline.model_actors or -(-cpus // 8), cpus
        threads = max(
            1, min(int(node["CPU"]) for node in workers) // -(-model_actors // len(workers))
        )
    rasterizers = min(config.pipeline.rasterizers or rasterizers, most_rasterizers)

    slots = config.engine.slots or SLOTS[device]
    if device == "cuda":
        # A GPU's actor reserves no core: rasterizers start first, and may take all on its node.
        share = 1.0 if rasterizers <= cpus else TOKEN_CPUS
        return Pools(device, model_actors, threads, slots, 0, rasterizers, share)
    # A model actor reserves most of its cores, which spreads the pool over the nodes.
    model_cpus = threads - 1 or min(0.5, cpus / 2 / model_actors)
    return Pools(device, model_actors, threads, slots, model_cpus, rasterizers, TOKEN_CPUS)


def _threads(node: Mapping[str, float]) -> int:
    cores = int(node["CPU"])
    return cores // min(-(-cores // MOST_THREADS), _fitting(node, 1))


def _fitting(node: Mapping[str, float], threads: int) -> int:
    return max(1, int(min(node["CPU"] // threads, node.get("memory", 0) // CPU_ACTOR_BYTES)))
