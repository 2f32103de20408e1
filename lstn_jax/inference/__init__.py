"""Counting with a trained model. Imports neither TFDS nor Grain."""
