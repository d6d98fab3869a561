# A long job on several machines. Add engine.device=cuda if they have GPUs.
pipeline:
  # Fewer and larger files on S3. Losing the head costs at most this much finished work.
  commit_seconds: 30
