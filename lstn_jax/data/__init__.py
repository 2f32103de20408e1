"""Clips to TFDS frame pairs, and frame pairs to training batches."""
