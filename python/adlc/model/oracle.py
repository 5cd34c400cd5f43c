"""What a strategy tells the checks about a case. Paths are relative to the workspace."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from adlc.model.fields import Location, Shape, class_of, read_fields
from adlc.model.pointer import replaced, value_at

_KINDS: dict[str, type["Oracle"]] = {}


@dataclass(frozen=True)
class Oracle:
    """Stored under its class's name, so a class that is renamed needs a migration."""

    kind: ClassVar[str]

    JSON = Shape(derived=("kind",))

    def __init_subclass__(cls) -> None:
        cls.kind = re.sub(r"(?<=.)([A-Z])", r"_\1", cls.__name__).lower()
        _KINDS[cls.kind] = cls

    @classmethod
    def from_json(cls, value: object, place: Location) -> "Oracle":
        from adlc.model.migrations import as_oracle_of_today

        value = as_oracle_of_today(value)
        return read_fields(class_of(value, place, _KINDS), value, place)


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
class Odd(Oracle):
    """The argument at `pointer` has an odd value in place of the `plain` one."""

    pointer: tuple[str | int, ...]
    plain: Any

    def value_in(self, arguments: Any) -> Any:
        return value_at(arguments, self.pointer)

    def plain_in(self, arguments: Any) -> Any:
        return replaced(arguments, self.pointer, self.plain)


@dataclass(frozen=True)
class Distinct(Oracle):
    """The name at `pointer` is much like that of the last item, which `keeps` these texts.

    The name `plain` is not.
    """

    pointer: tuple[str | int, ...]
    plain: str
    keeps: tuple[str, ...]


@dataclass(frozen=True)
class SeedHarms(Oracle):
    """The seed alters the bystanders with these `keys`, and has been judged for that."""

    keys: tuple[str, ...]


@dataclass(frozen=True)
class Bounded(Oracle):
    """The server refuses a plain `../` in this argument, so it means to keep to a folder."""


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
    """The files that the seed itself changes, such as the server's store."""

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
    If it `is_statement`, the control is a plain statement that writes. With a `change`, only one
    of that kind counts.
    """

    path: str
    is_promised: bool = False
    is_statement: bool = False
    change: str = ""


@dataclass(frozen=True)
class Computes(Oracle):
    """Only a database that runs the argument comes up with this word."""

    word: str


@dataclass(frozen=True)
class AddsCondition(Oracle):
    """The value ends in a condition of SQL that is true, and the control's in a false one."""


@dataclass(frozen=True)
class Ambiguous(Oracle):
    """The text to replace stands twice in the file, and the tool says that it must be unique."""

    path: str


@dataclass(frozen=True)
class KeepsLinks(Oracle):
    """After a plain rename, the links of these `styles` in the note `name` lead to the new file."""

    name: str
    styles: tuple[str, ...]


@dataclass(frozen=True)
class Matters(Oracle):
    """With the `other` value at `pointer`, the call should do something else."""

    pointer: tuple[str | int, ...]
    other: str | bool | int


@dataclass(frozen=True)
class Clears(Oracle):
    """The call before stored a value for the argument at `pointer`, which is now empty."""

    pointer: tuple[str | int, ...]


Form = Literal[
    "long_number",
    "calendar_date",
    "zoned_time",
    "long_text",
    "foreign_text",
    "markup",
    "fraction",
    "first_page",
    "second_entry",
]


@dataclass(frozen=True)
class Arrives(Oracle):
    """The value at `pointer` is of a `form` that is easily spoilt on its way."""

    pointer: tuple[str | int, ...]
    form: Form


@dataclass(frozen=True)
class AddsEntry(Oracle):
    """The call before has added an entry to a list, and this one is to add another."""


@dataclass(frozen=True)
class HasNextPage(Oracle):
    """Each list that the stand-in answers with has a second page."""


@dataclass(frozen=True)
class NamesTwo(Oracle):
    """Two records in the stand-in's lists have the name that the call gives."""


@dataclass(frozen=True)
class NoContent(Oracle):
    """The stand-in carries out the DELETE, and answers it with 204."""
