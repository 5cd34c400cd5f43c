"""`adlc gauntlet ops`."""

import click

from adlc.cli.outputs import Outputs, finish_gauntlet, report_options
from adlc.config import values
from adlc.model.text import printable


@click.command("ops")
@click.argument("words", metavar="[OP | MODULE | FILE | FOLDER]...", nargs=-1)
@click.option("--list", "list_only", is_flag=True, help="List the ops and their laws, and exit.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Seed of the random inputs.")
@click.option(
    "--timeout",
    type=values.time_limit,
    default="10s",
    metavar="TIME",
    help="How long one call may take.",
)
@click.option("--unconfined", is_flag=True, help="Run even if your ops cannot be confined.")
@click.option(
    "--network",
    type=values.network,
    default="sealed",
    metavar="sealed|open",
    help="With sealed, your ops reach no host.",
)
@report_options
def command(
    words: tuple[str, ...],
    list_only: bool,
    seed: int,
    timeout: float,
    unconfined: bool,
    network: str,
    outputs: Outputs,
) -> None:
    """Check that an operation's laws catch wrong versions of it.

    An op has a reference implementation, laws (property tests) and defendants (wrong versions).
    With no argument, tries every built-in op. OP is an id, or a short name such as `and`.
    A MODULE, FILE or FOLDER is imported, and the ops and defendants that it declares are tried,
    in a process that cannot change your files.

    It exits 1 if a defendant escaped, and 3 if a reference breaks its laws or a law checked
    nothing. Every script in a FOLDER is imported, and so runs.
    """
    # Here, so that `--help` does not wait for numpy.
    from adlc.gauntlet.ops.launch import OpsGauntlet

    gauntlet = OpsGauntlet(
        words, unconfined, lambda text: click.echo(f"adlc: warning: {text}", err=True), network
    )
    if list_only:
        click.echo("\n".join(map(printable, gauntlet.listing())))
    else:
        finish_gauntlet(gauntlet.run(seed=seed, timeout=timeout), outputs)
