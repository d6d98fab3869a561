"""Small Nougat checkpoints with random weights."""

from benchmarks.shapes import random_nougat
from benchmarks.shapes import save_checkpoint as save_checkpoint


def tiny_nougat():
    """Its image is no multiple of the windows, so the encoder has to pad."""
    return random_nougat(
        swin={"image_size": [136, 100], "embed_dim": 16, "depths": [2, 2], "num_heads": [1, 2]},
        mbart={
            "vocab_size": 260,
            "d_model": 64,
            "decoder_ffn_dim": 128,
            "decoder_layers": 2,
            "decoder_attention_heads": 2,
            "max_position_embeddings": 700,
        },
    )
