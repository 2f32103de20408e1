"""From a folder's files to clips: pictures, classes, boxes and checks."""

import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from lstn_jax.annotations.own.folder import read_own
from lstn_jax.errors import InputError
from lstn_jax.labelling.region import ZonesRegion
from lstn_jax.video.images import read_image
from tests.own_data.examples import (
    HEADS,
    WRITERS,
    frames_in,
    heads_in,
    labelme_file,
    write_files,
    write_image,
    write_scene,
    write_video,
)


def _table(heads_xy, frames=5):
    rows = (f"{order % frames},{x},{y}\n" for order, (x, y) in enumerate(heads_xy))
    return "frame,x,y\n" + "".join(rows)


def _boxes(folder, *boxes):
    shapes = [(label, "rectangle", [[10, 10], [20, bottom]]) for label, bottom in boxes]
    return write_scene(folder, {"a.json": labelme_file("a.png", shapes)})


def test_videos_of_different_sizes_and_stills_share_a_folder(tmp_path):
    write_video(tmp_path / "hall.mp4", 5)
    write_video(tmp_path / "door.mp4", 5, (96, 128))
    write_video(tmp_path / "unlabelled.mp4", 1)
    files = {"hall.csv": "frame,x,y\n3,60,9", "door.csv": "frame,x,y\n1,9,120", "a.csv": "x,y\n4,5"}
    assert heads_in(write_scene(tmp_path, {**files, "totals.csv": "frame,count\n0,3"})) == {
        "a.png": {0: [(4, 5)]},
        "door.mp4": {1: [(9, 120)]},
        "hall.mp4": {3: [(60, 9)]},
    }


@pytest.mark.parametrize("name", ["cvat", "via1", "coco"])
def test_an_image_that_a_tool_only_lists_is_not_taken_as_empty(tmp_path, name):
    write_scene(tmp_path, WRITERS[name]({"a.png": [(5, 6)], "b.png": [], "gone.png": []}))
    assert frames_in(tmp_path) == [[(5, 6)]]
    assert frames_in(tmp_path, unmarked_is_empty=True) == [[(5, 6)], []]


def test_labels_whose_video_is_missing_do_not_borrow_another(tmp_path):
    write_video(tmp_path / "hall.mp4", 5)
    write_files(tmp_path, {"hall.csv": "frame,x,y\n0,5,6", "door.csv": "frame,x,y\n1,5,6"})
    with pytest.raises(InputError, match=r"Put door\.mp4 beside it"):
        read_own(tmp_path)


def test_labels_that_could_be_for_either_video_are_refused(tmp_path):
    write_video(tmp_path / "hall.mp4", 1)
    write_video(tmp_path / "door.mp4", 1)
    write_files(tmp_path, {"labels.csv": "frame,x,y\n0,5,6"})
    with pytest.raises(InputError, match=r"could mean .*door\.mp4 or .*hall\.mp4"):
        read_own(tmp_path)


def test_two_exports_count_once_if_they_agree_and_are_refused_if_not(tmp_path):
    write_scene(tmp_path, {**WRITERS["csv"](HEADS), **WRITERS["coco"](HEADS)})
    assert frames_in(tmp_path) == list(HEADS.values())
    write_files(tmp_path, WRITERS["csv"]({"b.png": [(5, 6)]}))
    with pytest.raises(InputError, match=r"b\.png is labelled twice"):
        read_own(tmp_path)
    assert frames_in(tmp_path, labels="*.csv") == [[(5, 6)]]


def test_a_missing_or_unlabelled_folder_says_what_to_put_there(tmp_path):
    for folder in (tmp_path / "missing", tmp_path):
        with pytest.raises(InputError, match="frame,x,y"):
            read_own(folder)


def test_several_classes_with_no_obvious_person_are_asked_about(tmp_path):
    _boxes(tmp_path, ("car", 20), ("Visitor", 22))
    with pytest.raises(InputError, match=r"'car' \(1\), 'Visitor' \(1\).*person_class=NAME"):
        read_own(tmp_path)
    with pytest.raises(InputError, match="has no class 'visitors'"):
        read_own(tmp_path, person_class="visitors")
    assert frames_in(tmp_path, person_class="visitor") == [[(15, 16)]]


