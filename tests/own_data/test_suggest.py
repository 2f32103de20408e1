"""From `lstn suggest`, through corrections, to data."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from lstn_jax.annotations.own.folder import read_own
from lstn_jax.annotations.own.nearby import nearby_clip
from lstn_jax.errors import InputError
from lstn_jax.inference.counter import CrowdCounter
from lstn_jax.inference.predictor import Predictor
from lstn_jax.labelling.picking import pick_varied
from lstn_jax.main import main
from lstn_jax.models.lstn import Lstn
from lstn_jax.models.saved import Model
from lstn_jax.video.images import read_image
from tests.own_data.examples import frames_in, number_shown, write_files, write_video

CELLS = [(1, 1), (4, 1), (1, 5), (4, 5)]


class FakePredictor(Predictor):
    """Sees one person more for each ten frames."""

    def __init__(self):
        super().__init__(Model(Lstn("light", (1, 2)), {}, (48, 64)))

    def __call__(self, frames):
        density = np.zeros((1, 6, 8), np.float32)
        for row, column in CELLS[: 1 + number_shown(frames[0]) // 10]:
            density[0, row, column] = 1
        return density


@pytest.fixture
def suggest(tmp_path, monkeypatch):
    monkeypatch.setattr(CrowdCounter, "load", lambda model: CrowdCounter(FakePredictor()))
    write_video(tmp_path / "lobby.mp4", 40, (128, 96))
    out = tmp_path / "out"

    def run():
        assert main(["suggest", str(tmp_path / "lobby.mp4"), f"--out={out}", "--frames=4"]) == 0
        return out

    return run


def _edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return [tuple(shape["points"][0]) for shape in document["shapes"]]


def test_suggestions_are_the_named_frames_with_the_model_s_points(suggest):
    counts = set()
    for path in suggest().glob("*.json"):
        document = json.loads(path.read_text())
        index = number_shown(read_image(path.with_name(document["imagePath"])))
        assert f"_{index:06}_" in path.name
        expected = [[[24, 24]], [[24, 72]], [[88, 24]], [[88, 72]]][: 1 + index // 10]
        assert sorted(shape["points"] for shape in document["shapes"]) == expected
        assert document["description"] == "model-labelled"
        counts.add(len(expected))
    assert {1, 4} <= counts


def test_a_suggested_still_keeps_the_frames_around_it(suggest):
    out = suggest()
    for path in out.glob("*.json"):
        _edit(path, lambda file: file["flags"].update(confirmed=True))
    found = 0
    for clip in read_own(out)["train"]:
        index, near = number_shown(next(clip.frames.read([0]))), nearby_clip(clip, 0)
        shown = [number_shown(pixels) for pixels in near.frames.read(list(near.heads_xy))]
        assert all(2 * index - number in shown for number in shown) and index not in shown
        found += len(shown)
    assert found >= 8


def test_only_corrected_or_confirmed_suggestions_are_data(suggest):
    out = suggest()
    with pytest.raises(InputError, match="Left out 4 model-labelled frames"):
        read_own(out, unmarked_is_empty=True)
    moved, confirmed, emptied, saved_again = sorted(out.glob("*.json"))
    expected = [
        _edit(moved, lambda file: file["shapes"][0].update(points=[[9, 41]])),
        _edit(confirmed, lambda file: file["flags"].update(confirmed=True)),
        _edit(emptied, lambda file: file["shapes"].clear()),
    ]
    _edit(saved_again, lambda file: file["shapes"].reverse())
    assert frames_in(out) == expected


def test_the_rule_survives_a_round_trip_through_cvat(suggest):
    out = suggest()
    root = ElementTree.parse(out / "cvat_1.xml").getroot()
    for points in root.iter("points"):
        x, y = map(float, points.get("points").split(","))
        points.attrib.update(source="file", points=f"{x:.2f},{y:.2f}")
    added_to, confirmed, *_ = root.iter("image")
    ElementTree.SubElement(added_to, "points", label="head", points="100,80")
    ElementTree.SubElement(confirmed, "tag", label="confirmed")
    write_files(out, {"annotations.xml": ElementTree.tostring(root)})
    assert list(map(len, frames_in(out))) == [len(added_to), len(confirmed) - 1]


def test_a_second_run_adds_other_frames_and_changes_no_file(suggest):
    out = suggest()
    _edit(min(out.glob("*.json")), lambda file: file["shapes"].clear())
    before = {path: path.read_bytes() for path in out.rglob("*.*") if path.is_file()}
    suggest()
    assert {path: path.read_bytes() for path in before} == before
    assert len({path.name.partition("_suggested")[0] for path in out.glob("*.jpg")}) == 8


def test_rare_frames_are_picked_from_among_many_alike():
    traits = np.column_stack([np.tile([20.0, 100, 0.1], (50, 1)), np.arange(50)])
    for row, column, value in ((7, 0, 60), (8, 0, 0), (21, 1, 5), (22, 1, 250), (30, 2, 0.9)):
        traits[row, column] = value
    assert set(pick_varied(traits, 5)) == {7, 8, 21, 22, 30}
    assert len(pick_varied(traits, 99)) == 50


def test_inspect_reads_a_folder_with_its_region_and_options(tmp_path):
    write_video(tmp_path / "clip.mp4", 3)
    roi = {"zones": [{"name": "left", "polygon": [[0, 0], [40, 0], [40, 48], [0, 48]]}]}
    rows = "frame,x,y,class\n1,10,20,guest\n1,20,30,guest\n1,60,9,guest\n1,5,5,car\n"
    write_files(tmp_path, {"clip.csv": rows, "roi.json": json.dumps(roi)})
    flags = [f"--data={tmp_path}", f"--json={tmp_path}/.a.json", f"--picture={tmp_path}/.a.png"]
    option = "--config.dataset.options.person_class=guest"
    assert main(["inspect", "--config=configs/custom.py", option, *flags]) == 0
    numbers = json.loads((tmp_path / ".a.json").read_text())
    assert (numbers["labelled_frames"], numbers["points"], numbers["mean_xy"]) == (1, 2, [15, 25])
