"""Write a dataset's frame pairs as TFDS records, as `train` does first."""

import argparse

from lstn_jax.cli.dataset_flags import add_dataset_flags, read_dataset_flags

EXAMPLE = "lstn prepare --config=configs/fdst.py --data=FDST"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_dataset_flags(parser)


def run(args: argparse.Namespace) -> None:
    config, data = read_dataset_flags(args)

    from lstn_jax.data.registry import builder_for, clips_for

    clips = clips_for(config.dataset, data)
    if config.dataset.working_hw is None:  # Only this needs JAX.
        from lstn_jax.training.fitting import fit_to_data

        config = fit_to_data(config, clips["train"], {})
    builder = builder_for(config.dataset, data, clips=clips)
    builder.download_and_prepare()
    for split in builder.clips:
        print(f"{split}: {builder.info.splits[split].num_examples} frame pairs")
    print(f"Records: {builder.data_dir}")
