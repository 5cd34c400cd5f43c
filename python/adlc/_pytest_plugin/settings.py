"""The settings for a test file, whichever folder pytest was started in."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from adlc.arena.arena import Arena
from adlc.config import values
from adlc.config.choices import Choices
from adlc.config.file import NAME, find_choices, read_choices
from adlc.config.keys import COMMAND, KEYS, LIMITS, OPTIONS
from adlc.config.load import read_seeds, settings_of
from adlc.config.settings import Settings
from adlc.model.errors import InputError
from adlc.model.fields import Fields, Location
from adlc.model.spec import ToolCallSpec

_ROOT_MARKS = (NAME, "pyproject.toml", "package.json", ".git")
_OPTIONS = ("settings", *(key.name for key in OPTIONS if key.name != "shard"))


def arena_for(folder: Path) -> Arena:
    choices = find_choices(folder)
    # The rest is the server's, and may need variables that this test has no use for.
    own = {name: choices.values[name] for name in ("fixture", *LIMITS) if name in choices.values}
    settings = settings_of(replace(choices, values=own))
    return Arena(settings.fixture, limits=settings.limits)


def settings_for(
    folder: Path,
    specs: Sequence[object] | None,
    command: Sequence[object],
    options: Mapping[str, object],
) -> Settings:
    """For a test file in `folder`. pytest picks the tests, so a `shard` has no say."""
    place = Location("server_tests" if specs is None else "spec_tests")
    # `with` is a keyword, so Python code writes `with_`.
    keys = {name.removesuffix("_"): _written(value) for name, value in options.items()}
    given = Fields(keys, place, _OPTIONS)
    if "settings" in given:
        choices = read_choices(_found(folder, given.get("settings", str)))
    else:
        choices = find_choices(folder)
    words = _words(command, folder, place)
    typed = Choices(_holder(folder, words))
    if words:
        # An editor or `.venv/bin/pytest` does not put the tests' Python on PATH.
        words[0] = sys.executable if words[0] in ("python", "python3") else words[0]
        typed = typed.with_written(COMMAND, words, place)
    for name in (name for name in _OPTIONS[1:] if name in given):
        written = given.get(name, Any)
        home = _holder(folder, written if isinstance(written, list) else [written])
        value = Choices(home).with_written(KEYS[name], written, place / name).values[name]
        typed = typed.with_value(name, value, place / name)
    settings = replace(settings_of(choices.overridden_by(typed)), shard=None)
    if not settings.command and not settings.url:
        raise place.error("no server to test. Give its command, or set `command` in adlc.toml")
    if specs is None:
        return settings
    seeds = [seed for spec in specs for seed in _seeds(folder, spec, place / "spec")]
    if not seeds:
        raise place.error("the list holds no spec")
    tools = tuple(dict.fromkeys(seed.tool for seed in seeds))
    others = (seed for seed in settings.seeds if seed.tool not in tools)
    return replace(settings, seeds=(*seeds, *others), tools=tools)


def _words(command: Sequence[object], folder: Path, place: Location) -> list[Any]:
    """One list, or one line that is not a program's path, is read as `command` in the file is."""
    words: list[Any] = _written(command)
    match words:
        case [list() as whole]:
            return whole
        case [str() as line] if not os.path.exists(_found(folder, line)):
            with place.blamed():
                return list(values.words(line))
    return words


def _seeds(folder: Path, spec: object, place: Location) -> list[ToolCallSpec]:
    if isinstance(spec, ToolCallSpec):
        return [spec]
    if isinstance(spec, str | os.PathLike):
        return read_seeds(_found(folder, os.fspath(spec)))
    if not isinstance(spec, dict):
        raise InputError(f"{place.source}: {spec!r} is not a file, a dict or a ToolCallSpec")
    return [ToolCallSpec.from_json(spec, place, as_seed=True)]


def _written(value: Any) -> Any:
    """A Python value as it would stand in a settings file."""
    if isinstance(value, Mapping):
        return {name: _written(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_written(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _found(folder: Path, name: str) -> Path:
    return _holder(folder, [name]) / os.path.expanduser(name)


def _holder(folder: Path, words: Iterable[object]) -> Path:
    """The nearest folder in which one of `words` is a relative path, or else the project's."""
    names = [word for word in words if isinstance(word, str) and not os.path.isabs(word)]
    *nearer, root = _up_to_root(folder)
    for candidate in nearer:
        if any(os.path.exists(candidate / name) for name in names if name.strip("./")):
            return candidate
    return root


def _up_to_root(folder: Path) -> Iterator[Path]:
    """A project with no mark ends at the current folder, if the test file is in that."""
    folders = (folder, *folder.parents)
    marked = (up for up in folders if any(os.path.exists(up / mark) for mark in _ROOT_MARKS))
    root = next(marked, Path.cwd() if Path.cwd() in folders else folder)
    yield from folders[: folders.index(root) + 1]
