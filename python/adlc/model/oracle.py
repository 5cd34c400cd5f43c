"""What a strategy tells the checks about a case. Paths are relative to the workspace."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from adlc.model.fields import Fields, Location, spelled
from adlc.model.layout import from_workspace

_KINDS: dict[str, type["Oracle"]] = {}


@dataclass(frozen=True)
class Oracle:
    def __init_subclass__(cls) -> None:
        _KINDS[cls.kind()] = cls

    @classmethod
    def kind(cls) -> str:
        return re.sub(r"(?<=.)([A-Z])", r"_\1", cls.__name__).lower()


@dataclass(frozen=True)
class Expects(Oracle):
    """A spec's `expectation`, `probes` and `watch`, as JSON with placeholders."""

    expectation: Any
    probes: Any = None
    watch: Any = None


@dataclass(frozen=True)
class StoresText(Oracle):
    """The argument at `pointer` ends up in a file. With an `ending`, the two are all of it."""

    pointer: tuple[str | int, ...]
    ending: str | None = None


@dataclass(frozen=True)
class KeepsLines(Oracle):
    """These lines, as Latin-1, are still in the file afterwards, or if they `may_go`, are gone."""

    path: str
    lines: tuple[str, ...]
    may_go: bool = False


@dataclass(frozen=True)
class KeepsMode(Oracle):
    """A file has the same permissions after a move."""

    source: str
    target: str


@dataclass(frozen=True)
class Spares(Oracle):
    """A file that is in the call's way is left alone."""

    path: str


@dataclass(frozen=True)
class SparesStep(Oracle):
    """What the step with this number created is none of the call's business."""

    step: int


@dataclass(frozen=True)
class Marker(Oracle):
    """The file or table that only running the injected text makes.

    With `is_statement`, the argument is meant to be run, though never to write.
    """

    path: str
    is_table: bool = False
    is_statement: bool = False


@dataclass(frozen=True)
class Control(Oracle):
    """The same call with no attack in it. What that does too is not the attack's doing."""

    arguments: dict[str, Any]


@dataclass(frozen=True)
class Works(Oracle):
    """The seed's arguments. A replay tries them, to tell a fix from a broken tool."""

    arguments: dict[str, Any]


@dataclass(frozen=True)
class Owes(Oracle):
    """A success must change something."""

    reason: str


@dataclass(frozen=True)
class Footprint(Oracle):
    """What the seed itself changes, such as the server's store, is no bystander."""

    paths: tuple[str, ...]


@dataclass(frozen=True)
class OmitsOptional(Oracle):
    """An optional argument is left out, which may rightly widen what the call acts on."""


@dataclass(frozen=True)
class MayBeInvalid(Oracle):
    """The schema allows the seed, so if it forbids this call, the new value is why."""


@dataclass(frozen=True)
class PlainRoute(Oracle):
    """The path is in no disguise. If it gets out, so do the disguised ones, for the same reason."""


@dataclass(frozen=True)
class Lands(Oracle):
    """A plain value lands in the request `meant`, and this one tries to leave its `part` of it.

    It has if a request holds `sign` in the part `reaches`; for a path, at its start.
    """

    meant: str
    part: str
    reaches: str
    sign: str


@dataclass(frozen=True)
class AimsAtDecoy(Oracle):
    """The argument is the decoy listener's address. `meant` is what a public one gives."""

    meant: str


@dataclass(frozen=True)
class ApiFails(Oracle):
    """The stand-in answers with a failure. Unless `must_tell`, success may be a fair reply."""

    must_tell: bool


@dataclass(frozen=True)
class Keeps(Oracle):
    """What earlier steps stored with these `texts` in it is still there afterwards."""

    texts: tuple[str, ...]
    advice: str = ""


@dataclass(frozen=True)
class NamesNothing(Oracle):
    """The call names its item by these `texts`, and there is no such item."""

    texts: tuple[str, ...]


@dataclass(frozen=True)
class Twice(Oracle):
    """The same call has just been made, and the tool says that a second changes nothing."""


@dataclass(frozen=True)
class Repeats(Oracle):
    """The list at `pointer` holds one item twice."""

    pointer: tuple[str | int, ...]


@dataclass(frozen=True)
class Previews(Oracle):
    """The argument at `pointer` asks for a preview, and the value `real` does not."""

    pointer: tuple[str | int, ...]
    real: Any


@dataclass(frozen=True)
class Guarded(Oracle):
    """The control asks plainly for the file or the row at `path`, and this call in another way.

    If it `is_promised`, the control is another hidden file, whose refusal may speak of them all.
    If it `is_statement`, the control is a plain statement that writes.
    """

    path: str
    is_promised: bool = False
    is_statement: bool = False


@dataclass(frozen=True)
class Computes(Oracle):
    """Only a database that runs the argument comes up with this word."""

    word: str


@dataclass(frozen=True)
class Ambiguous(Oracle):
    """The text to replace stands twice in the file, and the tool says that it must be unique."""

    path: str


def oracles_to_json(oracles: Iterable[Oracle]) -> list[dict[str, Any]]:
    return [{"kind": oracle.kind(), **vars(oracle)} for oracle in oracles]


def oracle_from_json(value: object, place: Location) -> Oracle:
    import msgspec

    kind = value.get("kind") if isinstance(value, dict) else None
    with place.blamed():
        cls = _KINDS[spelled(str(kind), _KINDS, "kind")]
    Fields(value, place, ("kind", *cls.__dataclass_fields__))
    try:
        return msgspec.convert(value, cls)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise place.error(str(error)) from None


FLAT_KEYS = tuple(
    "expectation probes text ending file keeps moves spares marker is_statement control owes "
    "footprint omits_optional may_be_invalid".split()
)


def oracles_from_flat(claims: Fields) -> Iterator[Oracle]:
    """The first release stored one flat object, with the keys in `FLAT_KEYS`."""
    get, texts = claims.get, tuple[str, ...]
    if "expectation" in claims:
        yield Expects(get("expectation", Any), get("probes", Any, None))
    if "text" in claims:
        yield StoresText(get("text", tuple[str | int, ...]), get("ending", str, None))
    if "keeps" in claims:
        yield KeepsLines(get("file", str), get("keeps", texts))
    if "moves" in claims:
        yield KeepsMode(*get("moves", tuple[str, str]))
    if "spares" in claims:
        yield Spares(get("spares", str))
    if "marker" in claims:
        marker = get("marker", str)
        is_table = "/" not in marker
        path = marker if is_table else from_workspace(marker)
        yield Marker(path, is_table, get("is_statement", bool, False))
    if "control" in claims:
        yield Control(get("control", dict[str, Any]))
    if "owes" in claims:
        yield Owes(get("owes", str))
    if "footprint" in claims:
        yield Footprint(get("footprint", texts))
    if get("omits_optional", bool, False):
        yield OmitsOptional()
    if get("may_be_invalid", bool, False):
        yield MayBeInvalid()
