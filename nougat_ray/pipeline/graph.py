"""The streaming Ray Data graph: work in, page results out."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray
from ray.data import ActorPoolStrategy, DataContext

from nougat_ray.config import Config
from nougat_ray.errors import RunError
from nougat_ray.pipeline.actors import FATAL, ModelActor, Rasterizer, from_rows, to_rows
from nougat_ray.pipeline.pools import size_pools
from nougat_ray.readers.catalog import TEXT_LAYER, Rung
from nougat_ray.records import Document, PageResult, Work

# A block leaves a rasterizer when it is this full, so the first pages of a book do not wait.
BLOCK_BYTES = 2**20
MOST_INPUT_BLOCKS = 10_000
PAGES_PER_BATCH, TEXT_PAGES_PER_BATCH = 2, 64

WORKER_ENVIRONMENT = {
    # OpenMP's threads spin for long, which halves a model's speed when a rasterizer needs a core.
    "GOMP_SPINCOUNT": "1500",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
}


def read_pages(
    plan: Sequence[Work], ladder: Sequence[Rung], config: Config, tally: Any
) -> Iterator[PageResult | Document]:
    has_models = any(rung.checkpoint for rung in ladder)
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    pools = size_pools(nodes, config, has_models, len(plan))
    is_quick = [rung.name for rung in ladder] == [TEXT_LAYER]
    calls = 2 if is_quick else pools.slots
    is_gpu = pools.device == "cuda"
    per_block = -(-len(plan) // MOST_INPUT_BLOCKS)
    blocks = [to_rows(plan[i : i + per_block]) for i in range(0, len(plan), per_block)]
    environment = {"env_vars": WORKER_ENVIRONMENT}

    with _data_context():
        pages = ray.data.from_arrow(blocks).map_batches(
            Rasterizer,
            fn_constructor_args=(ladder, config, pools, tally),
            batch_size=1,
            batch_format="pyarrow",
            compute=ActorPoolStrategy(size=pools.rasterizers),
            num_cpus=pools.rasterizer_cpus,
            runtime_env=environment,
        )
        results = pages.map_batches(
            ModelActor,
            fn_constructor_args=(ladder, config, pools),
            batch_size=TEXT_PAGES_PER_BATCH if is_quick else PAGES_PER_BATCH,
            batch_format="pyarrow",
            # A call lasts as long as its slowest page, so each slot may need a call of its own.
            compute=ActorPoolStrategy(
                size=pools.model_actors,
                max_concurrent_calls_per_actor=calls,
                max_tasks_in_flight_per_actor=calls + 2,
            ),
            num_cpus=pools.model_cpus,
            num_gpus=int(is_gpu),
            runtime_env=environment,
        )
        try:
            for rows in results.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            ):
                for record in from_rows(rows):
                    if isinstance(record, FATAL):
                        raise record
                    yield record
        except ray.exceptions.RayError as error:
            raise RunError(f"Ray could not finish the run: {error}") from error


@contextmanager
def _data_context() -> Iterator[None]:
    """Our settings, without changing those of a program that uses Ray Data itself."""
    context = DataContext.get_current().copy()
    context.target_max_block_size = BLOCK_BYTES
    context.enable_progress_bars = False
    context.print_on_execution_start = False
    logger = logging.getLogger("ray.data")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with DataContext.current(context):
            yield
    finally:
        logger.setLevel(level)
