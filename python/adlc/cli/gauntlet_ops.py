"""`adlc gauntlet ops`."""

import sys
from contextlib import redirect_stdout
from functools import partial

import click

from adlc.cli.outputs import Outputs, finish_gauntlet, report_options
from adlc.model.text import counted, printable


@click.command("ops")
@click.argument("words", metavar="[OP | MODULE | FILE | FOLDER]...", nargs=-1)
@click.option("--list", "list_only", is_flag=True, help="Show the ops and their laws; try nothing.")
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="Seed of the random inputs.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="How long one call may take.",
)
@report_options
def command(
    words: tuple[str, ...], list_only: bool, seed: int, timeout: float, outputs: Outputs
) -> None:
    """Check that ops' laws reject every sabotaged reference.

    With no argument, tries every built-in op. OP is an id, or a short name such as `and`.
    A MODULE, FILE or FOLDER is imported, and the ops and defendants that it declares are tried.
    """
    # Here, so that `--help` does not wait for numpy.
    from adlc.gauntlet.ops.selection import choose, run_selection
    from adlc.gauntlet.ops.verify import verify_laws

    # What the user's code prints must not mix with a report on stdout.
    with redirect_stdout(sys.stderr):
        selection = choose(words)
    if list_only:
        for spec, catalog in selection:
            click.echo(printable(f"{spec.id} ({counted(len(catalog), 'defendant')})"))
            for law in spec.laws:
                click.echo(printable(f"  {law.id}"))
        return
    with redirect_stdout(sys.stderr):
        result = run_selection(selection, partial(verify_laws, seed=seed, timeout=timeout))
    finish_gauntlet(result, outputs)
