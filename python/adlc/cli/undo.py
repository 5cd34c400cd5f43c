"""`adlc undo`."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import click

from adlc.cli.exits import Exit
from adlc.guard.checkout import watched_root
from adlc.guard.undo import Undo, undo
from adlc.model.history import WHY_LEFT
from adlc.model.text import counted, printable

_SHOWN = 20
_VERBS = {"created": "restore", "modified": "revert ", "deleted": "remove "}


@click.command("undo")
@click.argument("id", type=int, required=False)
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--partial", is_flag=True, help="Put back the paths that can be, and leave the rest.")
def command(id: int | None, dry_run: bool, partial: bool) -> None:
    """Put back what a call changed.

    ID is from `adlc history`; by default it is the last change not yet undone. If one of its paths
    has changed since, nothing is changed, and the exit code is 1.

    An ID is needed if two agents were active within 15 minutes of that call, if adlc did not see
    the call whole, or if a later loss cannot be undone.
    """
    done = undo(watched_root("."), id, is_dry=dry_run, is_partial=partial)
    is_refused = bool(done.plan.obstacles) and not (partial or done.is_resumed)
    for line in _lines(done, dry_run, is_refused):
        click.echo(printable(line))
    sys.exit(Exit.FAILED if done.plan.obstacles else Exit.PASSED)


def _lines(done: Undo, is_dry: bool, is_refused: bool) -> Iterator[str]:
    plan = done.plan
    if is_refused:
        yield f"Nothing was changed. `adlc undo {done.target}` cannot put everything back:"
        yield from _by_reason(plan.obstacles)
        if plan.steps:
            yield f"`adlc undo {done.target} --partial` puts back the other paths."
        return
    if done.is_resumed:
        yield f"The undo of {done.target} had been cut short. What it had left to do:"
    steps = sorted((it for it in plan.steps if not it.is_noise), key=lambda it: ".git/" in it.path)
    yield from _some((f"  {_VERBS[it.kind]} {it.path}" for it in steps), is_whole=is_dry)
    if plan.left or plan.obstacles:
        yield "Left as it is:"
        yield from _by_reason({**plan.obstacles, **plan.left})
    paths = counted(len(steps), "path")
    if done.id:
        yield f"Undid {done.target}: {paths}. `adlc undo {done.id}` takes that back."
    elif steps:
        yield f"Undoing {done.target} would change {paths}. Nothing was changed."
    else:
        yield f"{done.target} has nothing to put back. Nothing was changed."


def _by_reason(reasons: Mapping[str, str]) -> Iterator[str]:
    paths = defaultdict(list)
    for path, why in reasons.items():
        paths[why].append(path)
    for why, some in paths.items():
        more = f" and {len(some) - 5:,} more" if len(some) > 5 else ""
        named = f"{', '.join(some[:5])}{more}"
        yield f"  {counted(len(some), 'file') if why == WHY_LEFT['git object'] else named}: {why}"


def _some(lines: Iterable[str], *, is_whole: bool) -> Iterator[str]:
    every = list(lines)
    yield from every if is_whole else every[:_SHOWN]
    if not is_whole and len(every) > _SHOWN:
        yield f"  and {len(every) - _SHOWN:,} more"
