"""Us beside the peers on one NVIDIA GPU: counting at 640x480, and training the paper's model.

python -m benchmarks.gpu --config=configs/mall.py --data=DIR

Weights are random, but for those that `paper` starts from. Counting is from decoded frames in the
host's memory to maps there; the detector returns one number for each frame.
"""

import argparse
import contextlib
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import alone, best_seconds
from benchmarks.speed import FRAME_HW, REGRESSORS, TRAINING, frames
from lstn_jax import runtime
from lstn_jax.cli.dataset_flags import add_dataset_flags, read_dataset_flags

BATCH = 32
WAYS = ("eager", "eager, bfloat16, channels-last", "compiled, bfloat16, channels-last")


def prepared(network, way):
    """The network, as a function of uint8 frames [B, H, W, 3] on the GPU."""
    import torch

    torch.backends.cudnn.benchmark = True
    tuned = "bfloat16" in way
    layout = torch.channels_last if tuned else torch.contiguous_format
    network.to("cuda", memory_format=layout)

    def call(pixels):
        with torch.autocast("cuda", torch.bfloat16, enabled=tuned):
            maps = network((pixels.permute(0, 3, 1, 2) / 255).contiguous(memory_format=layout))
        if isinstance(maps, list):
            return sum(level.float().sum((1, 2, 3)) for level in maps)
        return maps.float()

    return torch.compile(call) if "compiled" in way else call


def torch_counting(peer):
    import torch

    from benchmarks.peers import PEERS

    pixels = torch.from_numpy(frames().repeat(BATCH, 0))

    def rate(way):
        network = prepared(PEERS[peer]().eval(), way)
        with torch.inference_mode():
            return BATCH / best_seconds(lambda: network(pixels.cuda()).cpu())

    return {f"{peer}, PyTorch {way}": rate(way) for way in WAYS}


def torch_training():
    import torch

    from benchmarks.peers import lstn_regressor

    batch, side = TRAINING["paper"]
    pixels = torch.from_numpy(frames(batch, (side, side))).cuda()

    def seconds(way):
        network = lstn_regressor()
        call = prepared(network, way)
        optimizer = torch.optim.Adam(network.parameters(), 1e-5, fused="bfloat16" in way or None)

        def steps(count=20):
            for _ in range(count):
                optimizer.zero_grad()
                (call(pixels).square().sum() / (2 * batch)).backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
                optimizer.step()
            torch.cuda.synchronize()

        return best_seconds(steps) / 20

    return {f"PyTorch {way}, one batch kept on the GPU": seconds(way) for way in WAYS}


def our_counting(preset):
    runtime.configure()
    from lstn_jax.inference.predictor import CALLS_AT_ONCE, Predictor
    from lstn_jax.models.lstn import Lstn, initial_variables
    from lstn_jax.models.saved import Model
    from lstn_jax.parallel import map_ahead

    module = Lstn(REGRESSORS[preset], (1, 2))
    predict = Predictor(Model(module, initial_variables(module, 0), FRAME_HW))
    batches = [frames().repeat(BATCH, 0)] * (16 if preset == "fast" else 2)
    predict(batches[0])
    seconds = best_seconds(lambda: list(map_ahead(predict, batches, most_threads=CALLS_AT_ONCE)))
    return {f"`{preset}`, float32": BATCH * len(batches) / seconds}


@contextlib.contextmanager
def busy_shares():
    """Yields a list that is filled, at the end, with the driver's samples."""
    query = ["nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"]
    shares = []
    with subprocess.Popen([*query, "--id=0", "--loop-ms=200"], stdout=subprocess.PIPE) as watcher:
        try:
            yield shares
        finally:
            watcher.terminate()
        shares += [int(line) / 100 for line in watcher.stdout]


def watched_seconds(call):
    with busy_shares() as shares:
        seconds = best_seconds(call, repeats=1, seconds_each=4)
    return seconds, float(np.mean(shares[5:]))  # A sample looks back for up to a second.


def our_training(config, data):
    """Seconds a step, and the share of the time that the GPU is busy, in the real loop."""
    runtime.configure()
    from lstn_jax.data.pipeline import TrainingPairs
    from lstn_jax.data.registry import builder_for
    from lstn_jax.models.lstn import Lstn
    from lstn_jax.settings import resolve
    from lstn_jax.training.checkpoints import Checkpoint
    from lstn_jax.training.logs import Logs
    from lstn_jax.training.loop import Trainer
    from lstn_jax.training.stages import make_stages
    from lstn_jax.training.starting import first_weights

    config = resolve(config, accelerated=True, saved={})
    builder = builder_for(config.dataset, data)
    builder.download_and_prepare()
    pairs = TrainingPairs(builder, builder.clips["train"], use_similarity=True)
    module = Lstn(config.model.regressor, config.dataset.grid_hw)
    start = Checkpoint(0, first_weights(config, module, None), [], {})
    stage = make_stages(config, pairs, module, start.variables)[0]
    with tempfile.TemporaryDirectory() as scratch:
        trainer = Trainer(module, None, Logs(Path(scratch), 1), None)
        with contextlib.closing(trainer.steps(stage, start)) as steps:
            for _ in range(100):
                next(steps)
            return watched_seconds(functools.partial(next, steps))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add_dataset_flags(parser)
    parser.set_defaults(overrides={})
    config, data = read_dataset_flags(parser.parse_args())

    seconds, busy = alone(our_training, config, data)
    training = {f"ours, bfloat16, from TFDS records; the GPU is {busy:.0%} busy": seconds}
    print("| a step of `paper` | ms |\n| --- | --- |")
    for name, seconds in (training | alone(torch_training)).items():
        print(f"| {name} | {1000 * seconds:.2f} |", flush=True)
    print(f"\n| counting, {BATCH} frames at a time | frames/s |\n| --- | --- |")
    jobs = [(our_counting, preset) for preset in REGRESSORS]
    for job in jobs + [(torch_counting, peer) for peer in ("YOLOv8n", "MCNN", "CSRNet")]:
        for name, rate in alone(*job).items():
            print(f"| {name} | {rate:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
