"""Us beside the peers, in turn, on the same cores: counting at 640x480, and training.

pip install -r benchmarks/requirements.txt
python -m benchmarks.speed --out=runs/speed [--fast=RUN --accurate=RUN --paper=RUN]

It writes `speed.md`; and, if the runs hold test scores, `speed.png`, of error against speed.
Weights do not change a time, so any that are not given are random.
"""

import argparse
import functools
import json
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import LSTN, alone, best_seconds, run_command
from lstn_jax import runtime
from lstn_jax.parallel import usable_cores

FRAME_HW, VIDEO_FRAMES = (480, 640), 3000
ACCURATE_FRAMES = 200  # 20 s of the video.
REGRESSORS = {"fast": "smooth", "accurate": "resnet18", "paper": "vgg16"}
# The batch, and the side of a crop.
TRAINING = {"fast": (8, 256), "accurate": (8, 256), "paper": (5, 256)}


def frames(count=1, size_hw=FRAME_HW):
    from lstn_jax.data.generated import generate_clip

    clip = generate_clip(2, frames=count, frame_hw=size_hw)
    return np.stack(list(clip.frames.read(range(count))))


def for_torch(pixels):
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2) / np.float32(255))


def onnx_seconds(path, pixels):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(path, options)
    return best_seconds(lambda: session.run(None, {session.get_inputs()[0].name: pixels}))


def torch_seconds(peer, export_to):
    import torch

    from benchmarks.peers import PEERS

    network, pixels = PEERS[peer]().eval(), torch.from_numpy(for_torch(frames()))
    torch.onnx.export(network, (pixels,), export_to, verbose=False)
    with torch.inference_mode():
        return best_seconds(lambda: network(pixels))


def torch_step_seconds():
    import torch

    from benchmarks.peers import lstn_regressor

    (batch, side), network = TRAINING["paper"], lstn_regressor()
    pixels = torch.from_numpy(for_torch(frames(batch, (side, side))))
    optimizer = torch.optim.Adam(network.parameters(), 1e-5)

    def step():
        optimizer.zero_grad()
        (network(pixels).square().sum() / (2 * batch)).backward()
        optimizer.step()

    return best_seconds(step, repeats=2)


def peak_gflops():
    import jax

    x, kernel = jax.numpy.ones((1, 60, 80, 512)), jax.numpy.ones((3, 3, 512, 512))
    layout = ("NHWC", "HWIO", "NHWC")
    convolve = jax.jit(
        lambda x, k: jax.lax.conv_general_dilated(x, k, (1, 1), "SAME", dimension_numbers=layout)
    )
    return (
        2 * 9 * 512 * x.size / 1e9 / best_seconds(lambda: convolve(x, kernel).block_until_ready())
    )


def direct_gflop(function, *args):
    """The arithmetic with plain convolutions, which is how XLA lowers it for an accelerator."""
    import jax

    lowered = jax.jit(function).trace(*args).lower(lowering_platforms=("cuda",))
    return lowered.cost_analysis()["flops"] / 1e9


def write_random_model(preset, folder):
    from lstn_jax.models.lstn import Lstn, initial_variables
    from lstn_jax.models.saved import Model, save_model

    module = Lstn(REGRESSORS[preset], (1, 2))
    save_model(Model(module, initial_variables(module, 0), FRAME_HW), folder)


def our_network(folder):
    runtime.configure()
    from lstn_jax.inference.predictor import Predictor
    from lstn_jax.models.saved import read_model

    model, pixels = read_model(folder), frames()
    seconds = best_seconds(functools.partial(Predictor(model), pixels))
    return seconds, direct_gflop(model.module.apply, model.variables, pixels)


