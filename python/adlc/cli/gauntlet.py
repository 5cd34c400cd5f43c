"""`adlc gauntlet`."""

import click

from adlc.cli.lazy import LazyGroup


@click.group(
    "gauntlet",
    cls=LazyGroup,
    modules={name: f"gauntlet_{name}" for name in ("ops", "tests", "server")},
)
def command() -> None:
    """Plant sabotage and report what the tests let escape."""
