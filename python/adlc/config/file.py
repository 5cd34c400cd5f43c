"""Finding and reading adlc.toml, or `[tool.adlc]` in pyproject.toml."""

import os
import re
from pathlib import Path
from typing import Any

from adlc.config import values
from adlc.config.choices import Choices
from adlc.config.gauntlet import SUITE_KEYS
from adlc.config.keys import KEYS, LIMITS, ONLY_TYPED
from adlc.model.answer import Answer
from adlc.model.documents import MAX_NESTING, read_text
from adlc.model.errors import InputError
from adlc.model.fields import Fields, Location
from adlc.model.finding import Acceptance
from adlc.model.migrations import RETIRED_IN_GAUNTLET_TABLE
from adlc.model.probe_spec import ProbeSpec
from adlc.model.spec import ToolCallSpec

NAME = "adlc.toml"
MAX_CHARACTERS = 2**20
OF_THE_GUARD = ("allowed", "protected", "ignore", "watch", "max_store")

_SHARED = "pyproject.toml"
_SINGULARS = {k.singular: k.name for k in KEYS.values() if k.singular and k.singular != k.name}
_TABLES = ("limits", "seeds", "probes", "replies", "accept", "gauntlet", "guard")
_OF_A_REPLY = ("headers", "json", "url")
_OF_A_SUITE = (*SUITE_KEYS, *RETIRED_IN_GAUNTLET_TABLE)
_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
# The parser's time and memory are quadratic in the length of a dotted key.
_LONG_KEY = re.compile(
    r"""(?m)(?:^|[\[{,])(?:[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.){100}"""
)


def find_choices(start: Path, *, of_suite: bool = False) -> Choices:
    """From the nearest settings file in `start` or above it. With none, nothing is chosen."""
    start = Path(os.path.abspath(start))
    for folder in (start, *start.parents):
        if os.path.lexists(folder / NAME):
            return read_choices(folder / NAME, of_suite=of_suite)
        shared = folder / _SHARED
        if _mentions_adlc(shared):
            table, place = _own_table(parse_toml(read_text(shared), shared), shared)
            if table is not None:
                return _choices(table, place, shared, of_suite)
    return Choices(start)


def read_choices(path: Path, *, of_suite: bool = False) -> Choices:
    """Those of a server, or else `of_suite`, for `adlc gauntlet tests`. The others are not read."""
    table, place = _own_table(parse_toml(read_text(path), path), path)
    if table is None:
        raise InputError(f"{path}: there is no [tool.adlc] table")
    return _choices(table, place, path, of_suite)


def guard_table(path: Path, content: Path | None = None) -> tuple[object, Location]:
    """`[guard]` as it is written, or None. `content` is where to read the file, if elsewhere."""
    content = content or path
    is_read = os.path.lexists(content) if path.name == NAME else _mentions_adlc(content)
    table, place = _own_table(parse_toml(read_text(content), path) if is_read else {}, path)
    if not isinstance(table, dict):
        return None, place
    return Fields(table, place, (*KEYS, *_SINGULARS, *_TABLES), format=1).get(
        "guard", Any, None
    ), place / "guard"


