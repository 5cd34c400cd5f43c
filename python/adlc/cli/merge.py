"""`adlc merge`."""

import os

import click

from adlc.cli.outputs import Outputs, finish_run, report_options
from adlc.engine.merge import merge
from adlc.engine.saved import load_result
from adlc.model.errors import InputError


@click.command("merge")
@click.argument("files", metavar="RESULT.json...", nargs=-1, required=True)
@report_options
def command(files: tuple[str, ...], outputs: Outputs) -> None:
    """Join the results of shards into that of one run.

    Each RESULT is what `adlc test --shard K/N --json FILE` wrote. The exit code is the whole
    run's: 3 if a shard is missing, or if none exercised a tool.
    """
    read: set[str] = set()
    for file in files:
        if (real := os.path.realpath(file)) in read:
            raise InputError(f"{file} is given twice")
        read.add(real)
    for name, target in outputs.targets.items():
        if target != "-" and os.path.realpath(target) in read:
            raise InputError(f"--{name} {target}: that is one of the results to merge")
    results = {file: load_result(file) for file in files}
    finish_run(merge(results), outputs)
