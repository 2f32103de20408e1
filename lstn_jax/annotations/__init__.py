"""Label files to clips, one file for each format. Imports neither JAX nor TFDS."""
