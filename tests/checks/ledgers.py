"""Ledgers that are written down, with no server."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from adlc.arena.image import Image
from adlc.arena.tree import Item, Tree
from adlc.checks.check import Failure, built_in, no_controls
from adlc.guess.files import is_named_as_spare
from adlc.lab.changes import Changes
from adlc.ledger.delta import Moment
from adlc.ledger.ledger import Ledger, Outcome, Played, Setting
from adlc.mcp.declared import DeclaredTool
from adlc.mcp.messages import Reply, Tool
from adlc.model.case import ArenaCase
from adlc.model.diff import diff
from adlc.model.layout import WORKSPACE, in_arena
from adlc.model.snapshot import snapshot
from adlc.model.step import Call

DONE, REFUSED = Reply("ok", "done"), Reply("error", "no")


def database(script):
    with closing(sqlite3.connect(":memory:")) as made:
        made.executescript(script)
        return made.serialize()


def image(files):
    """From paths in the workspace to text, bytes, an `Item`, a JSON value, or None for no file."""
    with tempfile.TemporaryDirectory() as folder:
        with Tree(Path(folder)) as tree:
            tree.put(WORKSPACE, Item.folder())
            for path, it in files.items():
                it = json.dumps(it) if isinstance(it, dict | list) else it
                it = it.encode() if isinstance(it, str) else it
                if it is not None:
                    tree.put(in_arena(path), Item.file(it) if isinstance(it, bytes) else it)
        return Image.of(Path(folder), snapshot(folder))


def ledger(
    arguments=None,
    *,
    users=None,
    made=None,
    changes=None,
    later=(),
    reply=DONE,
    tool="act",
    oracles=(),
    case=None,
    played=None,
    setting=None,
    verdict=None,
    strays=(),
    **outcome,
):
    """The `users` files were there first, and the setup `made` more. The call has its `changes`.

    `later` are those of the steps that follow it, and `outcome` holds its other effects.
    """
    tool = Tool(tool) if isinstance(tool, str) else tool
    case = case or ArenaCase((Call(tool.name, arguments or {}),), oracles=tuple(oracles))
    states = [{**(users or {}), **(made or {})}]
    for each in (changes or {}, *later):
        states.append({**states[-1], **each})
    before, after, *rest = map(image, states)
    with tempfile.TemporaryDirectory() as scratch:
        found = Changes(Path(scratch)).in_arena(
            diff(before.snapshot, after.snapshot), before, after
        )
        effects = tuple(change for change, is_noise in found if not is_noise)
    return Ledger(
        case,
        (Outcome(reply, (*effects, *strays), **outcome),),
        DeclaredTool(tool),
        case.call.arguments,
        Setting(
            Path("/arena/workspace"),
            image(users or {}),
            may_be_spare=is_named_as_spare,
            **(setting or {}),
        ),
        before,
        after,
        verdict=verdict,
        moments=tuple(Moment(it, {}) for it in (before, after, *rest)),
        played=played or tuple(Played((reply,), "at a write") for _ in case.every_step),
    )


def ruling(name, seen, control=None):
    """`control` is the ledger of every control run, or a function from a case to one."""
    run = control if callable(control) else lambda _: control
    return built_in()[name].judge(seen, (lambda case, _: run(case)) if control else no_controls)


def severity(name, seen, control=None):
    """None if the check does not fail."""
    found = ruling(name, seen, control)
    return (found.severity or built_in()[name].severity) if isinstance(found, Failure) else None
