"""`adlc hook install` and `uninstall`. A host's own `adlc hook` never gets as far as click."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from adlc import _native
from adlc.cli.exits import Exit
from adlc.guard.checkout import history_of, holds, home, root_for
from adlc.guard.recorder import Recorder
from adlc.hosts.settings import Settings, own_words
from adlc.hosts.table import HOSTS
from adlc.model.errors import AdlcError, InputError
from adlc.model.text import printable

_host = click.argument("host", type=click.Choice(list(HOSTS)))


@click.group("hook")
def command() -> None:
    """Watch an agent's calls through its host's hooks.

    With no command it is what the host runs before and after each call, with the event on standard
    input. It never blocks or approves a call. `--host HOST` says whose settings it stands in.
    """


@command.command()
@_host
def install(host: str) -> None:
    """Add the hook to this project's settings for a host."""
    root = root_for(".")
    if holds(root, home()):
        raise InputError(f"{root} holds your whole home. Run this in a project's folder")
    settings = Settings(root, HOSTS[host])
    _check_start(root)
    settings.add_hook()
    was_watched = _catch_up(root)
    verb = "Added the hook to" if settings.save() else "The hook is already in"
    _say(f"{verb} {settings.path}.")
    report = Recorder(root).prepare()
    if report.fault:
        _say(f"Nothing can be watched yet: {report.fault}")
        sys.exit(Exit.INCONCLUSIVE)
    # A history that was there would now report this very change to the settings.
    news = [] if was_watched else report.for_user.splitlines()
    for line in (*_summary(root, settings), *news):
        _say(line)


@command.command()
@_host
def uninstall(host: str) -> None:
    """Take the hook out of this project's settings for a host."""
    root = root_for(".")
    settings = Settings(root, HOSTS[host])
    settings.remove_hook()
    was_watched = _catch_up(root)
    if not settings.save():
        _say(f"The hook is not in {settings.path}. Nothing was changed.")
        return
    _say(f"Took the hook out of {settings.path}.")
    if was_watched:
        Recorder(root).prepare()
        _say(f"The history stays in {history_of(root)}.")


def _check_start(root: str) -> None:
    words = [*own_words()[:-2], "-c", "import adlc._native"]
    done = subprocess.run(words, cwd=root, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise AdlcError(
            f"a hook ignores PYTHONPATH and the current folder, and {words[0]} cannot load adlc "
            "without them. Install adlc, as with `uv tool install adlc`"
        )


def _catch_up(root: str) -> bool:
    """Whether it has a history. If so, what changed before now is recorded apart."""
    if not os.path.isdir(history_of(root)):
        return False
    report = Recorder(root).prepare()
    for line in [] if report.fault else report.for_user.splitlines():
        _say(line)
    return True


def _summary(root: str, settings: Settings) -> Iterator[str]:
    host = settings.host
    yield "It names this machine's Python, so do not commit it."
    yield ""
    yield f"Watched: what each call of {host.title} changes in {root},"
    yield "  in the shell profiles and keys in your home, and in the `watch` of [guard]."
    yield "Not watched: other paths, the `ignore` of [guard], reads, programs and the network."
    yield f"No hook runs for {host.unwatched}."
    yield "  Such changes are recorded at the next hook."
    yield from host.limits
    yield ""
    yield "Next:"
    yield from (f"  {step}" for step in host.steps)
    if host.name == "codex" and _is_linked_worktree(root):
        yield "  Run this in the main checkout too: Codex takes a worktree's hooks from there."
    if host.switch and settings.turns_hooks_off:
        yield f"  Take {host.switch[0]} out of {host.file}: it turns every hook off."
    if not settings.is_plain_utf8:
        yield f"  Save {host.file} as UTF-8 with no byte order mark, or it may not be read."
    if any(holds(root, os.path.realpath(it)) for it in (sys.prefix, _native.__file__)):
        yield "  adlc itself lies in this checkout, where a call can change or delete it. Install"
        yield "  it outside, as with `uv tool install adlc`, and run this again."


def _is_linked_worktree(root: str) -> bool:
    link = Path(root, ".git")
    return link.is_file() and link.read_bytes().split(b"/")[-2:-1] == [b"worktrees"]


def _say(line: str) -> None:
    click.echo(printable(line))
