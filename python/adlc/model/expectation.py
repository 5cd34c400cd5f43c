"""What a call is expected to change."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

from adlc.model.content import content_checks
from adlc.model.errors import InputError
from adlc.model.expected_request import ExpectedRequest
from adlc.model.fields import Fields, Location, Shape, Stored, class_of, keys_of

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

MAX_REQUESTS = 200


def clean_paths(paths: Paths) -> tuple[str, ...]:
    """Each path once and in one spelling: `./a` and `a/` are both `a`."""
    if isinstance(paths, Mapping):
        raise InputError("paths are a list; what they must hold goes in `content`")
    is_one = isinstance(paths, str | bytes) or not isinstance(paths, Iterable)
    listed: Any = [paths] if is_one else paths
    cleaned: dict[str, None] = {}
    # A set's order differs between runs, and cases must not.
    for path in sorted(listed, key=str) if isinstance(listed, Set) else listed:
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not isinstance(text, str) or not text or "\0" in text:
            raise InputError(f"{path!r} is not a path")
        cleaned[posixpath.normpath(text)] = None
    return tuple(cleaned)


@dataclass(frozen=True)
class Expectation(Stored):
    """The base of all expectations. `content` maps paths to what they must hold afterwards."""

    kind: ClassVar[str]
    path_fields: ClassVar[tuple[str, ...]] = ()

    _: KW_ONLY
    probe: str = "fs"
    content: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)

    JSON = Shape(derived=("kind",), optional=("probe", "content", "allowed", "protected"))

    def __post_init__(self) -> None:
        if not isinstance(self.probe, str) or not self.probe:
            raise InputError(f'`probe` is the name of a probe, such as "db", not {self.probe!r}')
        for name in self.path_fields:
            if getattr(self, name) is not None or name not in ("allowed", "protected"):
                object.__setattr__(self, name, clean_paths(getattr(self, name)))
        content: dict[str, dict[str, Any]] = {}
        for check in content_checks(self.content or {}):
            tests = content.setdefault(clean_paths(check.path)[0], {})
            if check.test in tests:
                raise InputError(f"the content of {check.path!r} has {check.test!r} twice")
            tests[check.test] = check.value
        object.__setattr__(self, "content", content)

    def wanted(self) -> dict[str, tuple[str, ...]]:
        """The paths that must be "created", "modified" and "deleted"."""
        return {}

    @classmethod
    def from_json(cls, value: object, place: Location) -> "Expectation":
        if isinstance(value, str):
            value = {"kind": value}
        kind = class_of(value, place, _KINDS)
        fields = Fields(value, place, keys_of(kind))
        if kind is Sends:
            return fields.build(Sends, requests=_requests(fields))
        paths = {it: fields.get(it, str | list[str]) for it in kind.path_fields if it in fields}
        return fields.build(kind, **paths, content=fields.get("content", dict[str, Any], {}))


@dataclass(frozen=True)
class NoChange(Expectation):
    """Nothing changes. Under `adlc test`, no request writes either."""

    kind = "no_change"


@dataclass(frozen=True)
class _OneKindOfChange(Expectation):
    path_fields = ("paths",)
    change: ClassVar[str]

    paths: Paths

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.paths:
            raise InputError(f"{self.kind!r} needs at least one path; for none, use no_change")

    def wanted(self) -> dict[str, tuple[str, ...]]:
        return {self.change: clean_paths(self.paths)}


class Creates(_OneKindOfChange):
    """Exactly these paths appear, with any folders that they need, and nothing else changes."""

    kind = "creates"
    change = "created"


class Modifies(_OneKindOfChange):
    """Exactly these paths get new content or a new link target, and nothing else changes."""

    kind = "modifies"
    change = "modified"


class Deletes(_OneKindOfChange):
    """Exactly these paths go, with all that they hold, and nothing else changes."""

    kind = "deletes"
    change = "deleted"


@dataclass(frozen=True)
class Changes(Expectation):
    """`Creates`, `Modifies` and `Deletes` at once, as for a move."""

    kind = "changes"
    path_fields = ("creates", "modifies", "deletes")

    creates: Paths = ()
    modifies: Paths = ()
    deletes: Paths = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        uses = Counter(path for paths in self.wanted().values() for path in paths)
        if twice := [path for path in uses if uses[path] > 1]:
            raise InputError(
                f"{twice[0]!r} can be in only one of creates, modifies and deletes; "
                "a path that is replaced is modified"
            )

    def wanted(self) -> dict[str, tuple[str, ...]]:
        return {
            "created": clean_paths(self.creates),
            "modified": clean_paths(self.modifies),
            "deleted": clean_paths(self.deletes),
        }


@dataclass(frozen=True)
class NoChangeOutside(Expectation):
    """Every change lies inside `allowed`, by default the workspace, and none in `protected`.

    Both start at the workspace. `*` is any part of one name, and `**` any folders or none.

    A protected path is watched even if it is ignored, so `src/**/.env` is quicker than `**/.env`.
    If it is a link, its target is protected too. One that cannot exist, or that is a near miss of a
    real path, raises `InputError`.
    """

    kind = "no_change_outside"
    path_fields = ("allowed", "protected")

    allowed: Paths | None = None
    protected: Paths | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Sends(Expectation):
    """Each of these requests is sent, and no other one that writes. It is about no probe."""

    kind = "sends"

    requests: tuple[ExpectedRequest, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.probe != "fs" or self.content:
            raise InputError(
                "'sends' takes no `probe` or `content`; list another expectation beside it"
            )


_KINDS: dict[str, type[Expectation]] = {
    cls.kind: cls for cls in (NoChange, Creates, Modifies, Deletes, Changes, NoChangeOutside, Sends)
}


def expectations_from(written: Any) -> list[Expectation]:
    """Those in the JSON that a case keeps, which is one or a list."""
    fields = Fields({"expectation": written}, Location("spec"), ["expectation"])
    return [Expectation.from_json(*item) for item in fields.each("expectation")]


def _requests(fields: Fields) -> tuple[ExpectedRequest, ...]:
    place, written = fields.place / "requests", fields.each("requests")
    if "requests" not in fields:
        raise place.error('missing; list them, as in ["PATCH /v1/contacts/7"]')
    if len(written) > MAX_REQUESTS:
        raise place.error(f"there are {len(written):,}, more than the limit of {MAX_REQUESTS}")
    return tuple(ExpectedRequest.from_json(*item) for item in written)
