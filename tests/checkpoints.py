"""Small Nougat checkpoints with random weights."""

import tokenizers
import transformers

from benchmarks.shapes import random_nougat

SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]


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


def save_checkpoint(model, folder):
    vocabulary = [*SPECIAL_TOKENS, *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = transformers.NougatTokenizer(
        vocab={token: i for i, token in enumerate(vocabulary)}, merges=[]
    )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
