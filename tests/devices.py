import torch

torch.backends.cudnn.allow_tf32 = False  # float32 is to mean float32 on both sides.

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
