import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lstn_jax import InputError, load_builder
from lstn_jax.data import builder as builder_module
from lstn_jax.data.generated.fdst_layout import write_fdst
from tests.publishers import FRAME_HW, write_mall, write_shanghaitech, write_ucsd


def prepared(name, folder, **settings):
    builder = load_builder(name, folder, **{"working_hw": FRAME_HW, **settings})
    builder.download_and_prepare()
    return builder


def small_fdst(folder):
    return write_fdst(folder, videos=5, frames=3, sizes_hw=((144, 256), (72, 128)))


def test_mall_yields_each_frame_with_the_next_and_their_similarity(tmp_path, monkeypatch):
    monkeypatch.setattr(builder_module, "PAIRS_PER_SHARD", 6)
    heads = write_mall(tmp_path / "mall_dataset")
    builder = prepared("mall", tmp_path, working_hw=(96, 128))
    train, test = (list(builder.as_data_source(split)) for split in ("train", "test"))

    assert (len(train), len(test)) == (12, 18)
    for number, pair in enumerate(train + test):
        np.testing.assert_allclose(pair["heads_xy"], (heads[number] - 0.5) * 2, atol=1e-4)
        assert pair["frame"].shape == (96, 128, 3)
    for pairs in (train, test):
        for pair, following in zip(pairs, pairs[1:], strict=False):  # noqa: RUF007
            np.testing.assert_array_equal(pair["next_frame"], following["frame"])
            np.testing.assert_array_equal(pair["next_heads_xy"], following["heads_xy"])
            squares = np.square(pair["frame"].astype(float) - pair["next_frame"])
            distance = [[squares[:, :64].mean(), squares[:, 64:].mean()]]
            np.testing.assert_allclose(pair["similarity"], np.exp(-np.divide(distance, 1800)), 0.02)
        assert not pairs[-1]["has_next"] and not pairs[-1]["similarity"].any()
    assert "tensorflow" not in sys.modules


def test_a_data_source_can_be_sent_to_another_process(tmp_path):
    heads = write_mall(tmp_path)
    source = pickle.dumps(prepared("mall", tmp_path).as_data_source("train"))
    script = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer)[5]['heads_xy']))"
    assert int(subprocess.check_output([sys.executable, "-c", script], input=source)) == len(
        heads[5]
    )


def test_a_record_holds_the_source_frame_in_rgb(tmp_path):
    write_mall(tmp_path)
    Image.new("RGB", FRAME_HW[::-1], (200, 100, 20)).save(tmp_path / "frames/seq_000001.jpg")
    frame = prepared("mall", tmp_path).as_data_source("train")[0]["frame"]
    np.testing.assert_allclose(frame.mean(axis=(0, 1)), (200, 100, 20), atol=3)


@pytest.mark.parametrize("later_release", [False, True])
def test_ucsd_keeps_only_labelled_clips_and_heads_inside_the_region(tmp_path, later_release):
    write_ucsd(tmp_path, later_release)
    builder = prepared("ucsd", tmp_path)
    train, test = (list(builder.as_data_source(split)) for split in ("train", "test"))
    assert [pair["clip"][-1:] for pair in train[::3]] == [b"3", b"4", b"5", b"6"]
    assert [bool(pair["has_next"]) for pair in test] == [True, True, False] * 6
    np.testing.assert_allclose(test[0]["heads_xy"], [[32.1, 9.5], [63.9, 47.9]], atol=1e-4)
    assert test[0]["similarity"].shape == (2, 2)


@pytest.mark.parametrize(
    ("folder", "labels", "part"),
    [("part_B_final", "ground_truth", "B"), ("ShanghaiTech/part_A", "ground-truth", "A")],
)
def test_shanghaitech_reads_grey_and_upright_stills(tmp_path, folder, labels, part):
    write_shanghaitech(tmp_path / folder, labels)
    pairs = list(prepared("shanghaitech", tmp_path, part=part).as_data_source("test"))
    assert [len(pair["heads_xy"]) for pair in pairs] == [1, 2, 3, 10]
    assert [pair["frame"].shape[0] for pair in pairs] == [48, 48, 64, 48]
    assert not any(pair["has_next"] or pair["similarity"].any() for pair in pairs)


def test_fdst_scales_each_box_centre_by_its_own_frames_size(tmp_path):
    heads = small_fdst(tmp_path / "FDST")
    (tmp_path / "FDST/train_data/1/._001.jpg").write_bytes(b"from macOS")
    (tmp_path / "FDST/train_data/1/._001.json").write_bytes(b"from macOS")
    builder = prepared("fdst", tmp_path, working_hw=(72, 128))
    pairs = [*builder.as_data_source("train"), *builder.as_data_source("test")]

    assert (len(pairs), sum(len(pair["heads_xy"]) for pair in pairs)) == (15, heads)
    widths = set()
    for pair in pairs:
        image = tmp_path / "FDST" / pair["clip"].decode() / f"{pair['index'] + 1:03}.jpg"
        (entry,) = json.loads(image.with_suffix(".json").read_text()).values()
        box = entry["regions"][0]["shape_attributes"]
        with Image.open(image) as opened:
            widths.add(width := opened.width)
        centre = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        np.testing.assert_allclose(pair["heads_xy"][0], centre * 128 / width, atol=1e-4)
    assert widths == {128, 256}


def test_records_follow_content_and_settings_but_not_the_path(tmp_path):
    def records(folder, **settings):
        return load_builder("fdst", tmp_path / folder, **settings).data_dir

    small_fdst(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    assert records("a") == records("b")
    seen = [records("a"), records("a", beta=20), records("a", grid_hw=(1, 4))]
    seen.append(records("a", working_hw=(72, 128)))
    for name in ("json", "jpg"):
        shutil.copy(tmp_path / f"b/test_data/5/003.{name}", tmp_path / f"b/test_data/5/001.{name}")
        seen.append(records("b"))
    assert len(set(seen)) == 6


def cut_off(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


@pytest.mark.parametrize("damage", [cut_off, Path.unlink, lambda path: path.write_text("{}")])
@pytest.mark.parametrize(
    ("name", "write", "file"),
    [
        ("mall", write_mall, "mall_gt.mat"),
        ("mall", write_mall, "frames/seq_000029.jpg"),
        ("ucsd", write_ucsd, "vidf-cvpr/vidf1_33_007_frame_full.mat"),
        ("ucsd", write_ucsd, "ucsdpeds/vidf/vidf1_33_004.y/vidf1_33_004_f002.png"),
        ("fdst", small_fdst, "test_data/4/002.json"),
        ("fdst", small_fdst, "train_data/2/003.jpg"),
        ("shanghaitech", write_shanghaitech, "train_data/ground_truth/GT_IMG_2.mat"),
        ("shanghaitech", write_shanghaitech, "test_data/images/IMG_3.jpg"),
    ],
)
def test_a_missing_or_broken_file_is_named_and_leaves_no_records(
    tmp_path, name, write, file, damage
):
    write(tmp_path / "data")
    damage(tmp_path / "data" / file)
    with pytest.raises(InputError, match=Path(file).name):
        prepared(name, tmp_path / "data", data_dir=tmp_path / "records")
    assert not list(tmp_path.glob("records/**/*.array_record*"))


def test_frames_of_another_size_than_their_labels_are_refused(tmp_path):
    write_mall(tmp_path)
    Image.new("RGB", (32, 24)).save(tmp_path / "frames/seq_000005.jpg")
    with pytest.raises(InputError, match="frame 4 is 32x24, but has a head at"):
        prepared("mall", tmp_path)
