import torch
from torch.nn.functional import scaled_dot_product_attention

from nougat_ray.engine import cuda_cache, hardware

torch.backends.cudnn.allow_tf32 = False  # float32 is to mean float32 on both sides.

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def use_gpu_cache_on_cpu(monkeypatch):
    """The GPU's cache, with its kernel spelled out as mem_eff_attention/kernel_forward.h has it."""

    def kernel(queries, keys, values, **options):
        starts, parts = options["cu_seqlens_q"].tolist(), []
        assert len(starts) == len(options["cu_seqlens_k"]) == len(options["seqlen_k"]) + 1
        for index, length in enumerate(options["seqlen_k"].tolist()):
            query = queries[0, starts[index] : starts[index + 1]]
            key, value = (
                x[0].narrow(0, options["cu_seqlens_k"][index], length) for x in (keys, values)
            )
            is_seen = torch.ones(len(query), length, dtype=torch.bool)
            if options["custom_mask_type"]:
                is_seen = is_seen.tril(length - len(query))
            by_head = (x.transpose(0, 1) for x in (query, key, value))
            mixed = scaled_dot_product_attention(*by_head, is_seen, scale=options["scale"])
            parts.append(mixed.transpose(0, 1))
        return [torch.cat(parts)[None]]

    monkeypatch.setattr(cuda_cache, "_ragged_attention", kernel)
    monkeypatch.setattr(hardware, "CpuCache", cuda_cache.CudaCache)
