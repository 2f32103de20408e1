"""A grid of runs, and the paper's tables from it."""
