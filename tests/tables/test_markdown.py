import json

import pytest

from lstn_jax.config_files import load_config
from lstn_jax.files import write_json
from lstn_jax.main import main
from lstn_jax.settings import resolve


def write_run(grid, variant, seed, mae, *, start="a", **overrides):
    """As the grid leaves a run of Mall, or one that it has only begun if `mae` is None."""
    folder = grid / "mall" / variant / f"seed{seed}"
    overrides = {"stage1.steps": "0", "stage2.steps": "7", "seed": str(seed), **overrides}
    config = load_config(f"mall.py:{variant.partition('-')[0]}", overrides)
    settings = resolve(config, accelerated=False, saved={}).to_dict()
    write_json(folder / "config.json", {**settings, "init_from": f"{start}{seed}"})
    first = {"stage1": {**settings["stage1"], "steps": 90}}
    write_json(folder / "origin.json", {"stage1": first, "hardware": ["1 x TPU"]})
    if mae is not None:
        write_json(folder / "metrics.json", {"test": {"mae": mae, "rmse": 2 * mae}})


@pytest.fixture
def tables(tmp_path):
    def read():
        assert main(["tables", "--no_train", f"--workdir={tmp_path}"]) == 0
        sections = (tmp_path / "tables.md").read_text(encoding="utf-8").split("\n## ")
        return dict(section.split("\n", 1) for section in sections)

    return read


def test_our_mean_and_spread_stand_beside_the_papers_and_other_cells_stay_empty(tmp_path, tables):
    for seed, mae in enumerate([1.0, 2.0, 6.0, None]):
        write_run(tmp_path, "paper", seed, mae)
    page = tables()
    ours = (
        "| 2.00 | 2.50 | 3.00 ± 2.65 | 6.00 ± 5.29 | 0, 1, 2 | short, 90 + 7 | 640x480 | 1 x TPU |"
    )
    empty = "  |" * 6 + "\n"
    assert f"| LSTN {ours}" in page["Table 4: Mall"]
    assert f"| LSTN | 3.35 | 4.45 |{empty}" in page["Table 2: FDST"]
    assert f"| Switch-CNN | 1.62 | 2.10 |{empty}" in page["Table 3: UCSD"]
    without = f"| Mall: LSTN without the similarity term | 2.18 | 2.70 |{empty}"
    assert f"| Mall: LSTN {ours}\n{without}" in page["Table 5: the similarity term"]
    assert "| Mall: LSTN | 3 |" in page["Unfinished or failed runs"]


def test_runs_with_other_settings_are_not_averaged(tmp_path, tables):
    write_run(tmp_path, "fast", 0, 1.0)
    write_run(tmp_path, "fast", 1, 2.0, **{"stage2.learning_rate": "0.5"})
    table = tables()["Table 4: Mall"]
    assert "| fast |  |  | 1.00 | 2.00 | 0 |" in table
    assert "| fast |  |  | 2.00 | 4.00 | 1 |" in table


def test_an_ablation_is_paired_only_with_the_same_stage_1_and_steps(tmp_path, tables):
    ablated = {"loss.lst_weight": "0"}
    for seed in range(4):
        write_run(tmp_path, "fast", seed, 1.0 + seed)
    write_run(tmp_path, "fast-no_lst", 0, 1.5, **ablated)
    write_run(tmp_path, "fast-no_lst", 1, 1.9, **ablated)
    write_run(tmp_path, "fast-no_lst", 2, 9.0, start="b", **ablated)
    write_run(tmp_path, "fast-no_lst", 3, 9.0, **ablated, **{"stage2.steps": "8"})
    (row,) = [line for line in tables()["Ablations, seed by seed"].splitlines() if "Mall" in line]
    assert row.startswith("| Mall: fast without LST | +0.200 ± 0.424 | +0.500, -0.100 | 0, 1 |")


def test_runs_of_one_recipe_are_averaged_though_two_releases_recorded_them(tmp_path, tables):
    for seed, mae in enumerate([1.0, 3.0]):
        write_run(tmp_path, "paper", seed, mae)
    earlier = tmp_path / "mall/paper/seed0/config.json"
    settings = json.loads(earlier.read_text())
    del settings["optimizer"]["method"], settings["augment"]["sharpness"]
    write_json(earlier, {**settings, "format_version": 2})
    assert "| 2.00 ± 1.41 |" in tables()["Table 4: Mall"]