@pytest.mark.parametrize(
    ("boxes", "options", "y"),
    [
        ([("head", 40)], {}, 25),
        ([("person", 20)], {}, 11),
        ([("person", 20)], {"boxes": "heads"}, 15),
        ([("thing", 22)], {}, 16),
        ([("thing", 40)], {}, 13),
        ([("person", 40), ("head", 20), ("car", 30)], {}, 15),
    ],
)
def test_a_head_box_gives_its_centre_and_a_body_box_its_top(tmp_path, boxes, options, y):
    assert frames_in(_boxes(tmp_path, *boxes), **options) == [[(15, y)]]


def test_bodies_with_no_head_box_are_not_dropped_in_silence(tmp_path):
    with pytest.raises(InputError, match="may mark the same people"):
        read_own(_boxes(tmp_path, ("person", 40), ("person", 44), ("head", 20)))


SPREAD_XY = np.random.default_rng(0).uniform(0, (64, 48), (60, 2)).round(1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (_table(SPREAD_XY[:, ::-1]), "x and y swapped"),
        (_table(SPREAD_XY / (64, 48)), "looks like a fraction"),
        (_table(SPREAD_XY * 2), "size that was labelled"),
        (_table(SPREAD_XY / 2), "labelled at a smaller size"),
        (_table(SPREAD_XY, frames=6), "line 7: frame 5 is past the end"),
        ("frame,x,y,width,height\n0,5,6,128,96", "was labelled at 128x96"),
    ],
    ids=["swapped", "fractions", "larger", "smaller", "past_the_end", "stated_size"],
)
def test_labels_that_do_not_fit_their_video_are_caught(tmp_path, text, message):
    write_video(tmp_path / "clip.mp4", 5)
    write_files(tmp_path, {"clip.csv": _table([*SPREAD_XY, (-3, 50)])})
    assert sum(map(len, frames_in(tmp_path))) == 61
    write_files(tmp_path, {"clip.csv": text})
    with pytest.raises(InputError, match=message):
        read_own(tmp_path)


def test_a_stray_point_in_shanghaitech_s_layout_still_counts(tmp_path):
    write_scene(tmp_path, WRITERS["shanghaitech"]({"a.png": [(5, 6), (7, 8), (-30, 9)]}))
    assert frames_in(tmp_path) == [[(5, 6), (7, 8), (0, 9)]]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_turned_photo_is_measured_as_displayed(tmp_path, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    write_image(tmp_path / f"a.{suffix}", exif=exif)
    height, width, _ = read_image(tmp_path / f"a.{suffix}").shape
    write_files(tmp_path, {"a.txt": "0 0.5 0.5 0.1 0.05"})
    assert frames_in(tmp_path) == [[(width / 2, height / 2)]] == [[(24, 32)]]


def test_the_region_scales_to_the_frames_and_drops_the_heads_outside(tmp_path):
    left = {"name": "left", "polygon": [[0, 0], [80, 0], [80, 96], [0, 96]], "sources": "a*"}
    roi = json.dumps({"size": [128, 96], "zones": [left]})
    write_scene(tmp_path, {**WRITERS["csv"](HEADS), "roi.json": roi})
    first, second = read_own(tmp_path, region=ZonesRegion(tmp_path / "roi.json"))["train"]
    assert first.heads_xy[0].tolist() == [[10, 12]]
    assert first.roi[:, :40].all()
    assert not first.roi[:, 41:].any()
    assert second.roi is None


def test_a_region_file_that_would_not_be_read_is_refused(tmp_path):
    write_scene(tmp_path, {**WRITERS["csv"](HEADS), "east/roi.json": "{}"})
    with pytest.raises(InputError, match="would not be read"):
        read_own(tmp_path)
