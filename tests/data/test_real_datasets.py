"""The builders against the publishers' own totals. LSTN_TEST_DATA holds the unpacked datasets."""

import numpy as np
import pytest
import scipy.io

from lstn_jax import load_builder
from lstn_jax.ops.density import density_map
from lstn_jax.ops.region import counted_cells


def counts_by_clip(name, folder):
    """From the prepared records, each of whose target maps must sum to its count."""
    builder = load_builder(name, folder)
    builder.download_and_prepare()
    counts = {}
    for split, clips in builder.clips.items():
        for pair in builder.as_data_source(split):
            map_hw = np.array(pair["frame"].shape[:2]) // 8
            target = density_map(pair["heads_xy"], counted_cells(clips[0].roi, map_hw), sigma_px=3)
            assert target.sum(dtype=float) == pytest.approx(len(pair["heads_xy"]), abs=1e-4)
            counts.setdefault(pair["clip"].decode(), []).append(len(pair["heads_xy"]))
    return counts


def test_mall_has_the_publishers_points(real_data):
    train, test = counts_by_clip("mall", real_data).values()
    assert (len(train), len(test), sum(train), sum(train + test)) == (800, 1200, 23_635, 62_315)
    published = scipy.io.loadmat(real_data / "mall_dataset/mall_gt.mat")["count"].ravel()
    assert train + test == published.tolist()


def test_ucsd_matches_its_count_files_in_every_frame(real_data):
    files = sorted(real_data.glob("ucsd/**/vidf1_33_00?_count_roi_mainwalkway.mat"))
    counts = counts_by_clip("ucsd", real_data / "ucsd")
    assert len(files) == len(counts) == 10
    for file in files:
        left, right = scipy.io.loadmat(file, simplify_cells=True)["count"]
        assert counts[file.name[:12]] == (left.astype(int) + right).tolist()
    assert sum(map(sum, counts.values())) == 49_496


def test_shanghaitech_matches_the_number_in_each_label_file(real_data):
    counts = counts_by_clip("shanghaitech", real_data)
    files = list(real_data.glob("shanghaitech/part_B*/train_data/ground?truth/*.mat"))
    assert len(files) == 400
    for file in files:
        number = scipy.io.loadmat(file, simplify_cells=True)["image_info"]["number"]
        assert counts[f"train_data/{file.stem[3:]}"] == [number]
