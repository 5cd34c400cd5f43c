"""Checks that users write."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from adlc.checks.check import Check, Failure, NotJudged, Ruling, built_in
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.effect import Effect
from adlc.model.errors import InputError
from adlc.model.finding import CHECK_NAME, Severity

_Function = TypeVar("_Function", bound=Callable[..., object])
_MARK = "_adlc_check"
_declared: list[Check] = []


@dataclass(frozen=True, slots=True)
class SeenReply:
    """What the server said. `is_error` if it said, by a flag or in words, that the call failed."""

    text: str
    structured: Any
    is_error: bool


@dataclass(frozen=True, slots=True)
class Seen:
    """One call and what it did. The `workspace` is as the call left it."""

    tool: str
    arguments: Mapping[str, Any]
    reply: SeenReply
    effects: tuple[Effect, ...]
    workspace: Path


def check(name: str, *, severity: Severity = "error") -> Callable[[_Function], _Function]:
    """Make a function a check of `adlc test`, in a file that `--plugin` names.

    It is given every call, with its `tool`, `arguments`, `reply`, `effects` and `workspace`, and
    returns a sentence to report a finding, or None. Its docstring is shown as the advice.
    """
    if not isinstance(name, str) or not CHECK_NAME.fullmatch(name):
        raise InputError('a check needs a name in lower case, as in @adlc.check("ledger_balances")')
    if severity not in get_args(Severity):
        raise InputError(f'the severity of {name} is "error" or "warning", not {severity!r}')

    def declare(function: _Function) -> _Function:
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
            raise InputError(f"the check {name} must be a plain function, with no async or yield")
        advice = " ".join((function.__doc__ or "").split())
        own = Check(
            *(name, severity, "a check of your own failed", advice),
            run=lambda seen, _: _run(name, function, seen),
            cause=lambda _, found: found.detail[:200],
            differs_by=lambda found: {found.detail[:200]},
        )
        setattr(function, _MARK, own)
        _declared.append(own)
        return function

    return declare


def checks_with(plugins: Iterable[Path]) -> dict[str, Check]:
    """The built-in checks, and then those in these files."""
    checks = dict(built_in())
    for path in plugins:
        for own in _loaded(path):
            if checks.setdefault(own.name, own) is not own:
                raise InputError(f"the plugin {path}: there is already a check named {own.name}")
    return checks


def _loaded(path: Path) -> list[Check]:
    if not path.is_file():
        raise InputError(f"the plugin {path} is not a file")
    _declared.clear()
    # As for a script, the files beside it can be imported.
    sys.path.append(str(path.parent))
    try:
        with redirect_stdout(sys.stderr):
            names = runpy.run_path(str(path), run_name="adlc_plugin")
    except (Exception, SystemExit) as error:
        raise InputError(f"the plugin {path} does not load: {_told(error, str(path))}") from None
    imported = (getattr(value, _MARK, None) for value in names.values())
    if not (found := [*_declared, *(each for each in imported if isinstance(each, Check))]):
        raise InputError(f"the plugin {path} has no function under @adlc.check(NAME)")
    return found


def _run(name: str, function: Callable[..., object], seen: Ledger) -> Ruling:
    # Copies, since a check may change what it is given.
    arguments, structured = deepcopy((seen.arguments, seen.reply.structured))
    reply = SeenReply(seen.reply.text, structured, guessed(seen).failed)
    given = Seen(seen.tool.name, arguments, reply, seen.effects, seen.setting.workspace)
    try:
        with redirect_stdout(sys.stderr):
            said = function(given)
    except AssertionError as error:
        said = str(error) or _told(error)
    except (Exception, SystemExit) as error:
        return NotJudged(f"the check {name} raised {_told(error)}", is_grave=True)
    if said is not None and not (isinstance(said, str) and said.strip()):
        return NotJudged(
            f"the check {name} must return a sentence or None, not {said!r:.80}", is_grave=True
        )
    return None if said is None else Failure(said)


def _told(error: BaseException, file: str | None = None) -> str:
    """The error, and where in the user's code it came from."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == (file or frames[0].filename)]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}".removesuffix(": ") + where
