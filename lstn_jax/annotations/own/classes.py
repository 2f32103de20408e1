"""Which of a folder's classes are people."""

import collections
from collections.abc import Sequence
from pathlib import Path

from absl import logging

from lstn_jax.annotations.own.marks import UNNAMED, Marks
from lstn_jax.errors import InputError

HEADS = frozenset({"head", "heads", "face", "faces"})
BODIES = frozenset(
    {"person", "persons", "people", "pedestrian", "pedestrians", "human", "humans", "body"}
    | {"man", "woman", "adult", "child"}
)
OPTION = "--config.dataset.options.person_class"


def names_people(label: str) -> bool:
    return plain(label) in HEADS or plain(label) in BODIES


def plain(label: str) -> str:
    return label.strip().casefold()


def person_labels(folder: Path, frames: Sequence[Marks], person_class: str) -> set[str]:
    """The labels to count, as the files spell them. `person_class` may list several."""
    used = collections.Counter(shape.label for marks in frames for shape in marks.shapes)
    declared = {name for names in {tuple(marks.classes) for marks in frames} for name in names}
    known = {plain(label) for label in (*used, *declared)}
    if person_class:
        chosen = {plain(name) for name in person_class.split(",")}
        if unknown := chosen - known:
            raise InputError(
                f"{folder}: has no class {min(unknown)!r}. Its classes are {_listed(used)}. "
                f"Name one of them with {OPTION}=NAME."
            )
    elif obvious := set(filter(names_people, known)):
        chosen = obvious | {UNNAMED}
    elif len(chosen := set(map(plain, used))) > 1:
        raise InputError(
            f"{folder}: has the classes {_listed(used)}, and none is plainly people. "
            f"Say which to count with {OPTION}=NAME, or NAME,NAME."
        )
    counted = {label: count for label, count in used.items() if plain(label) in chosen}
    others = {label: count for label, count in used.items() if label not in counted}
    if others:
        logging.warning("Not counted: %s. To count one, list it in %s.", _listed(others), OPTION)
    if others or not all(names_people(label) or label == UNNAMED for label in counted):
        logging.info("Counted as people: %s.", _listed(counted))
    return set(counted)


def _listed(counts: dict[str, int]) -> str:
    commonest = collections.Counter(counts).most_common(25)
    listing = ", ".join(f"{label!r:.40} ({count})" for label, count in commonest)
    return (listing or "none") + (", ..." if len(counts) > len(commonest) else "")
