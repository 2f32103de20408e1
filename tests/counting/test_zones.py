import json
from pathlib import Path

import numpy as np
import pytest

from lstn_jax.inference.heads import head_positions
from lstn_jax.inference.zones import cell_shares
from lstn_jax.ops.density import density_map
from tests.counting.footage import scene, write_video

LEFT = {"name": "left", "polygon": [[0, 0], [20, 0], [20, 48], [0, 48]]}


def count_in_zones(count, content, frames=None, fps=10):
    write_video("cam1.mp4", frames or [scene(5)], fps=fps)
    Path("z.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return count("cam1.mp4", "--every_frame", "--zones=z.json")


@pytest.mark.parametrize("seed", range(5))
def test_zones_that_tile_the_frame_share_every_cell_exactly(seed):
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    hub = np.random.default_rng(seed).random(2) if seed else (0.5, 0.5)
    triangles = [np.array([corners[side - 1], corners[side], hub]) for side in range(4)]
    shares = [cell_shares(triangle, (12, 12)) for triangle in triangles]
    np.testing.assert_array_equal(sum(shares), 1)
    areas = [abs(np.linalg.det(triangle[1:] - triangle[0])) / 2 for triangle in triangles]
    assert [share.mean() for share in shares] == pytest.approx(areas, abs=0.011)


def test_zones_scale_with_size_and_keep_to_their_sources(count):
    other = {**LEFT, "name": "=other", "sources": "cam2*"}
    content = {"size": [64, 48], "zones": [{**LEFT, "area_m2": 5, "sources": "cam1*"}, other]}
    run = count_in_zones(count, content, [scene(5, size_hw=(96, 128))])
    assert (run.rows[0]["left"], run.rows[0]["'=other"]) == ("2.5000", "")
    assert "0.50 people per m²" in run.err


def test_labelme_polygons_and_rectangles_are_zones(count):
    shapes = [
        {"label": "left", "points": LEFT["polygon"], "shape_type": "polygon"},
        {"label": "box", "points": [[64, 48], [32, 0]], "shape_type": "rectangle"},
    ]
    run = count_in_zones(count, {"shapes": shapes, "imageWidth": 64, "imageHeight": 48})
    assert (run.rows[0]["left"], run.rows[0]["box"]) == ("2.5000", "1.0000")


@pytest.mark.parametrize(("crowded_s", "warnings"), [(3, 0), (9, 2)])
def test_a_zone_warns_once_each_time_that_it_stays_over_capacity(count, crowded_s, warnings):
    people = ([2] * crowded_s + [1]) * 2
    frames = [scene(number, seed) for seed, number in enumerate(people)]
    run = count_in_zones(count, {"zones": [{**LEFT, "capacity": 1}]}, frames, fps=1)
    assert run.err.count("left stays over its capacity of 1") == warnings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"zones": [],}', "line 1"),
        ([LEFT], "must be an object"),
        ({"zones": []}, "1 to 200"),
        ({"zones": [LEFT, LEFT]}, "'left' is already"),
        ({"zones": [{**LEFT, "name": "Count"}]}, "'Count' is already"),
        ({"zones": [{**LEFT, "capcity": 4}]}, "'capcity'"),
        ({"zones": [{**LEFT, "area_m2": "12,5"}]}, "'12,5'"),
        ({"zones": [{**LEFT, "polygon": [[0, 0], [9, 9]]}]}, "3 to 5000 corners"),
        ({"zones": [{**LEFT, "polygon": [[0, 0], [9, 9], [0, float("nan")]]}]}, "nan"),
        ({"zones": [{**LEFT, "polygon": [[0, 0], [1, 0], [1, 1]]}]}, "in pixels"),
        ({"zones": [{**LEFT, "polygon": [[0, 0], [640, 0], [0, 480]]}]}, "far outside"),
        ({"zones": [LEFT], "size": [48, 64]}, "another shape"),
    ],
)
def test_a_fault_in_the_zones_file_is_named(count, content, cause):
    run = count_in_zones(count, content)
    assert run.code == 2 and "z.json" in run.err and cause in run.err and not run.out


def test_heads_are_found_where_their_density_was_put():
    grid_xy = np.mgrid[20:300:40, 20:220:40].reshape(2, -1).T
    heads_xy = grid_xy + np.random.default_rng(0).uniform(-6, 6, grid_xy.shape)
    density = density_map(heads_xy, np.ones((30, 40), bool), sigma_px=4)
    found_xy = head_positions(density, (480, 640))
    assert len(found_xy) == len(heads_xy)
    assert np.linalg.norm(found_xy[:, None] - 2 * heads_xy, axis=2).min(axis=0).max() < 2
