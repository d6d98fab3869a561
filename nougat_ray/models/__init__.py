"""The model families: transformers' weights in, the engine's prefill and decode step out."""
