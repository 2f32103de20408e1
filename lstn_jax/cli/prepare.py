"""Write a dataset's frame pairs as TFDS records, as `train` does first."""

import argparse

from lstn_jax.cli.dataset_flags import add_dataset_flags, read_dataset_flags

EXAMPLE = "lstn prepare --config=configs/fdst.py --data=FDST"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_dataset_flags(parser)


def run(args: argparse.Namespace) -> None:
    config, data = read_dataset_flags(args)

    from lstn_jax.data.registry import builder_for, clips_for
    from lstn_jax.training.fitting import fit_to_data

    clips = clips_for(config.dataset, data)
    builder = builder_for(fit_to_data(config, clips["train"], {}).dataset, data, clips=clips)
    builder.download_and_prepare()
    for split in builder.clips:
        print(f"{split}: {builder.info.splits[split].num_examples} frame pairs")
    print(f"Records: {builder.data_dir}")
