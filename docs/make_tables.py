"""Write the manual's tables and lists from adlc's registries.

Each goes between `<!-- NAME -->` and the next `<!-- end -->`, on whichever page has that mark.
"""

import inspect
import re
import textwrap
from pathlib import Path

import click

from adlc.checks.check import built_in
from adlc.cli.main import adlc
from adlc.config import gauntlet, keys
from adlc.gauntlet import laws
from adlc.gauntlet.server.sabotage import SABOTEURS
from adlc.model import strategy_names as named
from adlc.model.gauntlet import OF_SUITES
from adlc.strategies.strategy import strategies

FOLDER = Path(__file__).parent
_BLOCK = re.compile(r"(?s)(<!-- (?!end)([\w-]+) -->\n).*?(<!-- end -->)")


def table(header, rows):
    def line(cells):
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def listed(names):
    return textwrap.fill(", ".join(f"`{name}`" for name in names) + ".", 110)


def options(registry, in_file):
    def typed(key):
        if key is keys.COMMAND:
            return "`-- COMMAND`"
        value = f" {key.metavar}" if key.metavar else ""
        return f"`{key.option}{value}`{'…' if key.singular else ''}"

    rows = [(typed(it), f"`{it.name}`" if it.name in in_file else "", it.help) for it in registry]
    return table(("option", "key", "meaning"), rows)


def commands():
    context = click.Context(adlc)
    found = [adlc.get_command(context, name) for name in adlc.list_commands(context)]
    rows = [(f"`{it.name}`", it.get_short_help_str(200)) for it in found]
    return table(("command", "purpose"), rows)


def blocks():
    checks = [(f"`{it.name}`", it.severity, it.meaning) for it in built_in().values()]
    by_name = (*named.OF_STEPS, *named.OF_BYSTANDERS, *named.OF_ARRIVAL, *named.OF_ANSWERS)
    functions = inspect.getmembers(laws, inspect.isfunction)
    return {
        "checks": table(("check", "severity", "what was seen"), checks),
        "strategies": listed(sorted({*strategies(), *by_name})),
        "commands": commands(),
        "options": options(keys.KEYS.values(), keys.KEYS.keys() - keys.ONLY_TYPED),
        "suite-options": options(gauntlet.OPTIONS, gauntlet.SUITE_KEYS),
        "suite-classes": listed(OF_SUITES),
        "server-classes": listed(SABOTEURS),
        "laws": listed(
            name for name, it in functions if it.__module__ == laws.__name__ and name[0] != "_"
        ),
    }


def filled(page, made):
    """Marks that `made` lacks stay as they are: benches/publish.py fills those."""
    return _BLOCK.sub(lambda it: f"{it[1]}{made[it[2]]}\n{it[3]}" if it[2] in made else it[0], page)


if __name__ == "__main__":
    made = blocks()
    for path in FOLDER.glob("*.md"):
        path.write_text(filled(path.read_text(encoding="utf-8"), made), encoding="utf-8")
