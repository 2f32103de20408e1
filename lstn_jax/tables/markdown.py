"""The paper's Tables 2 to 5 with our figures beside its own, and the ablations' evidence."""

import statistics
from collections.abc import Iterable, Iterator, Sequence

from lstn_jax.tables.grid import ABLATED, ABLATIONS, STAGE1
from lstn_jax.tables.published import DATASET_NAMES, METHOD_NAMES, PUBLISHED, WITHOUT_SIMILARITY
from lstn_jax.tables.results import Result, alike

Row = list[str]

INTRODUCTION = """# The paper's tables

Our figures are the mean ± the standard deviation over seeds, on the test split. An empty cell was
not run, or not published. The paper's "MSE" is the root, our RMSE, but some rows that it quotes
from earlier work give the square. A schedule is the steps of stage 1 + stage 2."""
SCORES = ["method", "paper's MAE", 'paper\'s "MSE"', "our MAE", "our RMSE"]
SETTING = ["seed numbers", "schedule", "working size", "hardware"]
CHANGES = {"no_lst": "without LST", "no_similarity": "without the similarity term"}


def render(results: Sequence[Result]) -> str:
    tested = [run for run in results if "test" in run.metrics]
    parts = [INTRODUCTION]
    for dataset in sorted({run.dataset for run in tested} - PUBLISHED.keys()):
        parts += _table(dataset, SCORES + SETTING, _dataset_rows(tested, dataset))
    for number, dataset in enumerate(PUBLISHED, start=2):
        title = f"Table {number}: {DATASET_NAMES[dataset]}"
        parts += _table(title, SCORES + SETTING, _dataset_rows(tested, dataset))
    parts += _table("Table 5: the similarity term", SCORES + SETTING, _similarity_rows(tested))
    parts += _table(
        "Ablations, seed by seed",
        ["method", "change in test MAE", "by seed", *SETTING],
        _paired_rows(tested),
        "Each against the full model from the same stage 1. Above 0, the part left out had helped.",
    )
    parts += _table(
        "Lambda, on validation frames",
        ["method", "lambda", "MAE", "RMSE", "bias", "frames", *SETTING],
        _lambda_rows(results),
    )
    parts += _table(
        "Unfinished or failed runs",
        ["method", "seed numbers"],
        (
            [_name(runs[0].variant, runs[0].dataset), _seeds(runs)]
            for runs in alike(run for run in results if not {"test", "validation"} & {*run.metrics})
        ),
        "No mean of test scores holds them.",
    )
    return "\n\n".join(parts) + "\n"


def _table(title: str, header: Row, rows: Iterable[Row], *notes: str) -> list[str]:
    """Nothing, if it has no rows."""
    body = [row + [""] * (len(header) - len(row)) for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)]
    return [f"## {title}", *notes, "\n".join(lines)] if body else []


def _dataset_rows(tested: Sequence[Result], dataset: str) -> Iterator[Row]:
    own = [run for run in tested if run.dataset == dataset]
    published = PUBLISHED.get(dataset, {})
    for variant in dict.fromkeys([*published, *sorted(run.variant for run in own)]):
        figures = published.get(variant)
        if variant == "paper-no_similarity":
            figures = WITHOUT_SIMILARITY.get(dataset)
        yield from _score_rows(_name(variant), figures, own, variant)


def _similarity_rows(tested: Sequence[Result]) -> Iterator[Row]:
    for dataset, without in WITHOUT_SIMILARITY.items():
        own = [run for run in tested if run.dataset == dataset]
        figures = {"paper": PUBLISHED[dataset]["paper"], "paper-no_similarity": without}
        for preset in ABLATED:
            for variant in (preset, f"{preset}-no_similarity"):
                yield from _score_rows(_name(variant, dataset), figures.get(variant), own, variant)


def _score_rows(
    name: str, published: tuple[float, float] | None, tested: Sequence[Result], variant: str
) -> Iterator[Row]:
    start = [name, *([f"{figure:.2f}" for figure in published] if published else ["", ""])]
    groups = alike(run for run in tested if run.variant == variant)
    if published and not groups:
        yield start
    for runs in groups:
        ours = [_mean([run.metrics["test"][key] for run in runs]) for key in ("mae", "rmse")]
        yield [*start, *ours, *_setting(runs)]


def _paired_rows(tested: Sequence[Result]) -> Iterator[Row]:
    for change, settings in ABLATIONS.items():
        for runs in alike(run for run in tested if run.variant.endswith(f"-{change}")):
            differences = {
                run: run.metrics["test"]["mae"] - full.metrics["test"]["mae"]
                for run in runs
                for full in tested
                if full.variant == run.settings["preset"]
                and full.settings["init_from"] == run.settings["init_from"]
                and (full.seed, full.recipe(*settings)) == (run.seed, run.recipe(*settings))
            }
            if differences:
                yield [
                    _name(runs[0].variant, runs[0].dataset),
                    _mean(list(differences.values()), "+", places=3),
                    ", ".join(f"{difference:+.3f}" for difference in differences.values()),
                    *_setting(list(differences)),
                ]


def _lambda_rows(results: Sequence[Result]) -> Iterator[Row]:
    def weight(run: Result) -> float:
        return run.settings["loss.lst_weight"] if run.settings["stage2.steps"] else -1

    swept = [
        run
        for run in results
        if run.validation
        and run.settings["preset"] in ABLATED
        and not run.variant.endswith("-no_similarity")
    ]
    swept.sort(key=lambda run: (run.dataset, run.settings["preset"], weight(run)))
    for runs in alike(swept):
        scores = [run.validation for run in runs if run.validation]
        yield [
            _name(runs[0].settings["preset"], runs[0].dataset),
            "no stage 2" if weight(runs[0]) < 0 else f"{weight(runs[0]):g}",
            *(_mean([score[key] for score in scores], places=3) for key in ("mae", "rmse")),
            _mean([score["bias"] for score in scores], "+"),
            str(scores[0]["frames"]),
            *_setting(runs),
        ]


def _name(variant: str, dataset: str = "") -> str:
    place = f"{DATASET_NAMES.get(dataset, dataset)}: " if dataset else ""
    preset, _, change = variant.partition("-")
    if change not in ("", STAGE1, *CHANGES):
        return place + variant
    ending = {"": "", STAGE1: "after stage 1", **CHANGES}[change]
    return f"{place}{METHOD_NAMES.get(preset, preset)} {ending}".strip()


def _mean(values: Sequence[float], sign: str = "", *, places: int = 2) -> str:
    spread = f" ± {statistics.stdev(values):.{places}f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):{sign}.{places}f}{spread}"


def _seeds(runs: Sequence[Result]) -> str:
    return ", ".join(str(run.seed) for run in runs)


def _setting(runs: Sequence[Result]) -> Row:
    settings = runs[0].settings
    height, width = settings["dataset.working_hw"]
    hardware = {name for run in runs for name in run.hardware or ["not recorded"]}
    return [
        _seeds(runs),
        f"{settings['schedule']}, {settings['stage1.steps']} + {settings['stage2.steps']}",
        f"{width}x{height}",
        "; ".join(sorted(hardware)),
    ]
