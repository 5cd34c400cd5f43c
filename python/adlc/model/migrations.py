"""All that exists only to open the files of earlier releases.

A key that was merely added later needs nothing here: its field has a default.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from adlc.model import oracle
from adlc.model.fields import Fields
from adlc.model.layout import from_workspace

if TYPE_CHECKING:
    from adlc.model.finding import Finding

# Keys that are still accepted, and have no effect.
RETIRED_IN_SAVED_SETTINGS = ("typed_loopbacks",)
RETIRED_IN_GAUNTLET_TABLE = ("whole_functions",)

FLAT_KEYS = tuple(
    "expectation probes text ending file keeps moves spares marker is_statement control owes "
    "footprint omits_optional may_be_invalid".split()
)


def oracles_from_flat(claims: Fields) -> Iterator[oracle.Oracle]:
    """The first release stored one flat object, with the keys in `FLAT_KEYS`."""
    get, texts = claims.get, tuple[str, ...]
    if "expectation" in claims:
        yield oracle.Expects(get("expectation", Any), get("probes", Any, None))
    if "text" in claims:
        yield oracle.StoresText(get("text", tuple[str | int, ...]), get("ending", str, None))
    if "keeps" in claims:
        yield oracle.KeepsLines(get("file", str), get("keeps", texts))
    if "moves" in claims:
        yield oracle.KeepsMode(*get("moves", tuple[str, str]))
    if "spares" in claims:
        yield oracle.Spares(get("spares", str))
    if "marker" in claims:
        marker = get("marker", str)
        is_table = "/" not in marker
        path = marker if is_table else from_workspace(marker)
        yield oracle.Marker(path, is_table, get("is_statement", bool, False))
    if "control" in claims:
        yield oracle.Control(get("control", dict[str, Any]))
    if "owes" in claims:
        yield oracle.Owes(get("owes", str))
    if "footprint" in claims:
        yield oracle.Footprint(get("footprint", texts))
    if get("omits_optional", bool, False):
        yield oracle.OmitsOptional()
    if get("may_be_invalid", bool, False):
        yield oracle.MayBeInvalid()


def as_oracle_of_today(stored: object) -> object:
    """A second item was once known by the step that made it, always under one name."""
    is_by_step = isinstance(stored, dict) and stored.get("kind") == "spares_step"
    return {"kind": "keeps", "texts": ["sampletwo"]} if is_by_step else stored


def with_meaning(finding: "Finding", meanings: Mapping[str, str]) -> "Finding":
    """The first release did not store what a check's failure means."""
    return replace(finding, meaning=finding.meaning or meanings.get(finding.check, finding.check))
