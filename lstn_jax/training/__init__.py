"""The one trainer: step, loop, checkpoints and the two stages."""
