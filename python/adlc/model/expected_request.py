"""One entry of a `sends` expectation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from adlc.model.answer import Answer
from adlc.model.fields import Fields, Location, Shape, keys_of, write_fields
from adlc.model.request import Request

_FORMS = (
    'expected a method and a route, such as "PATCH /v1/contacts/7", '
    "or an object with `method` and `route`"
)


@dataclass(frozen=True)
class ExpectedRequest:
    """A request that a call must send."""

    # These two are as in `Answer`.
    method: str
    route: str
    # Fields that must be there with these values. Others may be there too.
    query: Mapping[str, Any] = field(default_factory=dict, hash=False)
    body: Mapping[str, Any] = field(default_factory=dict, hash=False)

    JSON = Shape(optional=("query", "body"))

    def has_route_of(self, request: Request) -> bool:
        """And its method."""
        return Answer(self.method, self.route).fits(request)

    def __str__(self) -> str:
        return f"{self.method} {self.route}"

    def to_json(self) -> str | dict[str, Any]:
        return write_fields(self) if self.query or self.body else str(self)

    @classmethod
    def from_json(cls, value: object, place: Location) -> "ExpectedRequest":
        if isinstance(value, str) and len(words := value.split()) == 2:
            value = {"method": words[0], "route": words[1]}
        if not isinstance(value, dict):
            raise place.error(_FORMS)
        fields = Fields(value, place, keys_of(cls))
        method, route = fields.get("method", str), fields.get("route", str)
        if "?" in route:
            raise place.error("a route has no query; use an object, with the parameters in `query`")
        checked = Answer.from_json({"method": method, "route": route}, place)
        query, body = (fields.get(name, dict[str, Any], {}) for name in ("query", "body"))
        return cls(checked.method, checked.route, query, body)
