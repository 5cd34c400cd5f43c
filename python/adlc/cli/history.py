"""`adlc history`."""

import os
import sys
from dataclasses import asdict

import click

from adlc.guard.checkout import watched_root
from adlc.guard.store import Store
from adlc.history.seeds import read_seeds
from adlc.history.shown import read_history
from adlc.history.terminal import detail_lines, list_lines
from adlc.model.documents import format_json
from adlc.model.errors import AdlcError, InputError
from adlc.model.outputs import make_folder_for, replace_file
from adlc.model.text import counted, printable
from adlc.report.screen import show, width_of

_LISTED, _EXPORTED = 20, 200
_PATHS = 200


@click.command("history")
@click.argument("id", type=int, required=False)
@click.option(
    "--last",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Show the last N; by default {_LISTED}, or {_EXPORTED} with --json or --html.",
)
@click.option("--all", "is_whole", is_flag=True, help="Show all that is kept, and every path.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print it as JSON; with an ID, its diffs too."
)
@click.option("--html", metavar="FILE", help="Write a timeline with diffs as one HTML page.")
@click.option("--specs", is_flag=True, help="Print MCP calls as seeds for `adlc test --spec`.")
@click.option("--server", metavar="NAME", help="With --specs, the server whose calls to print.")
def command(
    id: int | None,
    last: int | None,
    is_whole: bool,
    as_json: bool,
    html: str | None,
    specs: bool,
    server: str | None,
) -> None:
    """Show the calls that agents made here, and what each changed.

    With an ID, show that call's arguments and diff. Credentials are redacted. The exit code is 0
    whatever the verdicts were.
    """
    if specs and (as_json or html is not None or last):
        raise InputError("--specs prints all the seeds, and goes without --json, --html and --last")
    if server is not None and not specs:
        raise InputError("--server goes with --specs")
    if last and (is_whole or id is not None):
        raise InputError("--last goes without an ID and without --all")
    store = Store(watched_root("."))
    if specs:
        _print_seeds(store, id, server)
        return
    target = None if html is None else _checked(html, as_json)
    with_diffs = id is not None or target is not None
    history = read_history(
        store,
        id=id,
        last=None if is_whole else last or (_EXPORTED if as_json or target else _LISTED),
        most_changes=None if is_whole else _PATHS,
        with_diffs=with_diffs,
    )
    if target:
        from adlc.history.page import render

        _write(render(history), target)
    if as_json:
        click.echo(format_json({"format": 1, **asdict(history)}))
    elif not target:
        width = width_of(sys.stdout)
        if id is None:
            show(list_lines(history, width), sys.stdout)
        else:
            show(detail_lines(history.intervals[0], history.root, width), sys.stdout)


def _checked(typed: str, as_json: bool) -> str:
    from adlc.cli.outputs import Outputs

    target = "-" if typed == "/dev/stdout" else os.path.expanduser(typed)
    if target == "-" and as_json:
        raise InputError("--json and --html both write to standard output")
    return Outputs("history", {"html": target}).targets["html"]


def _write(page: str, target: str) -> None:
    if target == "-":
        click.echo(page.encode(), nl=False)
        return
    try:
        make_folder_for(target)
        # Its diffs may be of files that only their user can read.
        replace_file(target, page.encode(), is_private=True)
    except OSError as error:
        raise AdlcError(f"cannot write {target}: {error.strerror}") from None
    click.echo(f"Wrote {printable(target)}", err=True)


def _print_seeds(store: Store, id: int | None, server: str | None) -> None:
    servers = read_seeds(store, id=id)
    if not servers:
        what = (
            "no call of an MCP server has been recorded" if id is None else f"{id} is no MCP call"
        )
        raise InputError(f"{what}. Put `adlc proxy --` before the server's command")
    if server is None and len(servers) == 1:
        [server] = servers
    if server not in servers:
        names = ", ".join(map(repr, servers))
        raise InputError(f"choose a server with --server NAME; there are calls of {names}")
    seeds = servers[server or ""]
    for why, count in seeds.left_out.items():
        click.echo(f"Left out {counted(count, 'call')} that {why}.", err=True)
    if not seeds.specs:
        raise InputError(f"no call of {server!r} can be a seed")
    click.echo(format_json(seeds.specs))
