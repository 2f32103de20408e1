"""Every format gives the points that were written, and damage gives our own error."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lstn_jax.annotations.mall import read_mall
from lstn_jax.annotations.own.folder import read_own
from lstn_jax.annotations.own.formats import read_labels
from lstn_jax.errors import InputError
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

TEXT_FORMATS = [name for name in WRITERS if name not in ("mall", "shanghaitech")]
JSON_FORMATS = ["via1", "via2_project", "labelme", "coco"]


def examples(count):
    quiet = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=quiet,
    )


POINTS = st.lists(st.tuples(st.integers(3, 60), st.integers(4, 44)), min_size=1, max_size=5)


@pytest.mark.parametrize("name", WRITERS)
@examples(8)
@given(first=POINTS, second=POINTS)
def test_every_format_gives_the_points_that_were_written(tmp_path, name, first, second):
    heads = {"a.png": first, "b.png": second}
    assert frames_in(write_scene(tmp_path, WRITERS[name](heads))) == list(heads.values())


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, name):
    files = {
        path: "\ufeff" + text.replace("\r", "").replace("\n", "\r\n")
        for path, text in WRITERS[name](HEADS).items()
    }
    assert frames_in(write_scene(tmp_path, files)) == list(HEADS.values())


@pytest.mark.parametrize("name", TEXT_FORMATS)
@examples(40)
@given(
    where=st.floats(0, 1), junk=st.sampled_from([b"", *(bytes([c]) for c in b'x9-,"<{ \n\0\xff')])
)
def test_one_wrong_byte_is_refused_or_reported_or_loses_no_point(
    tmp_path, caplog, name, where, junk
):
    files = WRITERS[name](HEADS)
    path = next(iter(files))
    content = files[path].encode()
    at = round(where * (len(content) - 1))
    write_scene(tmp_path, {**files, path: content[:at] + junk + content[at + 1 :]})
    caplog.clear()
    with contextlib.suppress(InputError):
        points = sum(map(len, frames_in(tmp_path)))
        assert points == 3 or "No known labels" in caplog.text or "Not counted" in caplog.text


@pytest.mark.parametrize("name", [*JSON_FORMATS, "cvat", "mall", "shanghaitech"])
@examples(10)
@given(share=st.floats(0, 0.99))
def test_a_file_that_is_cut_off_is_refused(tmp_path, name, share):
    path, content = next(iter(WRITERS[name](HEADS).items()))
    write_scene(tmp_path, {path: content[: int(share * len(content))]})
    with pytest.raises(InputError):
        read_own(tmp_path)


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


@pytest.mark.parametrize("name", JSON_FORMATS)
@examples(40)
@given(
    order=st.integers(0, 99),
    junk=st.sampled_from([None, True, "", "a\0", -1, 1e300, float("nan"), [[]], {"a": 1}]),
)
def test_a_json_value_of_the_wrong_kind_is_refused_or_loses_no_point(
    tmp_path, caplog, name, order, junk
):
    files = WRITERS[name](HEADS)
    path = next(iter(files))
    document = json.loads(files[path])
    places = list(_places(document))
    parent, key = places[order % len(places)]
    parent[key] = junk
    write_scene(tmp_path, {**files, path: json.dumps(document)})
    caplog.clear()
    with contextlib.suppress(InputError):
        assert sum(map(len, frames_in(tmp_path))) == 3 or "Not counted" in caplog.text


def test_a_json_key_that_is_there_twice_is_refused(tmp_path):
    text = WRITERS["via1"](HEADS)["via.json"].replace('"1":', '"0":')
    with pytest.raises(InputError, match="'0' is there twice"):
        read_own(write_scene(tmp_path, {"via.json": text}))


@pytest.mark.parametrize("entity", ['"head"', 'SYSTEM "name.txt"'])
def test_xml_entities_are_not_expanded(tmp_path, entity):
    text = WRITERS["cvat"](HEADS)["annotations.xml"].replace("1.1<", "&e;<")
    text = text.replace("<annotations>", f"<!DOCTYPE a [<!ENTITY e {entity}>]><annotations>")
    with pytest.raises(InputError, match="line 2: declares the XML entity 'e'"):
        read_own(write_scene(tmp_path, {"annotations.xml": text}))


def _tracks(folder, *tracks, start=0, stop=19, step=1):
    write_video(folder / "renamed.mp4", 20)
    text = f"""<annotations><meta><task><mode>interpolation</mode><start_frame>{start}</start_frame>
        <stop_frame>{stop}</stop_frame><frame_filter>step={step}</frame_filter></task>
        <source>upload.mp4</source></meta>"""
    for track in tracks:
        shapes = (f'<points frame="{f}" outside="{out}" points="{x},9"/>' for f, x, out in track)
        text += f'<track label="head">{"".join(shapes)}</track>'
    write_files(folder, {"annotations.xml": text + "</annotations>"})


def _across(folder, **options):
    frames = heads_in(folder, **options)["renamed.mp4"]
    return {frame: [x for x, _ in heads] for frame, heads in frames.items()}


def test_tracks_are_interpolated_on_the_step_until_outside_or_the_end(tmp_path):
    leaves, stays = [(4, 10, 0), (10, 22, 1)], [(13, 40, 0)]
    _tracks(tmp_path, leaves, stays, start=4, step=3)
    expected = {4: [10], 7: [16], 13: [40], 16: [40], 19: [40]}
    assert _across(tmp_path) == expected
    assert _across(tmp_path, unmarked_is_empty=True) == {**expected, 10: []}


def test_lone_shapes_in_a_video_label_only_their_own_frames(tmp_path):
    _tracks(tmp_path, [(5, 10, 0), (6, 10, 1)], [(18, 30, 0)])
    assert _across(tmp_path) == {5: [10], 18: [30]}


def test_a_track_past_the_limit_is_refused(tmp_path):
    _tracks(tmp_path, [(0, 10, 0)], stop=999_999_999)
    with pytest.raises(InputError, match="the limits are"):
        read_own(tmp_path)


def test_cvat_s_names_for_video_frames_find_the_video(tmp_path):
    write_video(tmp_path / "clip.mp4", 20)
    write_files(tmp_path, WRITERS["coco"]({"frame_000007.PNG": [(5, 6)]}))
    assert heads_in(tmp_path) == {"clip.mp4": {7: [(5, 6)]}}


def test_mot_finds_images_by_number_and_leaves_out_cars_and_ignored_boxes(tmp_path):
    for number in (1, 4, 7):
        write_image(tmp_path / f"img1/{number:06}.jpg")
    rows = ["4,1,8,9,4,10,1,1,1", "4,2,8,9,4,10,1,3,1", "4,3,8,9,4,10,0,1,1", "7,1,8,-8,4,20,1,1,1"]
    write_files(tmp_path, {"gt/gt.txt": "\n".join(rows)})
    assert heads_in(tmp_path) == {"img1": {1: [(10, 10)], 2: [(10, 0)]}}


def test_yolo_takes_its_names_from_yaml_and_its_image_from_the_same_split(tmp_path):
    write_image(tmp_path / "images/train/a.jpg")
    write_image(tmp_path / "images/val/a.jpg", (128, 96))
    rows = "0 0.1 0.1 0.1 0.1\n1 0.5 0.5 0.1 0.1\n"
    names = "names:\n  0: car\n  1: head\n"
    write_files(tmp_path, {"data.yaml": names, "labels/train/a.txt": "", "labels/val/a.txt": rows})
    assert heads_in(tmp_path) == {
        "images/train/a.jpg": {0: []},
        "images/val/a.jpg": {0: [(64, 48)]},
    }


def test_labelme_s_shapes_each_give_one_head(tmp_path):
    shapes = [
        ("head", "circle", [[10, 10], [13, 14]]),
        ("head", "rectangle", [[30, 30], [20, 20]]),
        ("head", "polygon", [[40, 10], [44, 10], [42, 12]], 1),
        ("head", "polygon", [[40, 14], [44, 16], [42, 16]], 1),
    ]
    write_scene(tmp_path, {"a.json": labelme_file("..\\old\\a.png", shapes)})
    assert frames_in(tmp_path) == [[(10, 10), (25, 25), (42, 13)]]


def test_a_line_is_not_taken_for_a_person(tmp_path):
    write_scene(tmp_path, {"a.json": labelme_file("a.png", [("head", "line", [[1, 2], [9, 9]])])})
    with pytest.raises(InputError, match="a line of 'head'"):
        read_own(tmp_path)


def test_a_coco_crowd_leaves_its_frame_unlabelled(tmp_path):
    text = WRITERS["coco"](HEADS)["instances.json"].replace('"bbox"', '"iscrowd": 1, "bbox"', 1)
    assert list(heads_in(write_scene(tmp_path, {"instances.json": text}))) == ["b.png"]


def test_via_s_classes_may_be_in_an_attribute_of_any_name(tmp_path):
    text = WRITERS["via1"](HEADS)["via.json"].replace("{}", '{"what": "car"}', 1)
    write_scene(tmp_path, {"via.json": text.replace("{}", '{"what": "Person"}')})
    assert frames_in(tmp_path) == [[(52, 30)], [(33, 20)]]


def test_three_real_exports_of_the_same_photos_agree(real_data):
    photos = real_data / "label_formats/photos"
    cvat, *others = (frames_in(photos, labels=tool) for tool in ("cvat", "coco", "yolo"))
    assert (len(cvat), sum(map(len, cvat))) == (100, 91)
    for frames in others:
        for expected, found in zip(cvat, frames, strict=True):
            np.testing.assert_allclose(sorted(found), sorted(expected), atol=0.02)


def test_real_via_exports_agree_as_json_and_as_csv(real_data):
    def shapes(name):
        frames = read_labels(real_data / "label_formats/via" / name)
        return [(marks.image, shape[:6]) for marks in frames for shape in marks.shapes]

    assert shapes("unit_test_annotation1.csv") == shapes("unit_test_annotation2.json")
    tracks = shapes("sherlock_ep01_tracks_FRCNN.csv")
    assert tracks == shapes("sherlock_ep01_tracks_FRCNN.json")
    assert tracks[0] == ("./images/00011384.jpg", ("unnamed", "box", 325, 113, 428, 245))


def test_real_tracks_and_boxes_give_the_points_in_their_files(real_data):
    formats = real_data / "label_formats"
    first, *_ = frames_in(formats / "cvat_video", person_class="klhg")
    assert first == [(21.95, 8), (2.55, 15.09), (2.23, 3.16)]
    assert frames_in(formats / "mot") == [[(2, 4.8)]]
    assert frames_in(formats / "labelme", labels="2011*") == [[(252, 129.57), (432.5, 108)]]


def test_the_publishers_mat_files_are_read_as_own_data(real_data):
    (own,) = read_own(real_data / "mall_dataset")["train"]
    (published,) = read_mall(real_data / "mall_dataset")["test"]
    np.testing.assert_array_equal(own.heads_xy[800], published.heads_xy[0])
    assert len(read_own(real_data / "shanghaitech")["train"]) == 400
