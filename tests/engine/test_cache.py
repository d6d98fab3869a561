import pytest
import torch
from torch.nn import functional

from nougat_ray.engine.cache import CacheShape
from nougat_ray.engine.cuda_cache import CudaCache
from nougat_ray.engine.hardware import new_cache
from tests.devices import DEVICES, use_gpu_cache_on_cpu


@pytest.mark.parametrize("device", [*DEVICES, "gpu-on-cpu"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(
    ("heads", "kv_heads", "head_dim", "width"), [(4, 4, 64, 1), (9, 3, 64, 8), (2, 2, 24, 4)]
)
def test_each_row_sees_its_slot_up_to_its_position(
    device, dtype, heads, kv_heads, head_dim, width, monkeypatch
):
    if device == "gpu-on-cpu":
        use_gpu_cache_on_cpu(monkeypatch)
        device = "cpu"
    torch.manual_seed(0)
    like = torch.zeros(1, dtype=dtype, device=device)
    cache = new_cache(CacheShape(2, heads, kv_heads, head_dim), 5, 400, like)
    cache.keys.fill_(torch.nan), cache.values.fill_(torch.nan)
    slots, starts = torch.tensor([4, 0, 2], device=device), [0, 126, 300]
    keys, values = torch.randn(2, 3, 400, kv_heads, head_dim).to(like)
    for page, start in enumerate(starts[1:], 1):
        cache.fill(1, slots[page, None], keys[page, None, :start], values[page, None, :start])

    positions = torch.tensor(starts, device=device)[:, None] + torch.arange(width, device=device)
    new = torch.arange(3, device=device)[:, None], positions
    queries = torch.randn(3 * width, 2 * heads, head_dim).to(like)[:, :heads] * 0.2
    cache.select(slots, positions)
    cache.append(1, keys[new].flatten(0, 1), values[new].flatten(0, 1))
    mixed = cache.attend(1, queries)

    is_seen = torch.arange(400, device=device) <= positions[:, None, :, None]
    parts = (x.float().transpose(1, 2) for x in (queries.unflatten(0, (3, -1)), keys, values))
    expected = functional.scaled_dot_product_attention(*parts, is_seen, scale=1.0, enable_gqa=True)
    tolerance = 1e-5 if dtype == torch.float32 else 0.04
    assert (mixed - expected.transpose(1, 2).reshape(3 * width, -1)).abs().max() < tolerance


def test_torch_takes_the_gpus_call_at_real_sizes():
    with torch.device("meta"):
        like = torch.zeros(1, dtype=torch.bfloat16)
        cache = CudaCache(CacheShape(30, 9, 3, 64), 257, 8192, like)
        cache.select(torch.arange(256), torch.zeros(256, 4, dtype=torch.long))
        cache.append(0, *like.new_zeros(2, 1024, 3, 64))
        assert cache.attend(0, like.new_zeros(1024, 9, 64)).shape == (1024, 9 * 64)
