"""`adlc generate`."""

from textwrap import indent

import click

from adlc.model.documents import format_json, read_json
from adlc.model.errors import InputError
from adlc.model.fields import Location
from adlc.model.spec import ToolCallSpec
from adlc.model.text import printable
from adlc.probes.declared import build_probe
from adlc.probes.filesystem import Anchor
from adlc.probes.watched import parent_to_watch
from adlc.strategies.rules import RuleBasedGenerator


@click.command("generate")
@click.argument("spec_file", metavar="SPEC")
def command(spec_file: str) -> None:
    """Print the cases for a spec, as a JSON array."""
    place = Location(spec_file)
    spec = ToolCallSpec.from_json(read_json(spec_file), place)
    workspace = Anchor(spec.require_workspace())
    for probe in spec.probes:
        # The variable that url_env names may be set only where the cases are run.
        if "url_env" not in probe.declaration:
            build_probe(probe, workspace.real)
    with place.blamed():
        cases = RuleBasedGenerator().generate(spec)
    try:
        parent_to_watch(workspace, advice="")
    except InputError as error:
        click.echo(
            f"adlc: the path escape cases cannot be run here: {printable(str(error))}", err=True
        )
    # One at a time, since a large argument is repeated in every case.
    for number, case in enumerate(cases):
        click.echo(",\n" if number else "[\n", nl=False)
        click.echo(indent(format_json(case.to_json()), "  "), nl=False)
    click.echo("\n]")
