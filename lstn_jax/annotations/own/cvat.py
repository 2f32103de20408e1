"""CVAT's XML 1.1, for images and for video."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from lstn_jax.annotations.own.marks import (
    Marks,
    Shape,
    around,
    blamed,
    damaged,
    from_centre,
    from_corner,
    point,
    stated_size,
    whole_number,
)
from lstn_jax.annotations.own.suggestions import CONFIRMED
from lstn_jax.errors import InputError

# A few bytes of track can stand for any number of frames and shapes.
MOST_FRAMES = 1_000_000
MOST_FILLED_SHAPES = 5_000_000


def read_cvat(path: Path) -> list[Marks] | None:
    root = _parse(path)
    if root.tag != "annotations":
        return None
    for element in root:
        if element.tag not in ("version", "meta", "image", "track", "tag"):
            raise ValueError(f"line {_line(element)}: <{element.tag}> is not part of CVAT's format")
    classes = tuple(name.text or "" for name in root.iterfind("meta//label/name"))
    frames = [_read_image(path, image) for image in root.iterfind("image")]
    if root.find("track") is not None:
        frames += _read_tracks(path, root)
    for marks in frames:
        marks.classes = classes
    return frames


def _parse(path: Path) -> Element:
    """With expat itself, which knows each element's line and can refuse entities."""
    tree, parser = TreeBuilder(), expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        tree.start(tag, {**attributes, "line": str(parser.CurrentLineNumber)})

    def refuse(name: str, *_: object) -> None:
        raise InputError(
            f"{path}: line {parser.CurrentLineNumber}: declares the XML entity {name!r}. "
            "Entities are not expanded, and CVAT writes none. Export the labels again."
        )

    parser.StartElementHandler, parser.EndElementHandler = start, tree.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = tree.data, refuse
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        raise damaged(path, error) from error
    return tree.close()


def _line(element: Element) -> int:
    return int(element.attrib["line"])


def _read_image(path: Path, image: Element) -> Marks:
    with blamed(f"{path}: line {_line(image)}"):
        size_wh = stated_size(image.get("width"), image.get("height"))
        marks = Marks(path, _line(image), image=image.attrib["name"], size_wh=size_wh)
    for element in image:
        with blamed(f"{path}: line {_line(element)}"):
            if element.tag == "tag":
                marks.confirmed |= element.attrib["label"].casefold() == CONFIRMED
            else:
                marks.shapes += _shapes(element.attrib["label"], element)
    return marks


def _shapes(label: str, element: Element) -> list[Shape]:
    line = _line(element)

    def values(*names: str) -> list[str]:
        return [element.attrib[name] for name in names]

    match element.tag:
        case "box":
            return [around(label, (values("xtl", "ytl"), values("xbr", "ybr")), line)]
        case "ellipse":
            return [from_centre(label, values("cx", "cy", "rx", "ry"), line)]
        case "mask":
            return [from_corner(label, values("left", "top", "width", "height"), line)]
        case "points" | "polygon":
            pairs = [pair.split(",") for pair in element.attrib["points"].split(";")]
            if element.tag == "polygon":
                return [around(label, pairs, line)]
            return [point(label, x, y, line) for x, y in pairs]
        case kind:
            return [Shape(label, f"<{kind}>", 0, 0, 0, 0, line)]


def _read_tracks(path: Path, root: Element) -> list[Marks]:
    """Tracks number their frames as the video does, whatever the task's start and step."""
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError(f"{path}: holds the tracks of several tasks. Export each task by itself.")
    tracks = [_keyframes(path, track) for track in root.iterfind("track")]
    span = _span(root, [frame for keyframes in tracks for frame in keyframes])
    runs = [run for keyframes in tracks for run in _runs(keyframes, span)]
    filled = sum((len(frames) - 1) * len(shapes) for frames, shapes, _ in runs)
    if len(span) > MOST_FRAMES or filled > MOST_FILLED_SHAPES:
        raise InputError(
            f"{path}: has {len(span):,} frames and {filled:,} shapes between keyframes; the limits "
            f"are {MOST_FRAMES:,} and {MOST_FILLED_SHAPES:,}. Give the task a larger frame step."
        )

    size_wh = stated_size(
        *(root.findtext(f"meta//original_size/{side}") for side in ("width", "height"))
    )
    video = root.findtext("meta//source") or None
    # With a task made from a video, CVAT exports the frames as images under these names.
    from_video = root.findtext("meta//mode") != "annotation"
    marks = {}
    for frame in span:
        image = f"frame_{frame:06}" if from_video else None
        marks[frame] = Marks(
            path, image=image, frame=frame, video=video, video_is_a_hint=True, size_wh=size_wh
        )
    for frames, shapes, goals in runs:
        for frame in frames:
            share = (frame - frames.start) / (frames.stop - frames.start)
            moved = (_between(*pair, share) for pair in zip(shapes, goals, strict=True))
            marks[frame].shapes.extend(moved if share else shapes)
    return list(marks.values())


def _keyframes(path: Path, track: Element) -> dict[int, tuple[list[Shape], bool]]:
    """The shapes that a track lists at each frame, and whether they are outside the picture."""
    keyframes = {}
    for element in track:
        with blamed(f"{path}: line {_line(element)}"):
            frame = whole_number(element.attrib["frame"], "the frame")
            if frame in keyframes:
                raise ValueError(f"the track has frame {frame} twice")
            outside = whole_number(element.get("outside", 0), "`outside`") > 0
            keyframes[frame] = _shapes(track.attrib["label"], element), outside
    return dict(sorted(keyframes.items()))


def _span(root: Element, listed: list[int]) -> range:
    step = re.search(r"step\s*=\s*(\d+)", root.findtext("meta//frame_filter") or "")
    first = root.findtext("meta//start_frame") or min(listed, default=0)
    last = root.findtext("meta//stop_frame") or 0
    every = whole_number(step[1], "the step", least=1) if step else 1
    # Aligned on a listed frame: a job's `start_frame` need not lie on its task's steps.
    start = min([whole_number(first, "start_frame"), *listed])
    start += (min(listed, default=start) - start) % every
    if stray := [frame for frame in listed if (frame - start) % every]:
        raise ValueError(f"frame {stray[0]} is not on the task's step of {every}")
    return range(start, max([whole_number(last, "stop_frame"), *listed]) + 1, every)


def _runs(
    keyframes: dict[int, tuple[list[Shape], bool]], span: range
) -> Iterator[tuple[range, list[Shape], list[Shape]]]:
    """The frames from each keyframe up to the next, with the shapes at both ends."""
    for frame, following in itertools.pairwise([*keyframes, span.stop]):
        shapes, outside = keyframes[frame]
        if outside:
            continue
        goals = keyframes[following][0] if following in keyframes else shapes
        if len(goals) != len(shapes):
            goals = shapes
        # CVAT writes a lone shape as a track, and leaves its end out on the last frame but one.
        if len(keyframes) == 1 and frame + span.step == span[-1]:
            following = span[-1]
        yield range(frame, following, span.step), shapes, goals


def _between(start: Shape, goal: Shape, share: float) -> Shape:
    left, top, right, bottom = (
        first + (last - first) * share for first, last in zip(start[2:6], goal[2:6], strict=True)
    )
    return start._replace(left=left, top=top, right=right, bottom=bottom)
