"""The errors that reach users as a few lines, with no traceback."""


class InputError(Exception):
    """A mistake that the user can fix. The message names the file, the value and the fix."""


class TrainingFailed(InputError):
    """A run diverged or collapsed, and needs other settings."""
