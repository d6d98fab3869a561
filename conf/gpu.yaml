# One machine with a GPU: nougat-ray convert INPUT -o OUTPUT --config conf/gpu.yaml
engine:
  device: cuda  # Never go on at a CPU's pace because the GPU was not found.