def _mentions_adlc(path: Path) -> bool:
    """Another project's file may be broken, which matters only if it speaks of adlc."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return b"adlc" in file.read(4 * MAX_CHARACTERS).replace(b"\0", b"").lower()


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    import tomllib

    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path}: longer than the limit of {MAX_CHARACTERS:,} characters")
    if _LONG_KEY.search(text):
        raise InputError(f"{path}: {_TOO_DEEP}")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path}: {_TOO_DEEP}") from None
    except ValueError as error:
        # Only the key and what may be a misspelt boolean: the rest could be a secret.
        number = re.search(r"at line (\d+)", str(error))
        row = text.split("\n")[int(number[1]) - 1] if number else ""
        start = re.match(r"(?i)\s*([\w-]{1,40}( *= *(true|false|yes|no)\b)?)", row)
        raise InputError(
            f"{path}: not TOML: {error}" + (f": {start[1]}" if start else "")
        ) from None


def _check_values(value: object, place: Location, depth: int = 0) -> None:
    """Only what JSON has, since seeds and probes are sent and saved as JSON."""
    if depth > MAX_NESTING:
        raise Location(place.source).error(_TOO_DEEP)
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_values(item, place / step if depth < 2 else place, depth + 1)
    elif not isinstance(value, str | int | float):
        raise place.error(f"put the date or time {value} in quotes")


def _refuse_strays(fields: Fields) -> None:
    """A key added at the end of the file belongs to the last table, which surprises people."""
    own = {"replies": _OF_A_REPLY, "gauntlet": _OF_A_SUITE, "guard": OF_THE_GUARD}
    for name in ("limits", "seeds", "replies", "accept", "gauntlet", "guard"):
        for item, place in fields.each(name):
            for key in item if isinstance(item, dict) else ():
                if key in KEYS and key not in (*LIMITS, "server", *own.get(name, ())):
                    raise place.error(f"{key} is in this table; move it above the first [table]")


def _own_table(document: dict[str, Any], path: Path) -> tuple[object, Location]:
    place = Location(os.fspath(path))
    tool = document.get("tool")
    names = [name for name in tool if name.lower() == "adlc"] if isinstance(tool, dict) else []
    if names and (path.name != NAME or len(document) == 1):
        return document["tool"][names[0]], place / "tool" / names[0]
    return (None if path.name == _SHARED else document), place


def _choices(table: object, place: Location, path: Path, of_suite: bool) -> Choices:
    file = Path(os.path.abspath(path))
    fields = Fields(table, place, (*KEYS, *_SINGULARS, *_TABLES), format=1)
    choices = Choices(file.parent, file=file)
    if of_suite:
        return _with_suite(choices, fields)
    _check_values(table, place)
    _refuse_strays(fields)
    limits = Fields(fields.get("limits", Any, {}), place / "limits", LIMITS)
    for source, names in ((fields, (*KEYS, *_SINGULARS)), (limits, LIMITS)):
        for name in filter(source.__contains__, names):
            key = KEYS[_SINGULARS.get(name, name)]
            if key.name in ONLY_TYPED:
                why = f"a file cannot grant this; give {key.option} on the command line"
                raise (source.place / name).error(why)
            if key.name in choices.values:
                raise (source.place / name).error(f"{key.name} is already set")
            choices = choices.with_written(key, source.get(name, Any), source.place / name)
    tables = {
        "seeds": tuple(ToolCallSpec.from_json(*it, as_seed=True) for it in fields.each("seeds")),
        "probes": fields.get("probes", tuple[ProbeSpec, ...], ()),
        "replies": fields.get("replies", tuple[Answer, ...], ()),
        "accept": {key: it for key, it in _accepted(fields).items() if not _is_defendant(key)},
    }
    for name, value in tables.items():
        choices = choices.with_value(name, value, place / name)
    return choices


def _with_suite(choices: Choices, fields: Fields) -> Choices:
    table = Fields(fields.get("gauntlet", Any, {}), fields.place / "gauntlet", _OF_A_SUITE)
    for name in filter(table.__contains__, SUITE_KEYS):
        choices = choices.with_written(SUITE_KEYS[name], table.get(name, Any), table.place / name)
    reasons = {key: it.reason for key, it in _accepted(fields).items() if _is_defendant(key)}
    return choices.with_value("accept", reasons, fields.place / "accept")


def _is_defendant(accepted: str) -> bool:
    """A finding's id has a hyphen, and neither a colon nor a wildcard."""
    return ":" in accepted or ("*" in accepted and "-" not in accepted)


def _accepted(fields: Fields) -> dict[str, Acceptance]:
    reasons: dict[str, Acceptance] = {}
    for item, place in fields.each("accept"):
        if not isinstance(item, dict):
            raise place.error('expected a table such as {id = "...", reason = "..."}')
        entry = Fields(item, place, ("id", "reason", "paths"))
        written, reason = entry.get("id", str), entry.get("reason", str, "").strip()
        with (place / "id").blamed():
            finding = values.text(written).strip().lower()
        if not reason:
            raise (place / "reason").error("missing; say why you accept this")
        if finding in reasons:
            raise (place / "id").error(f"{finding} is already accepted")
        if "paths" in entry and _is_defendant(finding):
            raise (place / "paths").error("only a finding has paths, and this id is a defendant's")
        with (place / "paths").blamed():
            paths = values.globs(entry.get("paths", Any)) if "paths" in entry else None
        reasons[finding] = Acceptance(reason, paths)
    return reasons
