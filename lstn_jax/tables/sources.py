"""Where a grid's datasets are."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from absl import logging

from lstn_jax.data.registry import clips_for
from lstn_jax.errors import InputError
from lstn_jax.tables.grid import Run


def find_data(
    runs: Sequence[Run], above: Path, given: Mapping[str, Path], *, optional: bool
) -> dict[str, Path]:
    """Each dataset's folder by name. If `optional`, one that is not there is left out."""
    found = {}
    for name, dataset in {run.config.dataset.name: run.config.dataset for run in runs}.items():
        folder = given.get(name) or _own_folder(above, name) or above
        try:
            splits = clips_for(dataset, folder)
        except InputError as error:
            if not optional or name in given or folder != above:
                raise
            logging.info("Leaving out %s. %s", name, error)
            continue
        if "test" not in splits and any(
            run.score_test for run in runs if run.config.dataset.name == name
        ):
            raise InputError(f"{folder}: {name} has no test split. Add one, or use --skip_test.")
        found[name] = folder
    return found


def _own_folder(above: Path, name: str) -> Path | None:
    """Such as `FDST` or `mall_dataset`. Searching all of `above` can meet another's files."""
    if (above / name).is_dir():
        return above / name
    named = [path for path in above.glob("*/") if path.name.lower().startswith(name)]
    return named[0] if len(named) == 1 else None
