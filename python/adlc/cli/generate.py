"""`adlc generate`."""

import click

from adlc.generate.rules import RuleBasedGenerator
from adlc.model.documents import format_json, read_json
from adlc.model.fields import Place
from adlc.model.spec import ToolCallSpec


@click.command("generate")
@click.argument("spec_file", metavar="SPEC")
def command(spec_file: str) -> None:
    """Print the cases for a spec, as a JSON array."""
    spec = ToolCallSpec.from_json(read_json(spec_file), Place(spec_file))
    click.echo(format_json([case.to_json() for case in RuleBasedGenerator().generate(spec)]))
