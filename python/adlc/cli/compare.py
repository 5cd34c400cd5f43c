"""`adlc compare`."""

import click

from adlc.cli.outputs import Outputs, finish, options_for
from adlc.engine.saved import load_result
from adlc.model.comparison import Comparison, compare
from adlc.model.errors import InputError
from adlc.model.result import ServerIdentity
from adlc.report.comparison import comparison_lines
from adlc.report.screen import width_of

_FORMATS = {"json": "JSON", "markdown": "Markdown, for a pull request", "junit": "JUnit XML"}


@click.command("compare")
@click.argument("old", metavar="OLD.json")
@click.argument("new", metavar="NEW.json")
@click.option("--strict", is_flag=True, help="Fail on a new or changed description too.")
@options_for(_FORMATS)
def command(old: str, new: str, strict: bool, outputs: Outputs) -> None:
    """Show what a new version of a server changed.

    Each file is what `adlc test --json FILE` wrote. Exits 1 if the new version has a new
    effect (such as a file written or a request sent) or a new failing finding. Exits 3 if a run
    was cut short or has no effects recorded.
    """
    try:
        results = {f"The old result, {old},": load_result(old)}
        results[f"The new result, {new},"] = load_result(new)
    except InputError as error:
        unknown = ServerIdentity("", "", "")
        outputs.replace_old(Comparison(unknown, unknown, (), doubts=(str(error),)))
        raise
    result = compare(results).strictly() if strict else compare(results)
    finish(result, comparison_lines(result, width_of(outputs.stream)), outputs)