def our_step(preset, folder):
    runtime.configure()
    import jax

    from lstn_jax.data.augment import Example
    from lstn_jax.data.pipeline import stack
    from lstn_jax.models.saved import read_model
    from lstn_jax.presets import make_config
    from lstn_jax.settings import resolve
    from lstn_jax.training.optimizer import make_optimizer
    from lstn_jax.training.step import Objective, State, parallel_step

    (size, side), model = TRAINING[preset], read_model(folder)
    cells, real = np.zeros((side // 8, side // 8), np.float32), np.ones((), np.float32)
    pixels = frames(size, (side, side))
    batch = stack([Example(frame, cells == 0, cells, cells, cells, real) for frame in pixels], 1)
    config = resolve(make_config(preset), accelerated=False, saved={})
    # `paper` trains every layer here, as it does in PyTorch.
    fixed_layers = 0 if preset == "paper" else config.stage1.fixed_layers
    objective = Objective(config.loss.regression, fixed_layers=fixed_layers)
    optimizer = make_optimizer(steps=100, learning_rate=1e-5, **config.optimizer)
    frozen = config.stage1.frozen_norm_share == 1
    step = parallel_step(
        module=model.module, objective=objective, optimizer=optimizer, frozen_norm=frozen
    )
    state = State(model.variables, optimizer.init(objective.trainable(model.variables)))

    def train():
        nonlocal state
        state, _ = jax.block_until_ready(step(state, batch))

    train()  # The first state is on the host, which compiles apart.
    gflop = 3 * direct_gflop(model.module.apply, model.variables, pixels)
    return best_seconds(train, repeats=2), gflop


def measure(models, scratch):
    """Frames a second by name, seconds a step by name, and GFLOP/s by name."""
    counting, training, rates = {}, {}, {"peak": alone(peak_gflops)}
    for peer in ("CSRNet", "MCNN", "YOLOv8n"):
        path = scratch / f"{peer}.onnx"
        counting[f"{peer}, PyTorch eager"] = 1 / alone(torch_seconds, peer, path)
        counting[f"{peer}, ONNX Runtime"] = 1 / alone(onnx_seconds, path, for_torch(frames()))
    training["`paper`, PyTorch eager"] = alone(torch_step_seconds)
    for preset, folder in models.items():
        seconds, gflop = alone(our_network, folder)
        counting[f"`{preset}`"], rates[f"`{preset}`, counting"] = 1 / seconds, gflop / seconds
        seconds, gflop = alone(our_step, preset, folder)
        training[f"`{preset}`"], rates[f"`{preset}`, training"] = seconds, gflop / seconds

    model, path, video = f"--model={models['fast']}", scratch / "fast.onnx", scratch / "crowd.mp4"
    run_command([*LSTN, "export", model, f"--out={path}", "--size=640x480"])
    counting["`fast`, exported to ONNX Runtime"] = 1 / alone(onnx_seconds, path, frames())
    run_command([*LSTN, "generate", video, f"--frames={VIDEO_FRAMES}"])
    count = [*LSTN, "count", video, model, "--every_frame"]
    run_command([*count, "--duration=0.1"])  # Fills the cache of compiled code.
    name = f"`lstn count --every_frame`: {VIDEO_FRAMES} frames of H.264 to CSV, start-up included"
    counting[name] = VIDEO_FRAMES / run_command(count).seconds
    count = [*LSTN, "count", video, f"--model={models['accurate']}", "--every_frame"]
    run_command([*count, "--duration=0.1"])
    name = f"`lstn count --every_frame` with `accurate`: {ACCURATE_FRAMES} frames, likewise"
    counting[name] = ACCURATE_FRAMES / run_command([*count, "--duration=20"]).seconds
    return counting, training, rates


def tables(counting, training, rates):
    fastest = max(rate for name, rate in counting.items() if not name.startswith("`"))
    lines = ["| counting | frames/s | times the fastest peer |", "| --- | --- | --- |"]
    lines += [f"| {name} | {rate:.3g} | {rate / fastest:.2f} |" for name, rate in counting.items()]
    lines += ["", "| training | seconds a step |", "| --- | --- |"]
    lines += [f"| {name} | {seconds:.3g} |" for name, seconds in training.items()]
    lines += ["", "| arithmetic | GFLOP/s | share of the peak |", "| --- | --- | --- |"]
    lines += [
        f"| {name} | {rate:.0f} | {rate / rates['peak']:.0%} |" for name, rate in rates.items()
    ]
    return "\n".join(lines) + "\n"


def plot(counting, errors, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 4), layout="constrained").add_subplot(xscale="log")
    axes.set(
        xlabel="frames a second, network alone",
        ylabel="test MAE",
        ylim=(0, 1.5 * max(errors.values())),
    )
    for preset, error in errors.items():
        axes.plot(counting[f"`{preset}`"], error, "o", color="tab:orange")
        axes.annotate(preset, (counting[f"`{preset}`"], error), (0, 8), textcoords="offset points")
    for name, rate in counting.items():  # Untrained, so they have a speed and no error.
        if not name.startswith("`"):
            axes.axvline(rate, color="grey", linewidth=0.5)
            axes.text(rate, 0.05, name, rotation=90, ha="right", color="grey", fontsize=8)
    axes.figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, default=Path("runs/speed"))
    for preset in REGRESSORS:
        parser.add_argument(f"--{preset}", type=Path, metavar="RUN", help="trained at 640x480")
    args = parser.parse_args()
    runs = {preset: run for preset in REGRESSORS if (run := getattr(args, preset))}
    with tempfile.TemporaryDirectory() as scratch:
        models = {preset: runs.get(preset, Path(scratch) / preset) for preset in REGRESSORS}
        for preset in models.keys() - runs.keys():
            alone(write_random_model, preset, models[preset])
        counting, training, rates = measure(models, Path(scratch))

    args.out.mkdir(parents=True, exist_ok=True)
    print(text := tables(counting, training, rates))
    (args.out / "speed.md").write_text(text)
    metrics = {name: json.loads((run / "metrics.json").read_text()) for name, run in runs.items()}
    if errors := {name: run["test"]["mae"] for name, run in metrics.items() if "test" in run}:
        plot(counting, errors, args.out / "speed.png")


if __name__ == "__main__":
    main()
