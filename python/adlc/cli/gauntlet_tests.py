"""`adlc gauntlet tests`."""

import sys
from contextlib import suppress
from typing import Any

import click

from adlc.cli.options import file_choices, key_options, typed_choices
from adlc.cli.outputs import Outputs, finish_gauntlet, report_options, unproven_option
from adlc.config.gauntlet import OPTIONS, TARGETS, SuiteSettings, suite_settings_of
from adlc.gauntlet.accept import with_accepted
from adlc.gauntlet.suite.launch import run_suite_gauntlet
from adlc.model.errors import AdlcError, InputError
from adlc.model.fields import Location
from adlc.model.gauntlet import GauntletResult
from adlc.report.gauntlet_progress import gauntlet_progress

_EARLY = "A signal stopped the run before any sabotage was judged."
_NO_TARGETS = """\
nothing to sabotage. Name a module, or one function of it:

    adlc gauntlet tests shop.prices -- tests/test_prices.py

Or set `targets` in the [gauntlet] table of adlc.toml."""


class _Command(click.Command):
    """Click drops `--`, which here is all that tells targets from pytest's arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:at])
        ctx.params["pytest_args"] = tuple(args[at + 1 :]) if args[at:] else None
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PYTEST_ARGS]"]


@click.command(
    "tests", cls=_Command, short_help="Plant bugs in your functions; see if pytest finds them."
)
@click.argument("targets", nargs=-1, metavar="[MODULE[:FUNCTION]]...")
@key_options(OPTIONS)
@unproven_option
@report_options
def command(outputs: Outputs, list_unproven: bool, **options: Any) -> None:
    """Sabotage your functions in memory, and report the bugs that your pytest suite misses.

    Each such escape comes with an input that shows it and a test to paste. The tests run in a
    throw-away copy of the project, and can write nowhere else. Options override the [gauntlet]
    table of adlc.toml.

    \b
      adlc gauntlet tests shop.prices -- tests/test_prices.py
      adlc gauntlet tests shop.cart:Cart.total shop.tax:rate -- -m "not slow"
    """
    settings = _settings(options)
    so_far = [GauntletResult(prosecutor="tests", rulings=(), doubts=(_EARLY,), cut_short=True)]

    def finish(result: GauntletResult) -> None:
        finish_gauntlet(with_accepted(result, settings), outputs, list_unproven=list_unproven)

    try:
        with gauntlet_progress(sys.stderr) as (tell, warn):
            result = run_suite_gauntlet(settings, progress=tell, warn=warn, stopped=so_far.append)
    except (KeyboardInterrupt, SystemExit):
        # The exit code is the signal's, whatever the result so far.
        with suppress(AdlcError, OSError, SystemExit):
            finish(so_far[-1])
        raise
    finish(result)


def _settings(options: dict[str, Any]) -> SuiteSettings:
    typed = typed_choices((TARGETS, *OPTIONS), options)
    if options["pytest_args"] is not None:
        typed = typed.with_value("pytest_args", options["pytest_args"], Location("--"))
    choices = file_choices(options["settings_file"], of_suite=True).overridden_by(typed)
    if not choices.values.get("targets"):
        raise InputError(_NO_TARGETS)
    return suite_settings_of(choices)
